//! A frame on its way to the rules and the log.

use std::io::Write;

use nidsd_types::Direction;

use super::note::FrameNote;
use super::{FRAME_BIT, Frames};
use crate::buffer::BufferSet;
use crate::common::{FRAME, FRAME_TYPE};
use crate::output::{MessageId, ProtocolId, Sink};
use crate::value_stream::ValueStream;

/// How much of a frame its events show.
const SAMPLE_BYTES: usize = 4096;
/// A frame waits for its end, so that its alerts can show it, until it has this many bytes or gaps.
const MOST_HELD_BYTES: usize = 128 << 10;
const MOST_HELD_GAPS: usize = 16;

/// How much of a frame has been seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    GoesOn,
    Ended,
    /// It went on unseen.
    Cut,
}

pub(super) struct OpenFrame {
    pub bit: Frames,
    protocol: ProtocolId,
    name: &'static str,
    id: u64,
    offset: Option<u64>,
    length: u64,
    has_gap: bool,
    is_announced: bool,
    value: ValueStream,
    held: Vec<u8>,
    /// The places in `held` before which bytes are missing.
    gaps: Vec<usize>,
    sample: Vec<u8>,
}

impl OpenFrame {
    /// `id` counts in its direction, and `offset` is its place in the stream.
    pub fn new(
        protocol: ProtocolId,
        (bit, name): (Frames, &'static str),
        direction: Direction,
        id: u64,
        offset: Option<u64>,
    ) -> Self {
        let message = MessageId { transaction: FRAME_BIT | id << 1 | direction.index() as u64, direction };
        let value = ValueStream::new(message, BufferSet::of(&[FRAME]), false);
        let (held, gaps, sample) = Default::default();
        Self {
            bit,
            protocol,
            name,
            id,
            offset,
            length: 0,
            has_gap: false,
            is_announced: false,
            value,
            held,
            gaps,
            sample,
        }
    }

    pub fn append(&mut self, bytes: &[u8], sink: &Sink<'_>) {
        self.length = self.length.saturating_add(bytes.len() as u64);
        self.sample.extend(bytes.iter().take(SAMPLE_BYTES.saturating_sub(self.sample.len())));
        if sink.wants(FRAME) {
            self.held.extend_from_slice(bytes);
        }
    }

    pub fn gap(&mut self, length: u64) {
        (self.length, self.has_gap) = (self.length.saturating_add(length), true);
        self.gaps.push(self.held.len());
        if self.sample.len() < SAMPLE_BYTES {
            // Writing to a vector can't fail.
            _ = write!(self.sample, "[{length} bytes missing]");
        }
    }

    pub fn is_full(&self) -> bool {
        self.held.len() >= MOST_HELD_BYTES || self.gaps.len() >= MOST_HELD_GAPS
    }

    /// Passes on what it holds. `transaction` is the protocol's.
    pub fn flush(&mut self, progress: Progress, transaction: Option<u64>, sink: &mut Sink<'_>) {
        let (message, has_ended) = (self.value.message, progress != Progress::GoesOn);
        if !has_ended && self.held.is_empty() && self.gaps.is_empty() {
            return;
        }
        if !std::mem::replace(&mut self.is_announced, true) {
            sink.put(FRAME_TYPE, self.protocol.frame_type(self.name).as_bytes());
            // It is no transaction of the protocol's, so `absent` must not take it for one that lacks a buffer.
            sink.cut_part();
        }
        let note = FrameNote {
            name: self.name.as_bytes(),
            id: self.id,
            offset: self.offset,
            length: self.length,
            is_to_server: message.direction == Direction::ToServer,
            is_complete: progress == Progress::Ended && !self.has_gap,
            transaction,
            has_ended,
            sample: &self.sample,
        };
        sink.build(FRAME_TYPE, |arena| note.pack(arena));
        // The limit on bodies is not one on frames.
        let (body_limit, mut start) = (std::mem::replace(&mut sink.body_limit, usize::MAX), 0);
        for gap in self.gaps.drain(..) {
            self.value.push(&self.held[std::mem::replace(&mut start, gap)..gap], false, sink);
            self.value.has_lost_bytes = true;
        }
        self.value.push(&self.held[start..], progress == Progress::Ended, sink);
        if progress == Progress::Cut {
            self.value.close(true, sink);
        }
        sink.body_limit = body_limit;
        sink.end_part(message.transaction, message.direction, has_ended);
        self.held.clear();
    }

    pub fn memory(&self) -> usize {
        self.held.capacity() + self.sample.capacity() + self.gaps.capacity() * size_of::<usize>()
    }
}
