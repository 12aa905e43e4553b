//! The running sensor, as the control side sees it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crossbeam::channel::Sender;
use nids::{Counter, Counters};
use tokio::sync::{Notify, oneshot};

use crate::config::Config;
use crate::live::control_channel::{Request, Snapshot};
use crate::live::output_thread::OutputRequest;
use crate::live::taps::Taps;
use crate::rules::Generation;
use crate::sink::Health;

const STOPPING: &str = "the sensor is stopping";

pub(in crate::live) struct Sensor {
    pub config: Config,
    pub output: Arc<Health>,
    pub stop: Arc<Notify>,
    taps: Arc<Taps>,
    workers: Vec<Sender<Request>>,
    output_thread: Sender<OutputRequest>,
    started: Instant,
    rules: Mutex<Arc<Generation>>,
    pub(super) reloads: Reloads,
}

#[derive(Default)]
pub(super) struct Reloads {
    /// Held for the length of one.
    pub turn: tokio::sync::Mutex<()>,
    /// By [`super::When`], whether a signal's reload is waiting for its turn.
    pub is_queued: [AtomicBool; 2],
    pub done: AtomicU64,
    pub failed: AtomicU64,
}

impl Sensor {
    pub fn new(
        config: Config,
        rules: Generation,
        taps: Arc<Taps>,
        workers: Vec<Sender<Request>>,
        output_thread: Sender<OutputRequest>,
        output: Arc<Health>,
        stop: Arc<Notify>,
    ) -> Self {
        let (rules, started) = (Mutex::new(Arc::new(rules)), Instant::now());
        Self {
            config,
            output,
            stop,
            taps,
            workers,
            output_thread,
            started,
            rules,
            reloads: Reloads::default(),
        }
    }

    /// In seconds.
    pub fn uptime(&self) -> u64 {
        self.started.elapsed().as_secs()
    }

    pub fn workers(&self) -> usize {
        self.workers.len()
    }

    pub fn rules(&self) -> Arc<Generation> {
        self.rules.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn set_rules(&self, rules: Generation) {
        *self.rules.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(rules);
    }

    /// It can wait only for the output thread's formatting, never for the output.
    pub(super) fn send_output(&self, request: OutputRequest) {
        let _ = self.output_thread.send(request);
    }

    /// Sends each worker its request, and waits for all the answers.
    pub(super) async fn ask_workers<T, R>(
        &self,
        inputs: impl IntoIterator<Item = T>,
        request: fn(T, oneshot::Sender<R>) -> Request,
    ) -> Result<Vec<R>, String> {
        let mut replies = Vec::new();
        for (worker, input) in self.workers.iter().zip(inputs) {
            let (reply, answer) = oneshot::channel();
            worker.send(request(input, reply)).map_err(|_| STOPPING)?;
            replies.push(answer);
        }
        self.taps.wake();
        let mut answers = Vec::new();
        for reply in replies {
            answers.push(reply.await.map_err(|_| STOPPING)?);
        }
        Ok(answers)
    }

    pub(super) fn own_counters(&self) -> Counters {
        let mut counters = Counters::default();
        counters[Counter::Reloads] = self.reloads.done.load(Relaxed);
        counters[Counter::FailedReloads] = self.reloads.failed.load(Relaxed);
        counters
    }

    /// All threads' counters as they stand.
    pub(super) async fn snapshot(&self) -> Result<Snapshot, String> {
        let interfaces = vec![Default::default(); self.config.interfaces.len()];
        let mut total = Snapshot { counters: self.own_counters(), interfaces };
        for part in self.ask_workers(std::iter::repeat(()), |(), reply| Request::Report(reply)).await? {
            total.counters += &part.counters;
            for (total, part) in total.interfaces.iter_mut().zip(part.interfaces) {
                (total.frames, total.drops) = (total.frames + part.frames, total.drops + part.drops);
            }
        }
        let (reply, answer) = oneshot::channel();
        self.send_output(OutputRequest::Report(reply));
        total.counters += &answer.await.map_err(|_| STOPPING)?;
        self.output.count(&mut total.counters);
        Ok(total)
    }
}
