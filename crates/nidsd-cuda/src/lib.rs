//! The CUDA back end of `nidsd-automaton`.
//!
//! Building needs no CUDA toolkit, and a program starts with or without a driver, provided that its
//! workspace patches `find_cuda_helper` as nidsd's does.
//!
//! ```
//! use std::sync::Arc;
//!
//! use nidsd_automaton::{Layout, PatternSet};
//! use nidsd_cuda::CudaMatcher;
//!
//! let patterns = PatternSet::compile(&[vec!["cmd.exe"]], Layout::Auto)?;
//! match CudaMatcher::new(Arc::new(patterns)) {
//!     Ok(matcher) => println!("searching on {}", matcher.device_name()),
//!     Err(error) => println!("staying on the CPU: {error}"),
//! }
//! # Ok::<(), nidsd_automaton::CompileError>(())
//! ```

#![warn(missing_docs)]

#[allow(unsafe_code)]
mod device;
#[allow(unsafe_code)]
mod driver;
mod error;
#[allow(unsafe_code)]
mod lane;
mod matcher;
#[allow(unsafe_code)]
mod mirror;
mod packing;
mod tables;

pub use error::CudaError;
pub use matcher::{CudaBackend, CudaMatcher};
