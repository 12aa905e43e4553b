//! Live capture on Linux, through AF_XDP or AF_PACKET.
//!
//! [`Interface::open`] yields queues. A worker drains its own with [`Queue::receive`], and sleeps in
//! [`wait`] when they are empty. Inline, [`Bridge::open`] and [`open_nfqueue`] yield [`Forwarder`]s instead.

mod arrival;
mod clock;
mod error;
mod inline;
mod interface;
mod link;
mod netlink;
mod options;
mod packet;
mod queue;
mod standby;
mod survey;
mod sys;
mod users;
mod wait;
mod watch;
mod xdp;

pub use arrival::Arrival;
pub use clock::{now, steady_now};
pub use error::LiveError;
pub use inline::{Batch, Bridge, Decision, Forwarder, Injector, PortCounts, open_nfqueue, wait_to_forward};
pub use interface::{Interface, Mode};
pub use options::{Method, Options};
pub use queue::Queue;
pub use survey::{Statistics, Survey};
pub(crate) use sys::interface_index;
pub use wait::{Waker, wait};
pub use watch::{Change, Watch};
pub use xdp::{FinishedFlows, Hint, QueueChange, QueueWatch};
