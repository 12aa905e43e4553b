//! Traffic builders and helpers for nidsd's tests, benchmarks and xtask. Internal.

mod skip;

pub use skip::skip;
