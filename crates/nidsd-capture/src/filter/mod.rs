//! tcpdump filters, compiled and run by the system's libpcap.

mod expression;
mod libpcap;
#[cfg(target_os = "linux")]
mod live;

pub use expression::{Filter, FilterError};
#[cfg(target_os = "linux")]
pub use live::LiveFilter;
