//! A file that is a transaction of its own, as FTP and SMB transfer them.

use std::collections::BTreeMap;

use nidsd_types::{Counter, Direction};

use crate::body_buffer::{BodyBuffer, Window};
use crate::buffer::ValueInfo;
use crate::common;
use crate::output::Sink;

/// What a piece that waits costs besides its bytes.
const PIECE_OVERHEAD: usize = 64;
/// The map's first node.
const NODE_BYTES: usize = 280;

pub(crate) struct File {
    transaction: u64,
    direction: Direction,
    buffer: BodyBuffer,
    /// The offset after the bytes that are in order.
    next: u64,
    /// Pieces that came before their turn, by offset.
    early: BTreeMap<u64, Box<[u8]>>,
    early_memory: usize,
    is_finished: bool,
}

impl File {
    /// Emits the name, with any fields added before, as the transaction's first part.
    pub fn open(transaction: u64, direction: Direction, name: &[u8], sink: &mut Sink<'_>) -> Self {
        sink.put(common::FILE_NAME, name);
        sink.end_part(transaction, direction, false);
        Self {
            transaction,
            direction,
            buffer: BodyBuffer::default(),
            next: 0,
            early: BTreeMap::new(),
            early_memory: 0,
            is_finished: false,
        }
    }

    /// Takes bytes at `offset`, or with none the next ones.
    pub fn push(&mut self, offset: Option<u64>, bytes: &[u8], sink: &mut Sink<'_>) {
        if self.is_finished {
            return sink.unparsed(bytes.len());
        }
        if !sink.wants(common::FILE_DATA) {
            return;
        }
        let offset = offset.unwrap_or(self.next);
        if offset <= self.next || self.buffer.is_closed() {
            self.append(offset, bytes, sink);
        } else {
            self.early_memory += bytes.len() + PIECE_OVERHEAD;
            if let Some(replaced) = self.early.insert(offset, bytes.into()) {
                self.early_memory -= replaced.len() + PIECE_OVERHEAD;
                self.emit_alone(offset, &replaced, sink);
            }
        }
        self.append_early(sink.whole_body_limit(), sink);
    }

    /// Appends the early pieces whose turn it is, and gives up on holes until `most` bytes are left waiting.
    fn append_early(&mut self, most: usize, sink: &mut Sink<'_>) {
        while let Some(first) = self.early.first_entry() {
            if *first.key() > self.next && self.early_memory <= most {
                return;
            }
            let (offset, bytes) = first.remove_entry();
            self.early_memory -= bytes.len() + PIECE_OVERHEAD;
            self.append(offset, &bytes, sink);
        }
        // An emptied map keeps a node.
        self.early = BTreeMap::new();
    }

    fn append(&mut self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        match self.next {
            next if offset <= next => {}
            0 => self.buffer.lose_start(),
            _ => self.buffer.lose(),
        }
        let (again, new) = bytes.split_at(self.next.saturating_sub(offset).min(bytes.len() as u64) as usize);
        if !again.is_empty() && !self.buffer.is_closed() {
            self.emit_alone(offset, bytes, sink);
        }
        self.next = self.next.max(offset.saturating_add(bytes.len() as u64));
        let (transaction, direction) = (self.transaction, self.direction);
        let excess = self.buffer.push(new, usize::MAX, sink, |Window { span, info, .. }, sink| {
            sink.point_with(common::FILE_DATA, span, info);
            sink.end_part(transaction, direction, false);
        });
        sink.count(Counter::BodyPastLimitBytes, excess);
    }

    /// For a stretch that was transferred twice, perhaps with other bytes.
    fn emit_alone(&self, offset: u64, bytes: &[u8], sink: &mut Sink<'_>) {
        let span = sink.store(&bytes[..bytes.len().min(sink.body_limit)]);
        sink.point_with(
            common::FILE_DATA,
            span,
            ValueInfo { lacks_start: offset > 0, ..ValueInfo::cut_if(true) },
        );
        sink.end_part(self.transaction, self.direction, false);
    }

    /// Notes that some of its bytes may be lost.
    pub fn lose(&mut self) {
        self.buffer.lose();
    }

    pub fn finish(&mut self, sink: &mut Sink<'_>) {
        if !std::mem::replace(&mut self.is_finished, true) {
            self.append_early(0, sink);
            if let Some(Window { span, info, .. }) = self.buffer.finish(&[], sink.is_interrupted, sink) {
                sink.point_with(common::FILE_DATA, span, info);
            }
            sink.end_part(self.transaction, self.direction, true);
        }
    }

    pub fn memory(&self) -> usize {
        self.buffer.memory() + self.early_memory + if self.early.is_empty() { 0 } else { NODE_BYTES }
    }
}
