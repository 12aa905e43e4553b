//! The AF_PACKET ring beside an AF_XDP queue, under [`Method::Auto`](super::Method::Auto).
//!
//! It gets what the XDP program leaves to the host, and what the host sends. Once the switch is set that is
//! everything. It is opened at the start, since by then the privilege to do so may be gone.

use std::io;
use std::sync::Arc;

use super::Arrival;
use super::packet::PacketQueue;
use super::sys::{Cause, Switch};

pub(super) struct Standby {
    pub queue: PacketQueue,
    switch: Arc<Switch>,
    /// Until the switch, the two rings take turns.
    was_read_last: bool,
}

impl Standby {
    pub fn new(queue: PacketQueue, switch: Arc<Switch>) -> Self {
        Self { queue, switch, was_read_last: false }
    }

    pub fn has_taken_over(&self) -> bool {
        self.switch.cause().is_some()
    }

    /// Whether to read it rather than the AF_XDP ring. What that holds at the switch is older, and goes first.
    #[inline]
    pub fn is_next(&mut self, is_xdp_empty: impl FnOnce() -> bool) -> io::Result<bool> {
        let is_next =
            self.queue.has_frames()? && (!(self.was_read_last || self.has_taken_over()) || is_xdp_empty());
        self.was_read_last = is_next;
        Ok(is_next)
    }

    pub fn receive(&mut self, each: impl FnOnce(&[Arrival<'_>])) -> io::Result<()> {
        self.queue.receive(|batch| {
            let own = self.switch.address();
            // An idle interface sends multicasts of its own, as IPv6 does to find a router.
            let is_in_use = |&Arrival { frame, is_outgoing, .. }: &Arrival<'_>| {
                is_outgoing && frame.bytes.get(..12).is_some_and(|ends| ends[0] & 1 == 0 || ends[6..] != own)
            };
            if self.switch.cause().is_none() && batch.iter().any(is_in_use) {
                self.switch.set(Cause::FrameFromHost);
            }
            each(batch);
        })
    }
}
