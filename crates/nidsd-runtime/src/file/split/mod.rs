//! One scan, divided between processes.
//!
//! [`streams`] finds the files that belong together. A [`Task`] scans whole streams, or one [`Shard`] of a stream's
//! address pairs. A shard can't know what thresholds, host bits and tags make of its matches, since those count the
//! other shards' too. It writes such events as *pending*, and [`decide_pending`] takes all the shards' in packet
//! order, as one process would have.

mod decide;
mod deferral;
mod pending;

use std::fmt;
use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use nidsd_capture::Filter;
use nidsd_capture::file::Chunk;
use nidsd_detect::Ruleset;
use nidsd_engine::{Budget, DetectEngine, OrderedStage, Settings, Worker};
use nidsd_output::Formatter;
use nidsd_packet::Tunnels;

use super::input::{Input, ReadOptions};
pub use super::listing::CaptureStore;
use super::listing::Captures;
use super::message::{Message, Outbox};
use super::rotation::Reading;
use super::shard::ShardSource;
use super::{LARGE_BATCH, Run, ScanSettings, direct, into_streams};
use crate::error::SensorError;
use crate::observer::Observer;
use crate::output::{Output, OutputSettings};
use crate::setup::{Setup, default_workers};
use crate::stats::RunStats;
use crate::worker::WorkerLoop;
pub use decide::decide_pending;
use deferral::Deferral;

/// Divides the files of `scan` as a scan would: into streams, whose flows run on from one file to the next.
pub fn streams(scan: ScanSettings, settings: &Settings, observer: &dyn Observer) -> Vec<Captures> {
    let ScanSettings { captures: Captures(mut files), grouping, max_record, .. } = scan;
    let reading = Reading { max_record, tunnels: &Tunnels::new(&settings.tunnel_ports) };
    let streams = into_streams(&mut files, grouping, reading, default_workers(), observer);
    streams.into_iter().map(|files| Captures(files.to_vec())).collect()
}

/// One of several shares of a stream's address pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: NonZeroUsize,
}

impl Shard {
    /// `None` unless `index` is below `count`.
    pub fn new(index: usize, count: usize) -> Option<Self> {
        NonZeroUsize::new(count).filter(|_| index < count).map(|count| Self { index, count })
    }
}

/// What a [`Task`] scans.
pub enum Work {
    /// These streams, one after another.
    Streams(Vec<Captures>),
    /// One shard of a stream, with where its pending events go. It still reads every frame.
    Shard(Captures, Shard, Box<dyn Write + Send>),
}

impl fmt::Debug for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Streams(streams) => f.debug_tuple("Streams").field(streams).finish(),
            Self::Shard(stream, shard, _) => f.debug_tuple("Shard").field(stream).field(shard).finish(),
        }
    }
}

/// One process's part of a scan.
#[derive(Debug)]
#[non_exhaustive]
pub struct Task {
    /// What it scans.
    pub work: Work,
    /// Frames that this rejects are only counted.
    pub filter: Option<Filter>,
    /// Setting this ends the task as if its files ended there.
    pub is_stopping: Arc<AtomicBool>,
    output: Output,
    /// For pending events, in the output's style.
    formatter: Formatter,
}

impl Task {
    /// Opens the output. The task has no filter.
    pub fn new(work: Work, output: OutputSettings) -> Result<Self, SensorError> {
        let formatter = Formatter::new(output.format, output.style.clone());
        Ok(Self { work, filter: None, is_stopping: Arc::default(), output: Output::open(output)?, formatter })
    }
}

/// Runs tasks on the calling thread. It keeps its tables and compiled regexes from one to the next.
pub struct TaskRunner {
    rules: Arc<Ruleset>,
    settings: Settings,
    worker: Worker,
}

impl TaskRunner {
    #[doc(hidden)]
    pub fn new(engine: DetectEngine, settings: &Settings) -> Self {
        let rules = engine.rules.clone();
        let worker = Worker::new(engine, settings, Budget::new(settings).share(1), None);
        Self { rules, settings: settings.clone(), worker: worker.with_batches_of(LARGE_BATCH) }
    }

    /// The counters of a stream's shards and of its pending events add up to those of the whole stream.
    pub fn run(&mut self, task: Task, observer: Arc<dyn Observer>) -> Result<RunStats, SensorError> {
        let Self { rules, settings, worker } = self;
        let Task { work, filter, is_stopping, output, formatter } = task;
        if settings.inline.is_some() {
            return Err(SensorError::Settings("a divided scan can't give verdicts".into()));
        }
        output.truncate_if_asked()?;
        let setup = Setup { filter, outputs: vec![output], observer, ..Setup::default() };
        let max_record = ScanSettings::DEFAULT_MAX_RECORD;
        let ordered = OrderedStage::new(settings);
        let run = Run { setup, settings, max_record, ordered, alert_pcap: None, is_stopping: &is_stopping };
        Ok(run.drive(|options, outbox| match work {
            Work::Streams(streams) => {
                let chunk = &mut Chunk::default();
                for Captures(files) in &streams {
                    direct::scan(worker, chunk, Input::new(files, options, 1, outbox));
                }
                Ok(())
            }
            Work::Shard(stream, shard, pending) => {
                let deferral = Deferral::new(rules, settings, formatter, pending, &is_stopping);
                scan_shard(worker, &stream, shard, deferral, options, outbox)
            }
        }))
    }
}

impl fmt::Debug for TaskRunner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskRunner").field("settings", &self.settings).finish_non_exhaustive()
    }
}

fn scan_shard(
    worker: &mut Worker,
    Captures(files): &Captures,
    shard: Shard,
    deferral: Deferral<'_>,
    options: &ReadOptions<'_>,
    outbox: Outbox<'_>,
) -> Result<(), SensorError> {
    let deferral = Mutex::new(deferral);
    let send = |message| outbox.send(deferral.lock().unwrap_or_else(PoisonError::into_inner).sift(message));
    let sifted = Outbox(&send);
    let mut input = Input::new(files, options, 1, sifted);
    sifted.send(Message::Begin { workers: 1 });
    let stats = WorkerLoop::new(0, worker, &sifted).run(&mut ShardSource::new(
        &mut input,
        shard.index,
        shard.count.get(),
        None,
    ));
    // Every shard admits every frame, so only the first one's intake counts.
    match shard.index {
        0 => input.finish(stats),
        _ => sifted.send(Message::End(Box::new(stats))),
    }
    let mut deferral = deferral.lock().unwrap_or_else(PoisonError::into_inner);
    deferral.finish().map_err(|error| SensorError::Io(format!("can't write the pending events: {error}")))
}
