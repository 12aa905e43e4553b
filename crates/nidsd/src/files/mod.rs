//! Scans capture files. The output doesn't depend on the threads.
//!
//! An [`Input`] is one file, or several taken as one stream. One worker inspects it [alone](solo), or
//! several as a [team], or a few that each [read it](mirror); a [pool] gives each worker small files of its own.
//! Whoever reads and inspects sends [`Report`]s to the [`EventMerger`], which writes the events.

mod alert_pcap;
mod event_merger;
mod input;
mod listing;
mod mirror;
mod pace;
mod pool;
mod progress;
mod report;
mod rotation;
mod share;
mod solo;
mod team;

use std::thread;

use nids::{Engine, Frame};
use nidsd_capture::Filter;
use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use crate::config::Config;
use crate::failure::Failure;
use crate::replacement::Replacement;
use crate::run_stats::RunStats;
use crate::sink::Sink;
use alert_pcap::AlertPcap;
use event_merger::EventMerger;
use input::{Input, Reading};
pub use listing::{Listed, list};
use mirror::Snapshot;
use progress::Progress;
use report::{Report, Tell};

/// A larger file keeps a team busy, and its findings might be too many to hold until their turn.
const LARGEST_POOLED: u64 = 32 << 20;

/// A scan that is ready to run.
pub struct Scan {
    pub captures: Vec<Listed>,
    pub workers: usize,
    pub filter: Option<Filter>,
    pub alert_pcap: Option<Replacement>,
}

impl Scan {
    /// A file that can't be read is reported, and the others are still scanned.
    pub fn run(self, engine: &Engine, config: &Config, sink: &mut Sink) -> Result<RunStats, Failure> {
        let Self { mut captures, workers, filter, alert_pcap } = self;
        let streams = if config.scan.one_stream {
            listing::sort_by_time(&mut captures);
            vec![captures.len()]
        } else if config.scan.separate {
            vec![1; captures.len()]
        } else {
            rotation::join_pieces(&mut captures, config.scan.max_record, workers)
        };
        let progress = Progress::new(&captures, config.scan.progress);
        let keeps_pipes = alert_pcap.is_some();
        let alert_pcap = alert_pcap.map(|file| AlertPcap::new(file, config, filter.clone())).transpose()?;
        let mut workers: Vec<_> = (0..workers).map(|_| engine.worker(workers)).collect::<Result<_, _>>()?;
        let event_merger = EventMerger::new(engine, sink, &progress, alert_pcap);
        let reading = Reading {
            max_record: config.scan.max_record,
            keeps_pipes,
            settings: engine.settings(),
            filter,
            progress: &progress,
            is_wanted: &event_merger.is_open,
        };
        let mut rest = &captures[..];
        let streams: Vec<_> = streams.into_iter().filter_map(|length| rest.split_off(..length)).collect();
        inspect(&mut workers, &streams, &reading, &|report| event_merger.take(report))?;
        Ok(event_merger.finish())
    }
}

/// Each stream is a file, or the pieces of one capture.
fn inspect(
    workers: &mut [Worker],
    streams: &[&[Listed]],
    reading: &Reading<'_>,
    tell: Tell<'_>,
) -> Result<(), Failure> {
    let size = |stream: &[Listed]| stream.iter().map(|file| file.size).sum::<Option<u64>>();
    // A pool is as slow as its largest stream, so that must be well under one worker's share.
    let share = streams.iter().filter_map(|stream| size(stream)).sum::<u64>() / (2 * workers.len() as u64);
    let may_pool = workers.len() > 1;
    let is_pooled = |stream| may_pool && size(stream).is_some_and(|size| size <= share.min(LARGEST_POOLED));
    let chunk = &mut Chunk::default();
    for group in streams.chunk_by(|a, b| is_pooled(a) && is_pooled(b)) {
        match (&mut *workers, group[0]) {
            ([worker], stream) => solo::inspect(worker, chunk, Input::new(stream, reading, 1, tell)),
            (workers, stream) if is_pooled(stream) => pool::inspect(workers, group, reading, tell)?,
            (workers, [file])
                if workers.len() <= mirror::MOST_WORKERS
                    && let Some(snapshot) = Snapshot::of(file) =>
            {
                mirror::inspect(workers, file, &snapshot, reading, tell)?
            }
            (workers, stream) => team::inspect(workers, Input::new(stream, reading, 1, tell))?,
        }
    }
    Ok(())
}

/// Has `worker` inspect `count` frames, with their flows fetched ahead of time.
#[inline(always)]
fn look_ahead<'a>(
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

fn spawn_worker<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    index: usize,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<thread::ScopedJoinHandle<'scope, T>, Failure> {
    let spawned = thread::Builder::new().name(format!("worker-{index}")).spawn_scoped(scope, work);
    spawned.map_err(|error| Failure::Run(format!("can't start a worker: {error}; try fewer --workers")))
}
