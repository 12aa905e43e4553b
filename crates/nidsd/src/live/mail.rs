//! Carries frames that arrived on one worker's queue to the worker that owns their flow.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam::channel::{self, Receiver, Sender};
use nids::{Frame, LinkType, Timestamp};
use nidsd_capture::live::Waker;
use nidsd_engine::Ticket;

/// Bytes that may wait for one worker: as much as its own ring holds.
const INBOX_BYTES: usize = 32 << 20;

enum Label {
    Frame {
        link: LinkType,
        time: Timestamp,
        wire_length: u32,
        input: u16,
    },
    /// A datagram that was joined from fragments, and so has been through an intake.
    Rebuilt(Ticket),
}

pub(super) enum Item<'a> {
    Frame(Frame<'a>),
    Rebuilt(Ticket, &'a [u8]),
}

/// Copies of packets for one worker.
#[derive(Default)]
pub(super) struct Parcel {
    bytes: Vec<u8>,
    labels: Vec<(Label, Range<usize>)>,
}

impl Parcel {
    pub fn add(&mut self, item: Item<'_>) {
        let (label, bytes) = match item {
            Item::Frame(Frame { bytes, link, time, wire_length, input, .. }) => {
                (Label::Frame { link, time, wire_length, input }, bytes)
            }
            Item::Rebuilt(ticket, bytes) => (Label::Rebuilt(ticket), bytes),
        };
        self.labels.push((label, self.bytes.len()..self.bytes.len() + bytes.len()));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.labels.iter().map(|(label, range)| match (label, &self.bytes[range.clone()]) {
            (&Label::Frame { link, time, wire_length, input }, bytes) => {
                Item::Frame(Frame::new(link, time, bytes).with_wire_length(wire_length).with_input(input))
            }
            (&Label::Rebuilt(ticket), bytes) => Item::Rebuilt(ticket, bytes),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    fn memory(&self) -> usize {
        self.bytes.capacity() + size_of_val(&self.labels[..])
    }
}

struct Mailbox {
    parcels: Sender<Parcel>,
    memory: AtomicUsize,
    waker: Waker,
}

/// Every worker's mailbox.
pub(super) struct Post {
    mailboxes: Vec<Mailbox>,
    /// Workers that may still send, plus parcels that are not yet dealt with.
    unfinished: AtomicUsize,
}

impl Post {
    pub fn new(workers: usize) -> io::Result<(Self, Vec<Receiver<Parcel>>)> {
        let mailbox = |_| {
            let (parcels, inbox) = channel::unbounded();
            Ok((Mailbox { parcels, memory: 0.into(), waker: Waker::new()? }, inbox))
        };
        let (mailboxes, inboxes) = (0..workers).map(mailbox).collect::<io::Result<_>>()?;
        Ok((Self { mailboxes, unfinished: workers.into() }, inboxes))
    }

    pub fn workers(&self) -> usize {
        self.mailboxes.len()
    }

    pub fn waker(&self, worker: usize) -> &Waker {
        &self.mailboxes[worker].waker
    }

    pub fn wake_all(&self) {
        self.mailboxes.iter().for_each(|mailbox| mailbox.waker.wake());
    }

    /// Gives the parcel back if the worker is too far behind.
    pub fn send(&self, worker: usize, parcel: Parcel) -> Result<(), Parcel> {
        let Mailbox { parcels, memory, waker } = &self.mailboxes[worker];
        if memory.load(Ordering::Relaxed) > INBOX_BYTES {
            return Err(parcel);
        }
        memory.fetch_add(parcel.memory(), Ordering::Relaxed);
        self.unfinished.fetch_add(1, Ordering::SeqCst);
        parcels.send(parcel).map(|()| waker.wake()).map_err(|refused| {
            self.finish_one();
            refused.0
        })
    }

    /// Call it after sending whatever the parcel gave rise to.
    pub fn dealt_with(&self, worker: usize, parcel: &Parcel) {
        self.mailboxes[worker].memory.fetch_sub(parcel.memory(), Ordering::Relaxed);
        self.finish_one();
    }

    /// Notes that a worker's queues are drained for good, or that a parcel needs no more work.
    pub fn finish_one(&self) {
        if self.unfinished.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.wake_all();
        }
    }

    pub fn is_finished(&self) -> bool {
        self.unfinished.load(Ordering::SeqCst) == 0
    }
}
