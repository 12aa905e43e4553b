//! The reads or the writes of one file, which are one transaction.

use nidsd_types::Direction;

use super::buffers::PROGRESS;
use super::handles::Target;
use super::operation::{FILE_SYNC, Outcome, UNSTABLE};
use super::xdr::Data;
use crate::buffer::BufferSet;
use crate::file::File;
use crate::output::{MessageId, Sink};

/// Clients write whole pages, but for a file's last.
const PAGE_SIZE: u64 = 4096;

/// What the event shows of a transfer.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub has_ended: bool,
    pub last_call: u32,
    /// How many calls followed the first.
    pub further_calls: u32,
}

impl Progress {
    pub fn value(self) -> [u8; 9] {
        let ([a, b, c, d], [e, f, g, h]) = (self.last_call.to_be_bytes(), self.further_calls.to_be_bytes());
        [self.has_ended.into(), a, b, c, d, e, f, g, h]
    }

    pub fn parse(value: &[u8]) -> Option<Self> {
        let &[has_ended, a, b, c, d, e, f, g, h] = value else { return None };
        let (last_call, further_calls) = (u32::from_be_bytes([a, b, c, d]), u32::from_be_bytes([e, f, g, h]));
        Some(Self { has_ended: has_ended != 0, last_call, further_calls })
    }
}

pub(super) struct Transfer {
    pub target: Target,
    /// Its direction is that of the data.
    pub message: MessageId,
    name: Box<[u8]>,
    first_call: u32,
    progress: Progress,
    /// From its first data on.
    file: Option<File>,
    unanswered_reads: u32,
    /// The file's size, once a read has reached its end.
    size: Option<u64>,
    /// That of the latest write.
    stability: u32,
}

impl Transfer {
    /// Adds to the part being written.
    pub fn new(target: Target, name: &[u8], message: MessageId, call: u32, sink: &mut Sink<'_>) -> Self {
        let progress = Progress { has_ended: false, last_call: call, further_calls: 0 };
        sink.put(PROGRESS, &progress.value());
        let (name, stability) = (name.into(), UNSTABLE);
        Self {
            target,
            message,
            name,
            first_call: call,
            progress,
            file: None,
            unanswered_reads: 0,
            size: None,
            stability,
        }
    }

    pub fn note_call(&mut self, call: u32) {
        if std::mem::replace(&mut self.progress.last_call, call) != call {
            self.progress.further_calls = self.progress.further_calls.saturating_add(1);
        }
    }

    fn len(&self) -> u64 {
        self.file.as_ref().map_or(0, File::len)
    }

    fn add(&mut self, offset: u64, data: Data<'_>, is_next: bool, sink: &mut Sink<'_>) {
        let file = self.file.get_or_insert_with(|| {
            let file = File::open(self.message, &self.name, BufferSet::NONE, sink);
            self.message.end_part(sink);
            file
        });
        if is_next && offset > file.len() {
            file.suspect_gap();
        }
        if !data.bytes.is_empty() {
            file.write_at(offset, data.bytes, sink);
        }
        if data.is_cut() {
            file.suspect_gap();
        }
    }

    /// Whether a read at this offset starts on the file anew.
    pub fn is_restarted_by(&self, call: u32, offset: u64) -> bool {
        offset == 0 && self.len() > 0 && call != self.first_call
    }

    pub fn ask(&mut self, call: u32) {
        self.note_call(call);
        self.unanswered_reads = self.unanswered_reads.saturating_add(1);
    }

    /// Takes the outcome of a read at `asked`. Says whether the transfer is over.
    pub fn answer(&mut self, asked: u64, outcome: &Outcome<'_>, sink: &mut Sink<'_>) -> bool {
        self.unanswered_reads = self.unanswered_reads.saturating_sub(1);
        let (is_idle, mut end) = (self.unanswered_reads == 0, asked);
        for stretch in &outcome.stretches {
            let offset = stretch.offset.unwrap_or(asked);
            end = offset.saturating_add(stretch.data.length);
            if offset == 0 || stretch.data.length > 0 {
                // With no other read on its way, nothing will fill a hole before it.
                self.add(offset, stretch.data, is_idle, sink);
            } else if is_idle && self.size.is_none() && offset > self.len() {
                self.suspect_gap();
            }
        }
        if outcome.is_end || outcome.size.is_some_and(|size| end >= size) {
            // A client may read ahead, beyond the end.
            self.size = Some(self.size.map_or(end, |size| size.min(end)));
        }
        self.is_whole() || (is_idle && self.file.is_none())
    }

    /// Says whether this write is the file's last.
    pub fn write(
        &mut self,
        call: u32,
        offset: u64,
        stability: u32,
        data: Data<'_>,
        sink: &mut Sink<'_>,
    ) -> bool {
        // The hashes have the first of two writes, and the file has the second.
        if offset < self.len() && call != self.progress.last_call {
            self.file.iter_mut().for_each(File::note_incomplete);
        }
        self.note_call(call);
        self.add(offset, data, false, sink);
        self.stability = stability;
        self.is_synced() && !data.length.is_multiple_of(PAGE_SIZE)
    }

    /// Its latest write needs no COMMIT, so none will mark its end.
    pub fn is_synced(&self) -> bool {
        self.stability == FILE_SYNC
    }

    /// Whether no more of the file is known to be due.
    pub fn is_whole(&self) -> bool {
        match self.message.direction {
            Direction::ToServer => self.stability != UNSTABLE,
            Direction::ToClient => {
                self.size.is_some_and(|size| self.len() >= size || self.unanswered_reads == 0)
            }
        }
    }

    pub fn suspect_gap(&mut self) {
        self.file.iter_mut().for_each(File::suspect_gap);
    }

    /// Adds to the part being written, which the caller ends as the message's last.
    pub fn close(self, is_whole: bool, sink: &mut Sink<'_>) {
        if let Some(mut file) = self.file {
            file.close(!is_whole, sink);
        }
        sink.put(PROGRESS, &Progress { has_ended: is_whole, ..self.progress }.value());
    }

    pub fn memory(&self) -> usize {
        self.target.memory() + self.name.len() + self.file.as_ref().map_or(0, File::memory)
    }
}
