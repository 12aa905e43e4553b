use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nidsd_types::{LinkType, Timestamp};

use super::arrival::Arrival;
use super::clock::Clock;
use super::error::removed;
use super::packet::{self, PacketQueue};
use super::standby::Standby;
use super::xdp::{self, XdpQueue};

/// One stream of an interface's frames, for one thread.
pub struct Queue {
    kind: Kind,
    standby: Option<Standby>,
    is_gone: bool,
    complete_until: Timestamp,
}

pub(super) enum Kind {
    Xdp(XdpQueue),
    Packet(PacketQueue),
}

impl Queue {
    pub(super) fn new(kind: Kind, standby: Option<Standby>) -> Self {
        Self { kind, standby, is_gone: false, complete_until: Timestamp::default() }
    }

    pub fn link_type(&self) -> LinkType {
        match &self.kind {
            Kind::Xdp(_) => LinkType::ETHERNET,
            Kind::Packet(queue) => queue.link,
        }
    }

    /// Calls `each` with a batch of waiting frames, if there are any, and returns how many. Never blocks.
    ///
    /// Once a removed interface's last frame is delivered, this fails. One that is only down stays quiet
    /// until it is up again.
    pub fn receive(&mut self, each: impl FnOnce(&[Arrival<'_>])) -> io::Result<usize> {
        let (clock, mut count) = (Clock::read(), 0);
        let deliver = |batch: &[Arrival<'_>]| {
            if let Some(last) = batch.last() {
                (count, self.complete_until) = (batch.len(), last.frame.time);
                each(batch);
            }
        };
        match (&mut self.kind, &mut self.standby) {
            (Kind::Xdp(queue), Some(standby)) => match standby.is_next(|| queue.rings.backlog() == 0.0)? {
                true => standby.receive(deliver)?,
                false => queue.receive(clock, deliver)?,
            },
            (Kind::Xdp(queue), None) => queue.receive(clock, deliver)?,
            (Kind::Packet(queue), _) => queue.receive(deliver)?,
        }
        if count == 0 {
            let (is_lost, delay) = match &self.kind {
                Kind::Xdp(_) if let Some(standby) = &self.standby => {
                    let delay =
                        if standby.has_taken_over() { packet::LONGEST_DELAY } else { xdp::LONGEST_DELAY };
                    (packet::lost_interface(&standby.queue.socket)?, delay)
                }
                Kind::Xdp(queue) => (xdp::lost_interface(&queue.socket)?, xdp::LONGEST_DELAY),
                Kind::Packet(queue) => (packet::lost_interface(&queue.socket)?, packet::LONGEST_DELAY),
            };
            self.complete_until =
                Timestamp::from_nanos(clock.now.nanos().saturating_sub(delay.as_nanos() as u64));
            self.is_gone |= is_lost;
            if self.is_gone {
                return Err(removed());
            }
        }
        Ok(count)
    }

    /// Every frame that arrived before this has been delivered or dropped.
    pub fn complete_until(&self) -> Timestamp {
        self.complete_until
    }

    /// The part of its ring that is waiting to be read, from 0 to 1.
    pub fn backlog(&self) -> f32 {
        match &self.kind {
            Kind::Xdp(_) if let Some(standby) = self.standby.as_ref().filter(|it| it.has_taken_over()) => {
                standby.queue.ring.backlog()
            }
            Kind::Xdp(queue) => queue.rings.backlog(),
            Kind::Packet(queue) => queue.ring.backlog(),
        }
    }

    /// The frames that the kernel has dropped so far for want of room.
    ///
    /// In zero-copy mode the card drops them itself: see [`Interface::card_drops`](super::Interface::card_drops).
    pub fn drops(&mut self) -> io::Result<u64> {
        let on_standby = self.standby.as_mut().map_or(Ok(0), |standby| standby.queue.drops())?;
        match &mut self.kind {
            Kind::Xdp(queue) => Ok(xdp::drops(&queue.socket)? + on_standby),
            Kind::Packet(queue) => queue.drops(),
        }
    }

    /// One is readable when frames are waiting.
    pub(super) fn sockets(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let own = match &self.kind {
            Kind::Xdp(queue) => queue.socket.as_fd(),
            Kind::Packet(queue) => queue.socket.as_fd(),
        };
        [own].into_iter().chain(self.standby.iter().map(|standby| standby.queue.socket.as_fd()))
    }
}
