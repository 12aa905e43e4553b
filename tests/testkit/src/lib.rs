//! Traffic builders and helpers for tests, benchmarks and xtask. Internal to nidsd.

pub mod capture_writer;
pub mod demo;
pub mod hostile;
pub mod hosts;
pub mod messages;
mod ptx;
mod skip;
pub mod stand_in_driver;
pub mod traffic;
#[cfg(target_os = "linux")]
pub mod veth;
pub mod wire;

pub use skip::{skip, skips_without};
