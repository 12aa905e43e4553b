//! Scans capture files. The output doesn't depend on the threads.
//!
//! An [`Input`] is one file, or several taken as one stream. One worker inspects it [alone](solo), or
//! several as a [team], or a few that each [read it](mirror); a [pool] gives each worker small files of its own.
//! Whoever reads and inspects sends [`Report`]s to the [`Outlet`], which writes the events.

mod alert_pcap;
mod input;
mod listing;
mod mirror;
mod outlet;
mod pace;
mod pool;
mod progress;
mod report;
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
use crate::harvest::Harvest;
use crate::sink::Sink;
use alert_pcap::AlertPcap;
use input::{Input, Reading};
use listing::Listed;
use mirror::Snapshot;
use outlet::Outlet;
use progress::Progress;
use report::Report;

/// A larger file keeps a team busy, and its findings might be too many to hold until their turn.
const LARGEST_POOLED: u64 = 32 << 20;

/// A file that can't be read is reported, and the others are still scanned.
pub fn scan(
    engine: &Engine,
    config: &Config,
    workers: usize,
    filter: Option<Filter>,
    sink: &mut Sink,
) -> Result<Harvest, Failure> {
    let mut files = listing::list(&config.captures);
    if config.scan.one_stream {
        listing::sort_by_time(&mut files);
    }
    let alert_pcap =
        config.scan.alert_pcap.as_deref().map(|path| AlertPcap::create(path, config, &files)).transpose()?;
    let mut workers: Vec<_> = (0..workers).map(|_| engine.worker(workers)).collect::<Result<_, _>>()?;
    let progress = Progress::new(&files, config.scan.progress);
    let outlet = Outlet::new(engine, sink, &progress, alert_pcap);
    let reading = Reading {
        scan: &config.scan,
        settings: engine.settings(),
        filter,
        progress: &progress,
        is_wanted: &outlet.is_open,
    };

    // A pool is as slow as its largest file, so that must be well under one worker's share.
    let share = files.iter().filter_map(|file| file.size).sum::<u64>() / (2 * workers.len() as u64);
    let may_pool = workers.len() > 1 && !config.scan.one_stream;
    let is_pooled =
        |file: &Listed| may_pool && file.size.is_some_and(|size| size <= share.min(LARGEST_POOLED));
    let groups = files.chunk_by(|a, b| config.scan.one_stream || (is_pooled(a) && is_pooled(b)));

    let (tell, chunk) = (|report| outlet.take(report), &mut Chunk::default());
    for group in groups {
        match &mut workers[..] {
            [worker] => solo::inspect(worker, chunk, Input::new(group, &reading, 1, &tell)),
            workers if is_pooled(&group[0]) => pool::inspect(workers, group, &reading, &tell)?,
            workers
                if let [file] = group
                    && workers.len() <= mirror::MOST_WORKERS
                    && let Some(snapshot) = Snapshot::of(file) =>
            {
                mirror::inspect(workers, file, &snapshot, &reading, &tell)?
            }
            workers => team::inspect(workers, Input::new(group, &reading, 1, &tell))?,
        }
    }
    Ok(outlet.finish())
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
