//! The loop that every worker runs, on files and on live traffic alike.

use crossbeam::channel::{Receiver, Sender};
use nidsd_engine::{DetectEngine, Finding, Order, Worker};
use nidsd_types::Frame;

use crate::observer::Notice;
use crate::stats::{RunStats, Snapshot};

/// Feeds one worker its packets.
pub(crate) trait Source {
    /// Has `worker` inspect the next packets, if there are any. `None` at the end of the input.
    fn feed(&mut self, worker: &mut Worker) -> Option<Turn>;

    /// Sleeps between turns, for as long as the source sees fit. The last turn gave this many `findings`.
    fn pause(&mut self, _findings: usize) {}

    /// What the source itself has counted so far.
    fn snapshot(&mut self) -> Snapshot {
        Snapshot::default()
    }

    /// The worker has new rules.
    fn after_reload(&mut self, _worker: &mut Worker) {}
}

/// How a source stands after feeding its worker.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    /// No packet still to come is before this.
    pub position: Order,
    /// More may be long in coming, so no batch or event should wait for it.
    pub must_flush: bool,
    /// How full the source's queue is, from 0 to 1. `None` if it waits for the worker, as a file does.
    pub backlog: Option<f32>,
}

/// What a worker found in one turn.
pub(crate) struct Findings {
    pub worker: usize,
    pub findings: Vec<Finding>,
    /// None of this worker's later findings is before it.
    pub watermark: Order,
    /// As in [`Turn`].
    pub must_flush: bool,
}

/// Takes what a worker has to say.
pub(crate) trait Sink {
    fn findings(&self, findings: Findings);
    fn notice(&self, notice: Notice);
}

/// What another thread asks of a running worker, with where to answer.
pub(crate) enum Request {
    Snapshot(Sender<Snapshot>),
    Reload(DetectEngine, Sender<()>),
}

pub(crate) struct WorkerLoop<'a> {
    index: usize,
    worker: &'a mut Worker,
    sink: &'a dyn Sink,
    requests: Option<Receiver<Request>>,
}

impl<'a> WorkerLoop<'a> {
    pub fn new(index: usize, worker: &'a mut Worker, sink: &'a dyn Sink) -> Self {
        Self { index, worker, sink, requests: None }
    }

    pub fn with_requests(self, requests: Receiver<Request>) -> Self {
        Self { requests: Some(requests), ..self }
    }

    /// Runs to the end of `source`, and ends every flow. The worker is then ready for another input.
    pub fn run(mut self, source: &mut dyn Source) -> RunStats {
        while let Some(turn) = source.feed(self.worker) {
            let findings = self.end_turn(turn);
            self.answer_requests(source);
            source.pause(findings);
        }
        self.finish()
    }

    /// Ends every flow.
    pub fn finish(mut self) -> RunStats {
        let counters = self.worker.finish();
        let (profile, near_misses) = (self.worker.take_profile(), self.worker.take_near_misses());
        self.end_turn(Turn { position: Order::END, must_flush: true, backlog: None });
        RunStats {
            counters,
            profile,
            near_misses,
            matched_flows: self.worker.take_matched_flows(),
            ..RunStats::default()
        }
    }

    /// Passes the turn's findings on, and returns their number.
    pub fn end_turn(&mut self, Turn { position, must_flush, backlog }: Turn) -> usize {
        self.worker.advance(position.time);
        if let Some(backlog) = backlog {
            self.worker.set_backlog(backlog);
        }
        if must_flush {
            self.worker.flush();
        }
        if let Some(error) = self.worker.take_backend_failure() {
            self.sink.notice(Notice::Warning(format!("{error}; the CPU takes over, and nothing is lost")));
        }
        let (findings, watermark) = (self.worker.take_findings(), self.worker.watermark(position));
        let count = findings.len();
        self.sink.findings(Findings { worker: self.index, findings, watermark, must_flush });
        count
    }

    /// Whoever asked may have given up, so an answer that can't be sent is no error.
    fn answer_requests(&mut self, source: &mut dyn Source) {
        for request in self.requests.iter().flat_map(Receiver::try_iter) {
            match request {
                Request::Snapshot(reply) => {
                    let mut snapshot = source.snapshot();
                    snapshot.add_worker(self.worker);
                    let _ = reply.send(snapshot);
                }
                Request::Reload(detect_engine, reply) => {
                    self.worker.reload(detect_engine);
                    source.after_reload(self.worker);
                    let _ = reply.send(());
                }
            }
        }
    }
}

/// Has `worker` inspect `count` frames, with their flows fetched ahead of time.
#[inline(always)]
pub(crate) fn look_ahead<'a>(
    worker: &mut Worker,
    count: usize,
    frame: impl Fn(usize) -> Frame<'a>,
    mut inspect: impl FnMut(&mut Worker, usize),
) {
    for coming in 0..count + Worker::ANTICIPATED {
        worker.anticipate((coming < count).then(|| frame(coming)));
        if let Some(current) = coming.checked_sub(Worker::ANTICIPATED) {
            inspect(worker, current);
        }
    }
}
