//! Where a file's findings meet: they are merged into one order, decided, and written.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nids::{Counters, Engine};
use nidsd_engine::{Merger, Order, OrderedStage, Worker};
use nidsd_output::Source;

use crate::console;
use crate::failure::Failure;
use crate::harvest::Harvest;
use crate::sink::Sink;

/// Workers take turns at it, so a slow reader of the output holds them up, and nothing piles up.
pub(super) struct Outlet<'a>(Mutex<State<'a>>);

struct State<'a> {
    workers: usize,
    merger: Merger,
    ordered: OrderedStage,
    sink: &'a mut Sink,
    file_name: String,
    failure: Option<Failure>,
}

impl<'a> Outlet<'a> {
    pub fn new(engine: &Engine, workers: usize, sink: &'a mut Sink) -> Self {
        Self(Mutex::new(State {
            workers,
            merger: Merger::new(workers),
            ordered: engine.ordered_stage(),
            sink,
            file_name: String::new(),
            failure: None,
        }))
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, path: &Path) {
        let mut state = self.state();
        (state.merger, state.file_name) = (Merger::new(state.workers), path.display().to_string());
    }

    /// False once a write has failed.
    pub fn is_open(&self) -> bool {
        self.state().failure.is_none()
    }

    pub fn take_failure(&self) -> Option<Failure> {
        self.state().failure.take()
    }

    /// Takes the findings of worker number `index`, which has had every packet before `position`.
    pub fn collect(&self, index: usize, worker: &mut Worker, position: Order, may_stall: bool) {
        worker.advance(position.time);
        if may_stall {
            worker.flush();
        }
        let State { merger, ordered, sink, file_name, failure, .. } = &mut *self.state();
        if let Some(error) = worker.take_backend_failure() {
            console::warn(format_args!("{error}; the CPU takes over, and nothing is lost"));
        }
        let source = Source { capture_file: Some(file_name), interface: None };
        let written = merger
            .add(index, worker.take_findings(), worker.watermark(position))
            .filter_map(|finding| ordered.decide(finding))
            .try_for_each(|event| sink.write(&event, source))
            .and_then(|()| if may_stall { sink.flush() } else { Ok(()) });
        if let Err(error) = written {
            failure.get_or_insert(error);
        }
    }

    /// Ends a worker's flows, and takes its last findings.
    pub fn finish_worker(&self, index: usize, worker: &mut Worker) -> Harvest {
        let harvest = Harvest::of_worker(worker);
        self.collect(index, worker, Order::END, true);
        harvest
    }

    /// Call it after every worker has finished.
    pub fn finish(&self) -> Counters {
        self.state().ordered.finish()
    }
}
