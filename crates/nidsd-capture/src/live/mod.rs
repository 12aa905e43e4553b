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
mod standby;
mod survey;
mod sys;
mod users;
mod wait;
mod watch;
mod xdp;

pub use clock::{now, steady_now};
pub use error::LiveError;
pub use interface::{Interface, Method, Options};
pub use link::Statistics;
pub use queue::{Arrival, Queue};
pub use survey::Survey;
pub(crate) use sys::interface_index;
pub use wait::{Waker, wait};
pub use watch::{Change, Watch};
pub use xdp::{FinishedFlows, Hint};

/// The most frames that one call delivers, so that a busy queue can't starve a worker's other duties.
const BATCH: u32 = 256;
