//! The file service, under every protocol that carries files: open, bytes at an offset, a gap, close.
//!
//! It puts the bytes in order and passes them on at once. Only those that come before their turn are held.

use std::collections::BTreeMap;

use crate::buffer::{BufferSet, ValueInfo};
use crate::common::{FILE_DATA, FILE_NAME};
use crate::output::{MessageId, Sink, Span};
use crate::value_stream::ValueStream;

/// With more bytes than this waiting behind a hole, the hole is given up.
const MOST_EARLY_BYTES: usize = 16 << 20;
/// What a piece that waits costs besides its bytes.
const PIECE_OVERHEAD: usize = 64;
/// The map's first node.
const NODE_BYTES: usize = 280;

/// Pieces that came before their turn, by offset.
#[derive(Default)]
struct Early {
    pieces: BTreeMap<u64, Box<[u8]>>,
    memory: usize,
}

/// A call that closes the file leaves its part for the caller to end.
pub(crate) struct File {
    stream: ValueStream,
    /// The offset after the bytes that are in order.
    next: u64,
    early: Option<Box<Early>>,
    /// Rules have yet to see that it has data, even if that is empty.
    owes_value: bool,
}

impl File {
    /// Adds the name to the part being written. The bytes are values of `also` too.
    pub fn open(message: MessageId, name: &[u8], also: BufferSet, sink: &mut Sink<'_>) -> Self {
        sink.put(FILE_NAME, name);
        Self { owes_value: true, ..Self::body(message, also.union(BufferSet::of(&[FILE_DATA]))) }
    }

    /// For a message's body that is no file, and fills only these buffers.
    pub fn body(message: MessageId, buffers: BufferSet) -> Self {
        Self { stream: ValueStream::new(message, buffers, false), next: 0, early: None, owes_value: false }
    }

    pub fn message(&self) -> MessageId {
        self.stream.message
    }

    /// How many more bytes rules may see.
    pub fn room(&self, sink: &Sink<'_>) -> usize {
        self.stream.room(sink)
    }

    /// Whether bytes at this offset would be passed on at once.
    pub fn is_next(&self, offset: u64) -> bool {
        offset == self.next && self.early.is_none()
    }

    /// Takes the next bytes. With `is_last` they close the file.
    #[inline]
    pub fn append(&mut self, bytes: &[u8], is_last: bool, sink: &mut Sink<'_>) {
        self.next = self.next.saturating_add(bytes.len() as u64);
        self.stream.push(bytes, is_last, sink);
    }

    /// Where `write` appends the next bytes to the arena, for [`Self::append_stored`].
    pub fn store(&self, sink: &mut Sink<'_>, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        self.stream.write_overlap(sink.arena);
        sink.write(write)
    }

    /// As [`Self::append`], for bytes in the arena that are within [`Self::room`].
    pub fn append_stored(&mut self, span: Span, is_last: bool, sink: &mut Sink<'_>) {
        self.next += span.len() as u64;
        self.stream.push_stored(span, is_last, false, sink);
    }

    /// Takes bytes at `offset`.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        if !sink.wants(FILE_DATA) {
            return;
        }
        // After lost bytes, the hole is most likely theirs.
        if offset <= self.next || self.stream.is_closed() || self.stream.has_lost_bytes {
            self.write_in_order(offset, bytes, sink);
        } else {
            let early = self.early.get_or_insert_default();
            early.memory += bytes.len() + PIECE_OVERHEAD;
            if let Some(replaced) = early.pieces.insert(offset, bytes.into()) {
                early.memory -= replaced.len() + PIECE_OVERHEAD;
                self.emit_alone(offset, &replaced, sink);
            }
        }
        self.release_early(MOST_EARLY_BYTES.min(sink.body_limit), sink);
    }

    /// Passes on the early pieces whose turn it is, and gives up on holes until `most` bytes are left waiting.
    fn release_early(&mut self, most: usize, sink: &mut Sink<'_>) {
        let Some(mut early) = self.early.take() else { return };
        while let Some(first) = early.pieces.first_entry() {
            if *first.key() > self.next && early.memory <= most {
                self.early = Some(early);
                return;
            }
            let (offset, bytes) = first.remove_entry();
            early.memory -= bytes.len() + PIECE_OVERHEAD;
            self.write_in_order(offset, &bytes, sink);
        }
    }

    fn write_in_order(&mut self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        let (again, new) = bytes.split_at(self.next.saturating_sub(offset).min(bytes.len() as u64) as usize);
        if !again.is_empty() && !self.stream.is_closed() {
            self.emit_alone(offset, bytes, sink);
        }
        if !new.is_empty() {
            (self.stream.has_lost_bytes, self.next) = (offset > self.next, self.next.max(offset));
            self.append(new, false, sink);
        }
    }

    /// For a stretch that was transferred twice, perhaps with other bytes.
    fn emit_alone(&self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        let span = sink.store(&bytes[..bytes.len().min(sink.body_limit)]);
        sink.point_with(FILE_DATA, span, ValueInfo { lacks_start: offset > 0, ..ValueInfo::cut_if(true) });
        self.message().end_part(sink);
    }

    /// Notes that bytes may be missing here.
    pub fn gap(&mut self) {
        self.stream.has_lost_bytes = true;
    }

    /// `is_cut` says that the file went on unseen. Calling it again does nothing.
    pub fn close(&mut self, is_cut: bool, sink: &mut Sink<'_>) {
        let is_cut = is_cut || self.stream.has_lost_bytes;
        self.release_early(0, sink);
        if std::mem::take(&mut self.owes_value) && self.stream.is_empty() {
            sink.point_with(FILE_DATA, Span::default(), ValueInfo::cut_if(is_cut || self.next > 0));
        }
        self.stream.close(is_cut, sink);
    }

    pub fn memory(&self) -> usize {
        self.early.as_ref().map_or(0, |early| size_of::<Early>() + NODE_BYTES + early.memory)
    }
}

/// A file that is a transaction of its own, as FTP and SMB transfer them.
pub(crate) struct Transfer(Option<File>);

impl Transfer {
    /// Emits the name, with any fields added before, as the transaction's first part.
    pub fn open(message: MessageId, name: &[u8], sink: &mut Sink<'_>) -> Self {
        let file = File::open(message, name, BufferSet::NONE, sink);
        message.end_part(sink);
        Self(Some(file))
    }

    /// Takes bytes at `offset`, or with none the next ones.
    pub fn write(&mut self, offset: Option<u64>, bytes: &[u8], sink: &mut Sink<'_>) {
        match (&mut self.0, offset) {
            (Some(file), Some(offset)) => file.write_at(offset, bytes, sink),
            (Some(file), None) => file.append(bytes, false, sink),
            (None, _) => sink.unparsed(bytes.len()),
        }
    }

    pub fn is_next(&self, offset: u64) -> bool {
        self.0.as_ref().is_none_or(|file| file.is_next(offset))
    }

    pub fn gap(&mut self) {
        self.0.iter_mut().for_each(File::gap);
    }

    pub fn finish(&mut self, sink: &mut Sink<'_>) {
        if let Some(mut file) = self.0.take() {
            file.close(sink.is_interrupted, sink);
            sink.end_part(file.message().transaction, file.message().direction, true);
        }
    }

    pub fn memory(&self) -> usize {
        self.0.as_ref().map_or(0, File::memory)
    }
}
