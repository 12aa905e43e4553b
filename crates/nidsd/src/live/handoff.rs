//! Carries frames from the worker that read them to the worker that inspects them, and tells each worker how
//! the others stand.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering};

use crossbeam::channel::{self, Receiver, Sender};
use crossbeam::utils::CachePadded;
use nids::{Frame, Timestamp};
use nidsd_capture::live::Waker;
use nidsd_engine::PacketMeta;
use nidsd_types::Address;

/// Bytes that may wait for one worker: as much as its own ring holds.
pub(super) const INBOX_BYTES: usize = 32 << 20;

/// Waiting frames, as a part of what an AF_XDP ring holds.
pub(super) fn load(frames: usize) -> f32 {
    frames as f32 / (INBOX_BYTES / 2048) as f32
}

/// The innermost addresses, which decide a packet's worker.
pub(super) type Pair = (Address, Address);

#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Frame(Frame<'a>, Option<Pair>),
    /// A datagram that was joined from fragments, and so has been through an intake.
    Rebuilt(PacketMeta, &'a [u8], Pair),
}

impl<'a> Item<'a> {
    #[inline]
    pub fn pair(&self) -> Option<Pair> {
        match *self {
            Self::Frame(_, pair) => pair,
            Self::Rebuilt(.., pair) => Some(pair),
        }
    }

    /// A rebuilt datagram's last fragment has already waited its turn, so it counts as earliest.
    #[inline]
    pub fn time(&self) -> Timestamp {
        if let Self::Frame(frame, _) = self { frame.time } else { Timestamp::default() }
    }

    #[inline]
    fn bytes(&self) -> &'a [u8] {
        match *self {
            Self::Frame(Frame { bytes, .. }, _) | Self::Rebuilt(_, bytes, _) => bytes,
        }
    }

    #[inline]
    fn with_bytes(self, bytes: &[u8]) -> Item<'_> {
        match self {
            Self::Frame(Frame { link, time, wire_length, input, .. }, pair) => Item::Frame(
                Frame::new(link, time, bytes).with_wire_length(wire_length).with_input(input),
                pair,
            ),
            Self::Rebuilt(meta, _, pair) => Item::Rebuilt(meta, bytes, pair),
        }
    }
}

/// A packet travels to its *home*, the worker that its pair hashes to. That may spill it to a *helper*.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leg {
    ToHome,
    ToHelper,
}

/// Copies of packets for one worker.
#[derive(Default)]
pub(super) struct HandoffBatch {
    bytes: Vec<u8>,
    labels: Vec<(Item<'static>, Range<usize>)>,
}

impl HandoffBatch {
    #[inline]
    pub fn add(&mut self, item: Item<'_>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(item.bytes());
        self.labels.push((item.with_bytes(&[]), start..self.bytes.len()));
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Item<'_>> {
        self.labels.get(index).map(|(label, range)| label.with_bytes(&self.bytes[range.clone()]))
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + size_of_val(&self.labels[..])
    }

    /// Takes the contents in allocations of just their size, and keeps its own for the next.
    pub fn take(&mut self) -> Self {
        let taken = Self { bytes: self.bytes.clone(), labels: self.labels.clone() };
        self.bytes.clear();
        self.labels.clear();
        taken
    }
}

pub(super) type Inbox = Receiver<(Leg, HandoffBatch)>;

/// One worker's address, and what it lets the others know.
pub(super) struct HandoffQueue {
    batches: Sender<(Leg, HandoffBatch)>,
    memory: AtomicUsize,
    frames: AtomicUsize,
    pub waker: Waker,
    pub is_asleep: AtomicBool,
    /// In percent.
    pub backlog: AtomicU8,
    watermark: AtomicU64,
}

impl HandoffQueue {
    /// The [`load`] of what is waiting.
    pub fn load(&self) -> f32 {
        load(self.frames.load(Ordering::Relaxed))
    }

    /// Its worker has sent on every frame of its queues that arrived before this.
    pub fn watermark(&self) -> Timestamp {
        Timestamp::from_nanos(self.watermark.load(Ordering::Acquire))
    }

    pub fn set_watermark(&self, time: Timestamp) {
        self.watermark.store(time.nanos(), Ordering::Release);
    }

    /// Makes room for as much as a batch that was taken out.
    pub fn note_taken(&self, batch: &HandoffBatch) {
        self.memory.fetch_sub(batch.memory(), Ordering::Relaxed);
        self.frames.fetch_sub(batch.len(), Ordering::Relaxed);
    }
}

pub(super) struct HandoffQueues {
    pub handoff_queues: Vec<CachePadded<HandoffQueue>>,
    /// Workers that may still send, plus batches that are not yet dealt with.
    unfinished: AtomicUsize,
}

impl HandoffQueues {
    pub fn new(workers: usize) -> io::Result<(Self, Vec<Inbox>)> {
        let handoff_queue = |_| {
            let (batches, inbox) = channel::unbounded();
            let (memory, frames, backlog, watermark, is_asleep) = Default::default();
            Ok((
                HandoffQueue { batches, memory, frames, waker: Waker::new()?, is_asleep, backlog, watermark }
                    .into(),
                inbox,
            ))
        };
        let (handoff_queues, inboxes) = (0..workers).map(handoff_queue).collect::<io::Result<_>>()?;
        Ok((Self { handoff_queues, unfinished: workers.into() }, inboxes))
    }

    pub fn wake_all(&self) {
        self.handoff_queues.iter().for_each(|handoff_queue| handoff_queue.waker.wake());
    }

    /// Gives the batch back if the worker is too far behind.
    pub fn send(&self, worker: usize, leg: Leg, batch: HandoffBatch) -> Result<(), HandoffBatch> {
        let handoff_queue = &self.handoff_queues[worker];
        if handoff_queue.memory.load(Ordering::Relaxed) > INBOX_BYTES {
            return Err(batch);
        }
        handoff_queue.memory.fetch_add(batch.memory(), Ordering::Relaxed);
        handoff_queue.frames.fetch_add(batch.len(), Ordering::Relaxed);
        self.unfinished.fetch_add(1, Ordering::SeqCst);
        handoff_queue.batches.send((leg, batch)).map(|()| handoff_queue.waker.wake()).map_err(|refused| {
            self.finish(1);
            refused.0.1
        })
    }

    /// Notes a batch that a worker keeps for itself, for later.
    pub fn keep(&self) {
        self.unfinished.fetch_add(1, Ordering::SeqCst);
    }

    /// Notes that a worker's queues are drained for good, or that batches need no more work. Call it after
    /// sending whatever they gave rise to.
    pub fn finish(&self, count: usize) {
        if count > 0 && self.unfinished.fetch_sub(count, Ordering::SeqCst) == count {
            self.wake_all();
        }
    }

    pub fn is_finished(&self) -> bool {
        self.unfinished.load(Ordering::SeqCst) == 0
    }
}
