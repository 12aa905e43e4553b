//! Scanning a buffer, a batch or a stream, with any back end.

use crate::{Backend, BackendError, Batch, Match};

/// One thread's back end and scratch space.
///
/// Its memory grows to fit the longest input and the most matches so far. After that, a scan on the CPU
/// allocates nothing, save when input first floods a group's filters and its automaton is built.
#[derive(Debug)]
pub struct Scanner<B> {
    backend: B,
    batch: Batch,
    matches: Vec<Match>,
}

/// Bytes that arrive in pieces. It holds the last few, so that a match may span pieces.
///
/// Any scanner of the same patterns can continue it.
#[derive(Clone, Debug)]
pub struct Stream {
    group: u32,
    tail: Vec<u8>,
    /// The bytes scanned so far.
    len: u64,
}

/// One occurrence of a pattern in a [`Stream`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct StreamMatch {
    /// The pattern's index within its group.
    pub pattern: u32,
    /// The offset past the last matched byte, from the start of the stream.
    pub end: u64,
}

impl<B: Backend> Scanner<B> {
    /// A scanner that searches with `backend`.
    pub fn new(backend: B) -> Self {
        Self { backend, batch: Batch::default(), matches: Vec::new() }
    }

    /// Every occurrence of a group's patterns in `buffer`, in any order.
    pub fn scan(&mut self, group: u32, buffer: &[u8]) -> Result<&[Match], BackendError> {
        self.scan_joined(group, &[], buffer).map(|()| &self.matches[..])
    }

    /// The matches of all the batch's searches, sorted by search. For short buffers this is the fastest way.
    ///
    /// ```
    /// # use nidsd_automaton::{Batch, Layout, PatternSet, Scanner};
    /// let patterns = PatternSet::compile(&[vec!["../"], vec!["sqlmap"]], Layout::Auto)?;
    /// let mut scanner = Scanner::new(nidsd_cpu::CpuMatcher::new(patterns).backend());
    ///
    /// let mut batch = Batch::default();
    /// batch.add_buffer(0, b"/index.html");
    /// let agent = batch.add_buffer(1, b"sqlmap/1.8");
    /// assert_eq!(scanner.scan_batch(&batch)?[0].search, agent);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scan_batch(&mut self, batch: &Batch) -> Result<&[Match], BackendError> {
        self.backend.submit(batch)?;
        self.backend.collect(batch, &mut self.matches)?;
        Ok(&self.matches)
    }

    /// Starts a stream that is searched for a group's patterns.
    pub fn stream(&self, group: u32) -> Result<Stream, BackendError> {
        Ok(Stream { group, tail: Vec::with_capacity(self.tail_len(group)?), len: 0 })
    }

    /// Continues `stream`, and gives the matches that end in `piece`, in any order. After an error the stream
    /// is as it was.
    ///
    /// ```
    /// # use nidsd_automaton::{Layout, PatternSet, Scanner};
    /// let patterns = PatternSet::compile(&[vec!["cmd.exe"]], Layout::Auto)?;
    /// let mut scanner = Scanner::new(nidsd_cpu::CpuMatcher::new(patterns).backend());
    ///
    /// let mut stream = scanner.stream(0)?;
    /// assert_eq!(scanner.scan_stream(&mut stream, b"run cmd")?.count(), 0);
    /// let ends: Vec<u64> = scanner.scan_stream(&mut stream, b".exe now")?.map(|found| found.end).collect();
    /// assert_eq!(ends, [11]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scan_stream<'a>(
        &'a mut self,
        stream: &mut Stream,
        piece: &[u8],
    ) -> Result<impl Iterator<Item = StreamMatch> + use<'a, B>, BackendError> {
        let tail_len = self.tail_len(stream.group)?;
        self.scan_joined(stream.group, &stream.tail, piece)?;
        let (origin, reported) = (stream.len - stream.tail.len() as u64, stream.len);

        let joined = self.batch.bytes();
        stream.tail.clear();
        stream.tail.extend_from_slice(&joined[joined.len().saturating_sub(tail_len)..]);
        stream.len += piece.len() as u64;
        let in_stream =
            move |found: &Match| StreamMatch { pattern: found.pattern, end: origin + u64::from(found.end) };
        Ok(self.matches.iter().map(in_stream).filter(move |found| found.end > reported))
    }

    fn tail_len(&self, group: u32) -> Result<usize, BackendError> {
        let group = self.backend.patterns().groups().get(group as usize);
        Ok(group.ok_or(BackendError::UnknownGroup { search: 0 })?.longest_pattern().saturating_sub(1))
    }

    fn scan_joined(&mut self, group: u32, first: &[u8], second: &[u8]) -> Result<(), BackendError> {
        let len = first.len() + second.len();
        u32::try_from(len).map_err(|_| BackendError::BatchTooLarge)?;
        self.batch.clear();
        self.batch.bytes_mut().extend_from_slice(first);
        self.batch.bytes_mut().extend_from_slice(second);
        self.batch.add_search(group, 0..len);
        self.backend.submit(&self.batch)?;
        self.backend.collect(&self.batch, &mut self.matches)
    }
}
