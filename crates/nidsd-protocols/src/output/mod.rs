//! What is asked of parsers, and what they produce.

mod sink;

use std::num::NonZeroU8;
use std::ops::Range;
use std::sync::Arc;

use nidsd_types::{Counters, Direction, FlowKey};

use crate::buffer::{BufferId, BufferSet, ValueInfo};
use crate::expectation::Expectation;
use crate::file::{FileNote, FileService};
use crate::frames::Frames;
use crate::large_batch::LargeBatchClaim;
use crate::parser_option::Parsers;
use crate::recognition::Recognizers;
pub(crate) use sink::{Mark, Sink};

/// More than real bodies expand by, taken over a flow.
pub(crate) const FAIR_RATIO: usize = 64;

/// A protocol's place in the registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProtocolId(NonZeroU8);

impl ProtocolId {
    pub(crate) const fn at(index: usize) -> Self {
        Self(NonZeroU8::MIN.saturating_add(index as u8))
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// What is asked of one protocol's parser.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wanted {
    /// A buffer is built only if it is here.
    pub buffers: BufferSet,
    /// The buffers whose values can be cut short, unlike numbers and words.
    pub texts: BufferSet,
    pub frames: Frames,
    /// A bit for each of the protocol's first 64 anomalies.
    pub events: u64,
}

/// What to build, shared by every flow.
#[derive(Clone, Debug)]
pub struct Config {
    /// By protocol.
    pub(crate) wanted: Box<[Wanted]>,
    /// The most bytes that rules see of each body or file, after decompression. `usize::MAX` is no limit.
    pub body_limit: usize,
    /// Nothing is decompressed into an arena that has this many bytes.
    pub arena_limit: usize,
    /// Nor into one that has this many, until `large_batch` is taken.
    pub usual_arena: usize,
    pub large_batch: Arc<LargeBatchClaim>,
    pub limits: ProtocolLimits,
    pub files: FileService,
    pub(crate) parsers: Parsers,
    pub(crate) recognizers: Arc<Recognizers>,
}

/// What a sender may ask of the protocol parsers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProtocolLimits {
    /// Bytes in the headers of one HTTP, HTTP/2, SIP or MIME message. Less than 256 counts as 256.
    pub header: usize,
    /// The most that one flow's bodies may decompress to. The allowance grows back by 64
    /// bytes for each compressed byte received, or with no body limit by 1,032, which is all that deflate can give.
    /// HTTP/2's headers have a 128th of it in each direction.
    pub decompressed: usize,
    /// Bytes in one line of FTP. Less than 32 counts as 32.
    pub ftp_line: usize,
}

impl Default for ProtocolLimits {
    fn default() -> Self {
        Self { header: 128 << 10, decompressed: 64 << 20, ftp_line: 4096 }
    }
}

/// One value of a buffer, as a range of [`Output::bytes`]. Fields may share bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub buffer: BufferId,
    pub info: ValueInfo,
    pub start: u32,
    pub end: u32,
}

impl Field {
    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The next bytes of a streamed buffer's value. A value that comes all at once is a [`Field`] instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The buffers that it is a value of.
    pub buffers: BufferSet,
    /// A range of [`Output::bytes`].
    pub bytes: Range<u32>,
    /// How many of the value's earlier bytes lie just before those, so that a search can span the cut.
    pub overlap: u8,
    pub is_first: bool,
    pub is_last: bool,
    /// Of the whole value. Only the last piece knows whether that lacks its end.
    pub info: ValueInfo,
}

/// The fields of a transaction that became complete together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// It gives the fields' buffer ids their meaning.
    pub protocol: ProtocolId,
    /// Counts from 0 in the flow. A request and its response share it.
    pub transaction: u64,
    pub direction: Direction,
    /// This direction of the transaction has no more parts.
    pub last: bool,
    /// Some of the message was not seen, so a buffer that it lacks may have been sent.
    pub is_cut: bool,
    /// Some of [`Output::files`] are about it.
    pub has_file_notes: bool,
    /// The stream's offset just after the part: exact in HTTP/1, and else no earlier.
    pub stream_end: u64,
    /// A range of [`Output::fields`].
    pub fields: Range<u32>,
    pub piece: Option<Piece>,
}

/// One direction of a transaction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MessageId {
    pub transaction: u64,
    pub direction: Direction,
}

impl MessageId {
    /// Makes a part of the fields added so far, with more to come.
    #[inline]
    pub fn end_part(self, sink: &mut Sink<'_>) {
        sink.end_part(self.transaction, self.direction, false);
    }
}

/// Where a session appends its results.
pub struct Output<'a> {
    pub config: &'a Config,
    /// The ranges of a file are joined only between the same two addresses.
    pub flow: Option<&'a FlowKey>,
    /// By direction, the stream's offset just after the bytes that are being fed.
    pub stream_ends: [u64; 2],
    /// Where in `bytes` those that are being fed lie already, if they do. Fields then point to them there.
    pub input_at: Option<u32>,
    pub bytes: &'a mut Vec<u8>,
    pub fields: &'a mut Vec<Field>,
    pub parts: &'a mut Vec<Part>,
    pub files: &'a mut Vec<FileNote>,
    pub counters: &'a mut Counters,
    pub expectations: &'a mut Vec<Expectation>,
}

/// Owns all that an [`Output`] appends to, for a caller that has no batch of its own.
#[derive(Debug, Default)]
pub struct Parsed {
    pub bytes: Vec<u8>,
    pub fields: Vec<Field>,
    pub parts: Vec<Part>,
    pub files: Vec<FileNote>,
    pub counters: Counters,
    pub expectations: Vec<Expectation>,
}

impl Parsed {
    pub fn output<'a>(&'a mut self, config: &'a Config) -> Output<'a> {
        let Self { bytes, fields, parts, files, counters, expectations } = self;
        Output {
            config,
            flow: None,
            stream_ends: [0; 2],
            input_at: None,
            bytes,
            fields,
            parts,
            files,
            counters,
            expectations,
        }
    }
}

/// A range of the arena.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// `inner` counts from this span's start.
    pub fn slice(self, inner: Range<usize>) -> Self {
        Self { start: self.start + inner.start as u32, end: self.start + inner.end as u32 }
    }

    /// Where `piece` lies in the arena, given that this span is a copy of the `whole` that it borrows from.
    pub fn locate(self, whole: &[u8], piece: &[u8]) -> Self {
        if piece.is_empty() {
            return self.slice(0..0);
        }
        let offset = piece.as_ptr().addr() - whole.as_ptr().addr();
        self.slice(offset..offset + piece.len())
    }
}
