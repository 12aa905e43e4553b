//! What a live run needs of the threads that take its frames, whether they watch or stand in the path.

use std::sync::Arc;

use crossbeam::channel::Receiver;
use nidsd_engine::{Settings, Worker};

use super::output_thread::FindingsQueue;
use super::stop::StopSignal;
use crate::observer::{Notice, Observer};
use crate::stats::RunStats;
use crate::worker::Request;

pub(super) type Requests = Receiver<Request>;

/// An input that is open, and has no workers yet. They are sized by the memory that it leaves.
pub(super) struct Opened {
    pub input: Box<dyn Input>,
    pub workers: usize,
    /// The bytes of the rings, and of the queues and the table between workers.
    pub queue_bytes: usize,
    pub stop: Arc<StopSignal>,
}

pub(super) trait Input: Send {
    /// Each interface or queue, with how it is read.
    fn description(&self) -> String;

    fn take_workers(&mut self, workers: Vec<Worker>, settings: &Settings);

    /// What its threads do. `requests` are by worker. Call it once.
    fn jobs<'a>(&'a mut self, requests: Vec<Requests>, settings: &'a Settings) -> Vec<Job<'a>>;
}

pub(super) struct Job<'a> {
    pub name: String,
    pub work: Box<dyn FnOnce(&FindingsQueue<'_>) -> RunStats + Send + 'a>,
}

impl<'a> Job<'a> {
    pub fn worker(index: usize, work: impl FnOnce(&FindingsQueue<'_>) -> RunStats + Send + 'a) -> Self {
        Self { name: format!("worker-{index}"), work: Box::new(work) }
    }
}

pub(super) fn pin_worker(index: usize, core: usize, observer: &dyn Observer) {
    if let Err(error) = nidsd_pinner::pin_current_thread(core) {
        observer.notice(Notice::Warning(format!("worker {index} is not pinned to core {core}: {error}")));
    }
}
