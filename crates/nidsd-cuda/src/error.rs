//! What can go wrong, in words for an operator.

use nidsd_automaton::BackendError;

/// Why the GPU can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CudaError {
    /// `libcuda.so.1` can't be loaded. The text is the loader's.
    #[error("no CUDA driver ({0})")]
    NoDriver(String),
    /// The driver sees no GPU.
    #[error("no CUDA device")]
    NoDevice,
    /// The automata do not fit 32-bit offsets.
    #[error("the patterns' tables are too large for the GPU")]
    TablesTooLarge,
    /// A driver call failed.
    #[error("CUDA failed to {action}: {reason}")]
    Driver {
        /// What was being done.
        action: &'static str,
        /// The name of the driver's error.
        reason: String,
    },
}

impl From<CudaError> for BackendError {
    fn from(error: CudaError) -> Self {
        Self::Device(Box::new(error))
    }
}

/// For `map_err` on a call of `cust`.
pub(crate) fn failed_to(action: &'static str) -> impl Fn(cust::error::CudaError) -> CudaError {
    move |error| match error {
        cust::error::CudaError::NoDevice => CudaError::NoDevice,
        // `Display` would ask the failing driver for the words, and panic if it has none.
        _ => CudaError::Driver { action, reason: format!("{error:?}") },
    }
}
