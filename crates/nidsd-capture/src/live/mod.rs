//! Live capture on Linux, through AF_XDP or AF_PACKET.
//!
//! [`Interface::open`] yields queues. A worker drains its own with [`Queue::receive`], and sleeps in
//! [`wait`] when they are empty.

mod error;
mod interface;
mod link;
mod netlink;
mod packet;
mod queue;
mod sys;
mod wait;
mod xdp;

pub use error::LiveError;
pub use interface::{Interface, Method};
pub use queue::Queue;
pub use wait::{Waker, wait};

/// The most frames that one call delivers, so that a busy queue can't starve a worker's other duties.
const BATCH: u32 = 256;
