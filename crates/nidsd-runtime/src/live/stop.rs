//! Tells every thread of a live run that it is to end.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use nidsd_capture::live::{Waker, wait};

use super::handoff::HandoffQueues;

pub(super) struct StopSignal {
    is_set: AtomicBool,
    /// For the one thread that waits on it alone.
    waker: Waker,
    workers: Arc<HandoffQueues>,
}

/// Ends the run when its thread ends, so that no queue goes unwatched unnoticed.
pub(super) struct ExitGuard<'a>(&'a StopSignal);

impl StopSignal {
    pub fn new(workers: Arc<HandoffQueues>) -> io::Result<Self> {
        Ok(Self { is_set: false.into(), waker: Waker::new()?, workers })
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }

    /// The workers still inspect what is waiting.
    pub fn set(&self) {
        self.is_set.store(true, Relaxed);
        self.waker.wake();
        self.wake_workers();
    }

    /// For when a worker is missing, so that the others must not wait for it.
    pub fn abort(&self) {
        self.workers.abandon();
        self.set();
    }

    pub fn wake_workers(&self) {
        self.workers.wake_all();
    }

    /// Returns when it is set, or after `timeout` at the latest.
    pub fn wait(&self, timeout: Duration) {
        if wait(&[], &self.waker, Some(timeout)).is_err() {
            std::thread::sleep(timeout);
        }
    }

    pub fn on_exit(&self) -> ExitGuard<'_> {
        ExitGuard(self)
    }
}

impl Drop for ExitGuard<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() { self.0.abort() } else { self.0.set() }
    }
}
