//! A file that is a transaction of its own, as FTP and SMB transfer them.

use nidsd_types::{Buffer, Counter, Direction};

use crate::output::Sink;

pub(crate) struct File {
    transaction: u64,
    direction: Direction,
    held: Vec<u8>,
    length: usize,
    is_emitted: bool,
}

impl File {
    /// Emits the name, with any fields added before, as the transaction's first part.
    pub fn open(transaction: u64, direction: Direction, name: &[u8], sink: &mut Sink<'_>) -> Self {
        sink.put(Buffer::FileName, name);
        sink.end_part(transaction, direction, false);
        Self { transaction, direction, held: Vec::new(), length: 0, is_emitted: false }
    }

    pub fn push(&mut self, bytes: &[u8], sink: &mut Sink<'_>) {
        let room = if self.is_emitted { 0 } else { sink.body_limit.saturating_sub(self.length) };
        let (kept, excess) = bytes.split_at(bytes.len().min(room));
        sink.count(Counter::BodyPastLimitBytes, excess.len());
        self.length += kept.len();
        if sink.wants(Buffer::FileData) {
            self.held.extend_from_slice(kept);
        }
        if kept.len() == room {
            self.finish(sink);
        }
    }

    pub fn finish(&mut self, sink: &mut Sink<'_>) {
        if !std::mem::replace(&mut self.is_emitted, true) {
            sink.put(Buffer::FileData, &std::mem::take(&mut self.held));
            sink.end_part(self.transaction, self.direction, true);
        }
    }

    pub fn memory(&self) -> usize {
        self.held.capacity()
    }
}
