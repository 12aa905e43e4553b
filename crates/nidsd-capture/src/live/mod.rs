//! Live capture on Linux, through AF_XDP or AF_PACKET.
//!
//! [`Interface::open`] yields queues. A worker drains its own with [`Queue::receive`], and sleeps in
//! [`wait`] when they are empty.

mod clock;
mod error;
mod interface;
mod link;
mod netlink;
mod packet;
mod queue;
mod survey;
mod sys;
mod wait;
mod xdp;

pub use clock::now;
pub use error::LiveError;
pub use interface::{Interface, Method, Options};
pub use link::Statistics;
pub use queue::{Arrival, Queue};
pub use survey::Survey;
pub use wait::{Waker, wait};
pub use xdp::{FinishedFlows, Hint};

/// The most frames that one call delivers, so that a busy queue can't starve a worker's other duties.
const BATCH: u32 = 256;
