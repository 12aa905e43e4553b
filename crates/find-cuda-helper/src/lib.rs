//! Replaces `cust`'s build helper through `[patch]`.
//!
//! The original looks for a CUDA toolkit and links `libcuda`, without which the binary would not start.
//! `nidsd-cuda` defines the driver's symbols itself, and loads the driver at run time.

/// Links nothing.
pub fn include_cuda() {}
