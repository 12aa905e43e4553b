//! Stands in the frames' path: as a bridge between two interfaces, or on a netfilter queue.
//!
//! A [`Forwarder`] shows its worker a batch, and then sends on the frames that the worker lets through.

mod bridge;
mod injector;
mod nfqueue;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

pub use bridge::Bridge;
pub use injector::Injector;
pub use nfqueue::open_nfqueue;
use nidsd_types::{Frame, Mark};

use super::wait::{Waker, wait_on};

/// The most frames in a batch. Its first frame waits until its last has been inspected.
pub(super) const BATCH: usize = 64;
/// A driver that has no room for more frames doesn't say when it has.
const RETRY_SENDING: Duration = Duration::from_millis(1);

/// Frames that wait for their verdicts. Each one's `input` is its port: 0 or 1 on a bridge, and 0 on a queue.
pub struct Batch<'a> {
    pub frames: &'a [Frame<'a>],
    /// The part of the queue that is waiting, these included, from 0 to 1.
    pub backlog: f32,
    /// One for each frame. They start as drops.
    pub decisions: &'a mut [Decision],
}

/// What is to become of a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decision {
    pub forwards: bool,
    /// A change to its netfilter mark. A bridge's frames have none.
    pub mark: Option<Mark>,
}

/// What has become of the frames that arrived on one port.
#[derive(Clone, Copy, Debug, Default)]
pub struct PortCounts {
    /// They were in a batch.
    pub read: u64,
    /// They found no room, and were dropped.
    pub missed: u64,
    /// They found no room, and the kernel sent them on.
    pub overflowed: u64,
    /// They were let through, and sent on.
    pub sent: u64,
    /// They were let through, but could not be sent.
    pub unsent: u64,
}

/// One stream of frames in each direction, for one thread.
pub trait Forwarder: Send {
    /// Calls `decide` with a batch from each port that has frames, and returns how many frames that was. It never
    /// waits for more.
    fn forward(&mut self, decide: &mut dyn FnMut(Batch<'_>)) -> io::Result<usize>;

    /// By port.
    fn counts(&mut self) -> Vec<PortCounts>;

    /// Fails if an interface was removed. Call it when a wait has ended with no frames.
    fn check(&self) -> io::Result<()> {
        Ok(())
    }

    /// Whether frames that were let through still wait for the driver.
    fn is_sending(&self) -> bool {
        false
    }

    /// Settles the counts, in which those frames are unsent. Nothing may be forwarded after it.
    fn close(&mut self) {}

    /// One is readable when frames are waiting.
    fn sockets(&self) -> Vec<BorrowedFd<'_>>;
}

/// Sleeps until one has work, the waker is woken, or the timeout passes.
pub fn wait_to_forward(forwarders: &[&dyn Forwarder], waker: &Waker, timeout: Duration) -> io::Result<()> {
    let timeout = if forwarders.iter().any(|it| it.is_sending()) { RETRY_SENDING } else { timeout };
    wait_on(forwarders.iter().flat_map(|it| it.sockets()), waker, timeout)
}
