//! A network card's queues, receive-side scaling (RSS) and offloads, as `ethtool` reads and sets them.
//!
//! The numbers and layouts are the kernel's ABI, from `linux/ethtool.h`.

mod device;
#[cfg(test)]
mod fake;
mod ioctl;
mod offloads;
mod rss;
mod tuning;

pub use device::{Card, Channels};
pub use offloads::{Effect, Offload};
pub use rss::Steering;
pub use tuning::{Tuned, Tuning};
