//! What can go wrong, in words for an operator.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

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
    /// A GPU was asked for that the driver doesn't see.
    #[error("there is no CUDA device {number}: the driver sees {count}, numbered from 0")]
    NoSuchDevice {
        /// The number asked for.
        number: u32,
        /// How many there are.
        count: u32,
    },
    /// A dispatcher's thread can't be started. The text is the system's.
    #[error("can't start a thread for the GPU: {0}")]
    NoThread(String),
    /// A guard's table is incomplete, or a pattern names a guard that doesn't exist.
    #[error("a guard is malformed or missing")]
    BadGuard,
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

/// The first failure of a matcher's devices. One caller is told its reason.
#[derive(Default)]
pub(crate) struct Health {
    failure: OnceLock<CudaError>,
    was_told: AtomicBool,
}

impl Health {
    pub fn note(&self, error: CudaError) {
        let _ = self.failure.set(error);
    }

    pub fn fail(&self, error: CudaError) -> BackendError {
        self.note(error);
        self.error()
    }

    pub fn check(&self) -> Result<(), BackendError> {
        self.failure.get().map_or(Ok(()), |_| Err(self.error()))
    }

    pub fn error(&self) -> BackendError {
        let untold = self.failure.get().filter(|_| !self.was_told.swap(true, Ordering::Relaxed));
        untold.map_or(BackendError::DeviceLost, |failure| failure.clone().into())
    }
}

/// For `map_err` on a call of `cust`.
pub(crate) fn failed_to(action: &'static str) -> impl Fn(cust::error::CudaError) -> CudaError {
    move |error| match error {
        cust::error::CudaError::NoDevice => CudaError::NoDevice,
        cust::error::CudaError::OutOfMemory => CudaError::Driver { action, reason: "out of memory".into() },
        // `Display` would ask the failing driver for the words, and panic if it has none.
        _ => CudaError::Driver { action, reason: format!("{error:?}") },
    }
}
