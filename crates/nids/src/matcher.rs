//! The multi-pattern matcher by itself.
//!
//! These are the items of `nidsd-automaton` and its back ends. Depend on those crates instead if you need no rules:
//! they bring no C code.

pub use nidsd_automaton::*;
pub use nidsd_cpu::{CpuBackend, CpuMatcher};
#[cfg(feature = "cuda")]
pub use nidsd_cuda::{CudaBackend, CudaError, CudaMatcher, CudaOptions, StageTimes, device_count};
