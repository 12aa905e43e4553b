//! The pipeline mode, after Jiang et al.: helper threads each search every batch for a part of the patterns,
//! while the worker tracks the next batch and verifies the last. So several cores share one heavy flow.

mod backend;
mod helper;
mod partition;

pub use backend::{PipelineBackend, PipelineMatcher};
