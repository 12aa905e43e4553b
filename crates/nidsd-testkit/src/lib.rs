//! Traffic builders and helpers for nidsd's tests, benchmarks and xtask. Internal.

mod skip;
pub mod stand_in_driver;
pub mod veth;

pub use skip::skip;
