use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nidsd_types::Frame;

use super::packet::PacketQueue;
use super::xdp::XdpQueue;

/// One stream of an interface's frames, for one thread.
pub struct Queue {
    kind: Kind,
    is_gone: bool,
}

enum Kind {
    Xdp(XdpQueue),
    Packet(PacketQueue),
}

impl Queue {
    pub(super) fn xdp(queue: XdpQueue) -> Self {
        Self { kind: Kind::Xdp(queue), is_gone: false }
    }

    pub(super) fn packet(queue: PacketQueue) -> Self {
        Self { kind: Kind::Packet(queue), is_gone: false }
    }

    /// Calls `each` for up to a batch of waiting frames, and returns how many. Never blocks.
    ///
    /// Once a removed interface's last frame is delivered, this fails. One that is only down stays quiet
    /// until it is up again.
    pub fn receive(&mut self, each: impl FnMut(Frame<'_>)) -> io::Result<usize> {
        let count = match &mut self.kind {
            Kind::Xdp(queue) => queue.receive(each)?,
            Kind::Packet(queue) => queue.receive(each)?,
        };
        if count == 0 {
            self.is_gone |= match &self.kind {
                Kind::Xdp(queue) => queue.lost_interface()?,
                Kind::Packet(queue) => queue.lost_interface()?,
            };
            if self.is_gone {
                let message = "the interface was removed; start nidsd again when it is back";
                return Err(io::Error::new(io::ErrorKind::NetworkDown, message));
            }
        }
        Ok(count)
    }

    /// The frames that the kernel has dropped so far for want of room.
    ///
    /// In zero-copy mode the card drops them itself, and only its own statistics count them.
    pub fn drops(&mut self) -> io::Result<u64> {
        match &mut self.kind {
            Kind::Xdp(queue) => queue.drops(),
            Kind::Packet(queue) => queue.drops(),
        }
    }
}

impl AsFd for Queue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.kind {
            Kind::Xdp(queue) => queue.socket.as_fd(),
            Kind::Packet(queue) => queue.socket.as_fd(),
        }
    }
}
