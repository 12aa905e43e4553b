//! Long work runs on a thread of its own, so that the caller can wait without the GIL and still answer Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::errors::Error;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As much as the program's main thread has, for deeply nested rules.
const STACK_BYTES: usize = 8 << 20;

pub struct Background<T>(Mutex<Receiver<T>>);

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> PyResult<Self> {
        let (sender, receiver) = mpsc::channel();
        let builder = thread::Builder::new().name("nidsd".into()).stack_size(STACK_BYTES);
        builder.spawn(move || drop(sender.send(work())))?;
        Ok(Self(Mutex::new(receiver)))
    }

    /// The result, which can be had once. `None` if the work still goes on after `timeout`.
    pub fn wait(&self, py: Python<'_>, timeout: Duration) -> PyResult<Option<T>> {
        let started = Instant::now();
        loop {
            let receive =
                || self.0.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(SIGNAL_INTERVAL);
            match py.detach(receive) {
                Ok(result) => return Ok(Some(result)),
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new_err(
                        "nidsd has panicked, which is a bug; standard error says where",
                    ));
                }
            }
            if started.elapsed() >= timeout {
                return Ok(None);
            }
        }
    }
}

/// After Ctrl-C, the work runs on to its end unwatched.
pub fn run<T: Send + 'static>(py: Python<'_>, work: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    Ok(Background::start(work)?.wait(py, Duration::MAX)?.expect("the wait has no limit"))
}
