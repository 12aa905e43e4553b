//! What those who read and inspect tell the outlet.

use std::fs::File;
use std::path::PathBuf;

use nidsd_engine::{Finding, Order, Worker};

use crate::run_stats::{RunStats, backend_warning};

pub(super) type Tell<'a> = &'a (dyn Fn(Report) + Sync);

pub(super) enum Report {
    /// An input begins, for this many workers.
    Begin {
        workers: usize,
    },
    Opened(Opened),
    Findings(Findings),
    Warning(String),
    /// Something that fails the run, although it goes on.
    Error(String),
    /// The input has ended, and every worker has given its last findings.
    End(Box<RunStats>),
}

/// One of an input's files.
pub(super) struct Opened {
    pub path: PathBuf,
    /// The number, in its input, of the last packet before it.
    pub packets_before: u64,
    /// Where the bytes of a pipe are kept, if they will be read again.
    pub copy: Option<File>,
}

pub(super) struct Findings {
    pub worker: usize,
    pub findings: Vec<Finding>,
    /// None of this worker's later findings is before it.
    pub watermark: Order,
    /// More may be long in coming, so nothing should wait for it.
    pub may_stall: bool,
}

/// Tells the findings of worker number `index`, which has had every packet before `position`. Returns their number.
pub(super) fn tell_findings(
    tell: Tell<'_>,
    index: usize,
    worker: &mut Worker,
    position: Order,
    may_stall: bool,
) -> usize {
    worker.advance(position.time);
    if may_stall {
        worker.flush();
    }
    if let Some(warning) = backend_warning(worker) {
        tell(Report::Warning(warning));
    }
    let (findings, watermark) = (worker.take_findings(), worker.watermark(position));
    let count = findings.len();
    tell(Report::Findings(Findings { worker: index, findings, watermark, may_stall }));
    count
}

/// Ends a worker's flows, and tells its last findings.
pub(super) fn finish_worker(tell: Tell<'_>, index: usize, worker: &mut Worker) -> RunStats {
    let run_stats = RunStats::of_worker(worker);
    tell_findings(tell, index, worker, Order::END, true);
    run_stats
}
