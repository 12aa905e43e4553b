//! Frames from capture files, AF_XDP queues and AF_PACKET rings. Internal to nidsd.

pub mod file;
mod filter;
#[cfg(target_os = "linux")]
pub mod live;

#[cfg(target_os = "linux")]
pub use filter::LiveFilter;
pub use filter::{Filter, FilterError};
