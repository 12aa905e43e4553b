//! A scan that goes on in the background.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use nids::sensor::{Notice, Observer, RunStats, SensorError};
use pyo3::prelude::*;

use crate::background::Background;
use crate::errors;
use crate::summary::Outcome;

/// Gathers what a scan says, and how far it has got. Clones share both.
#[derive(Clone, Default)]
pub struct Notices {
    said: Arc<Mutex<Vec<Notice>>>,
    bytes_read: Arc<AtomicU64>,
}

impl Notices {
    pub fn take(&self) -> Vec<Notice> {
        std::mem::take(&mut self.said.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Observer for Notices {
    fn notice(&self, notice: Notice) {
        self.said.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
    }

    fn bytes_read(&self, count: u64) {
        self.bytes_read.fetch_add(count, Relaxed);
    }
}

#[pyclass(frozen, module = "nidsd._native")]
pub struct Running {
    work: Background<Result<RunStats, SensorError>>,
    notices: Notices,
    stop: Box<dyn Fn() + Send + Sync>,
}

impl Running {
    pub fn start(
        notices: Notices,
        stop: impl Fn() + Send + Sync + 'static,
        work: impl FnOnce() -> Result<RunStats, SensorError> + Send + 'static,
    ) -> PyResult<Self> {
        Ok(Self { work: Background::start(work)?, notices, stop: Box::new(stop) })
    }
}

#[pymethods]
impl Running {
    #[getter]
    fn bytes_read(&self) -> u64 {
        self.notices.bytes_read.load(Relaxed)
    }

    fn stop(&self) {
        (self.stop)();
    }

    fn wait(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Option<Outcome>> {
        let Some(stats) = self.work.wait(py, Duration::from_millis(milliseconds))? else { return Ok(None) };
        let mut stats = stats.map_err(errors::of_sensor)?;
        match stats.failure.take() {
            // The notices name the captures.
            None | Some(SensorError::UnreadCaptures) => {
                Ok(Some(Outcome::of_scan(&stats, self.notices.take())))
            }
            Some(error) => Err(errors::of_sensor(error)),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}
