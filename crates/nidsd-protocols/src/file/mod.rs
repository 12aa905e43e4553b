//! The file service, under every protocol that carries files: open, bytes at an offset, a gap, close.
//!
//! It puts the bytes in order and passes them on at once. Only those that come before their turn are held.

mod extraction;
mod report;
mod service;

use nidsd_files::Early;

use self::extraction::Extraction;
pub(crate) use self::report::FileRange;
use self::report::Report;
pub use self::service::{FileChange, FileNote, FileService};
use crate::buffer::{BufferSet, ValueInfo};
use crate::common::{FILE_DATA, FILE_NAME};
use crate::output::{MessageId, Sink, Span};
use crate::value_stream::ValueStream;

/// With more bytes than this waiting behind a hole, the hole is given up.
const MOST_EARLY_BYTES: usize = 16 << 20;

/// A call that closes the file leaves its part for the caller to end.
pub(crate) struct File {
    stream: ValueStream,
    /// The offset after the bytes that are in order.
    next: u64,
    early: Option<Box<Early>>,
    report: Option<Report>,
    extraction: Option<Box<Extraction>>,
    /// Rules have yet to see that it has data, even if that is empty.
    owes_value: bool,
    /// Its stream has lost bytes since its last ones, which may have been another file's.
    may_have_gap: bool,
}

impl File {
    /// Adds the name to the part being written. The bytes are values of `also` too.
    pub fn open(message: MessageId, name: &[u8], also: BufferSet, sink: &mut Sink<'_>) -> Self {
        Self::open_range(message, name, None, also, sink)
    }

    /// As [`Self::open`], for what may be a range of a larger file.
    pub fn open_range(
        message: MessageId,
        name: &[u8],
        range: Option<FileRange>,
        also: BufferSet,
        sink: &mut Sink<'_>,
    ) -> Self {
        sink.put(FILE_NAME, name);
        Self::with_report(message, Report::open(name, range, sink), also, sink)
    }

    /// As [`Self::open`], for a file whose events show its name in another form than rules see.
    pub fn open_named(message: MessageId, name: &[u8], shown: &[u8], sink: &mut Sink<'_>) -> Self {
        sink.put(FILE_NAME, name);
        Self::with_report(message, Report::open(shown, None, sink), BufferSet::NONE, sink)
    }

    fn with_report(message: MessageId, report: Option<Report>, also: BufferSet, sink: &Sink<'_>) -> Self {
        let extraction = Extraction::open(sink);
        Self {
            owes_value: true,
            report,
            extraction,
            ..Self::body(message, also.union(BufferSet::of(&[FILE_DATA])))
        }
    }

    /// For a message's body that is no file, and fills only these buffers.
    pub fn body(message: MessageId, buffers: BufferSet) -> Self {
        let stream = ValueStream::new(message, buffers, false);
        Self {
            stream,
            next: 0,
            early: None,
            report: None,
            extraction: None,
            owes_value: false,
            may_have_gap: false,
        }
    }

    pub fn message(&self) -> MessageId {
        self.stream.message
    }

    /// Whether anything reads a file's bytes.
    pub fn is_read(&self, sink: &Sink<'_>) -> bool {
        self.report.is_some() || self.extraction.is_some() || (self.owes_value && sink.wants(FILE_DATA))
    }

    /// How many more bytes are of use: those that rules may see, or all while the file is hashed.
    pub fn room(&self, sink: &Sink<'_>) -> usize {
        if self.report.as_ref().is_some_and(Report::wants_more) { usize::MAX } else { self.stream.room(sink) }
    }

    /// The offset after the bytes that are in order.
    pub fn len(&self) -> u64 {
        self.next
    }

    /// Whether bytes at this offset would be passed on at once.
    pub fn is_next(&self, offset: u64) -> bool {
        offset == self.next && self.early.is_none()
    }

    /// Takes the next bytes. With `is_last` they are the last, and [`Self::close`] must follow.
    #[inline]
    pub fn append(&mut self, bytes: &[u8], is_last: bool, sink: &mut Sink<'_>) {
        if let Some(report) = &mut self.report {
            report.push(self.next, bytes, sink).emit(self.stream.message, sink);
        }
        self.next = self.next.saturating_add(bytes.len() as u64);
        if let Some(extraction) = &mut self.extraction {
            extraction.push(&bytes[..bytes.len().min(self.stream.room(sink))], self.stream.message, sink);
        }
        self.stream.push(bytes, is_last, sink);
    }

    /// Where `write` appends the next bytes to the arena, for [`Self::append_stored`].
    pub fn store(&self, sink: &mut Sink<'_>, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        self.stream.write_overlap(sink.arena);
        sink.write(write)
    }

    /// As [`Self::append`], for the bytes that [`Self::store`] has just written.
    pub fn append_stored(&mut self, span: Span, is_last: bool, sink: &mut Sink<'_>) {
        let pushed = self.report.as_mut().map(|report| report.push(self.next, sink.get(span), sink));
        self.next += span.len() as u64;
        let seen = self.stream.clip(span, sink);
        pushed.into_iter().for_each(|pushed| pushed.emit(self.stream.message, sink));
        if let Some(extraction) = &mut self.extraction {
            let bytes = Vec::from(sink.get(seen));
            extraction.push(&bytes, self.stream.message, sink);
        }
        if !self.stream.is_closed() {
            self.stream.push_stored(seen, is_last, seen.len() < span.len(), sink);
        }
    }

    /// Takes bytes at `offset`.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        if !self.is_read(sink) {
            if offset <= self.next {
                self.next = self.next.max(offset.saturating_add(bytes.len() as u64));
            }
            return;
        }
        let is_examined = self.report.as_ref().is_some_and(Report::is_examining);
        // After lost bytes, the hole is most likely theirs.
        if offset <= self.next || self.may_have_gap || (self.stream.is_closed() && !is_examined) {
            self.write_in_order(offset, bytes, sink);
        } else if let Some(other) = self.early.get_or_insert_default().insert(offset, bytes) {
            self.emit_alone(offset, &other, sink);
        }
        self.release_early(MOST_EARLY_BYTES, sink);
    }

    /// Passes on the early pieces whose turn it is, and gives up on holes until `most` bytes are left waiting.
    fn release_early(&mut self, most: usize, sink: &mut Sink<'_>) {
        let Some(mut early) = self.early.take() else { return };
        while let Some((offset, bytes)) = early.pop(self.next, most) {
            self.write_in_order(offset, &bytes, sink);
        }
        self.early = Some(early).filter(|early| !early.is_empty());
    }

    fn write_in_order(&mut self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        let (again, new) = bytes.split_at(self.next.saturating_sub(offset).min(bytes.len() as u64) as usize);
        if !again.is_empty() && !self.stream.is_closed() {
            self.emit_alone(offset, bytes, sink);
        }
        if !new.is_empty() {
            (self.stream.has_lost_bytes, self.may_have_gap) = (false, false);
            if offset > self.next {
                self.lose(offset - self.next, sink);
            }
            self.append(new, false, sink);
        }
    }

    /// For a stretch that was transferred twice, perhaps with other bytes.
    fn emit_alone(&self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        if sink.wants(FILE_DATA) {
            let span = sink.store(&bytes[..bytes.len().min(sink.body_limit)]);
            sink.point_with(
                FILE_DATA,
                span,
                ValueInfo { lacks_start: offset > 0, ..ValueInfo::cut_if(true) },
            );
            self.message().end_part(sink);
        }
    }

    /// Notes that `length` bytes are missing here, or with 0 an unknown number.
    pub fn lose(&mut self, length: u64, sink: &Sink<'_>) {
        (self.stream.has_lost_bytes, self.next) = (true, self.next.saturating_add(length));
        self.report.iter_mut().for_each(|report| report.lose(length, sink));
    }

    /// Notes that the bytes to come are from somewhere in the midst of the file.
    pub fn lose_start(&mut self) {
        self.stream.has_lost_bytes = true;
        self.note_incomplete();
    }

    /// Notes that bytes may be missing here. The offset of the next ones will tell.
    pub fn suspect_gap(&mut self) {
        (self.stream.has_lost_bytes, self.may_have_gap) = (true, true);
    }

    /// Notes that the bytes which pass are not all that the file holds in the end. Rules still see them as they are.
    pub fn note_incomplete(&mut self) {
        self.report.iter_mut().for_each(Report::cut);
    }

    /// Notes that the transfer was of the file's start alone.
    pub fn note_part(&mut self) {
        self.report.iter_mut().for_each(Report::make_part);
    }

    /// Takes bytes that count as the file's last, but that rules don't see.
    pub fn append_unseen(&mut self, bytes: &[u8], sink: &mut Sink<'_>) {
        if let Some(report) = &mut self.report {
            report.push(self.next, bytes, sink).emit(self.stream.message, sink);
            self.next = self.next.saturating_add(bytes.len() as u64);
        }
    }

    /// `is_cut` says that the file went on unseen. Calling it again does nothing.
    pub fn close(&mut self, is_cut: bool, sink: &mut Sink<'_>) {
        let may_go_on = is_cut || self.may_have_gap;
        let is_cut = is_cut || self.stream.has_lost_bytes;
        self.release_early(0, sink);
        if std::mem::take(&mut self.owes_value) && self.stream.is_empty() {
            sink.point_with(FILE_DATA, Span::default(), ValueInfo::cut_if(is_cut || self.next > 0));
        }
        self.stream.close(is_cut, sink);
        if let Some(extraction) = self.extraction.take() {
            extraction.close(sink);
        }
        if let Some(report) = self.report.take() {
            report.close(self.next, may_go_on, sink);
        }
    }

    pub fn memory(&self) -> usize {
        self.early.as_deref().map_or(0, Early::memory)
            + self.report.as_ref().map_or(0, Report::memory)
            + self.extraction.as_deref().map_or(0, Extraction::memory)
    }
}
