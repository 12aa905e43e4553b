//! Scans capture files. The output doesn't depend on the threads.
//!
//! An input is one file, or several taken as one stream. How it reaches the workers depends on its size and kind:
//!
//! | Module | For |
//! |---|---|
//! | `direct` | One worker |
//! | `per_file` | Many small inputs: each worker takes whole ones, through `direct` |
//! | `shared_read` | A few workers on one plain file: each reads all of it |
//! | `dispatch` | Anything else: one thread reads for all |

mod alert_pcap;
mod direct;
mod dispatch;
mod event_merger;
mod input;
mod listing;
mod message;
mod pace;
mod per_file;
mod rotation;
mod shard;
mod shared_read;
pub mod split;

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use nidsd_capture::file::{Chunk, DEFAULT_MAX_RECORD};
use nidsd_engine::{OrderedStage, Settings, Worker};
use nidsd_packet::Tunnels;

use crate::error::SensorError;
use crate::events::EventWriter;
use crate::memory::ProcessBudget;
use crate::observer::Observer;
use crate::output::{Output, Outputs};
use crate::setup::{Detection, Setup, default_workers, new_workers};
use crate::stats::RunStats;
use alert_pcap::AlertPcap;
pub use alert_pcap::AlertPcapFile;
use event_merger::EventMerger;
use input::{Input, ReadOptions};
pub use listing::Captures;
use listing::{Listed, total_bytes};
use message::Outbox;
use rotation::Reading;
use shared_read::SharedFile;

/// Without a budget for the process, a worker's batch is this large, as long as all workers' fit the second figure.
/// A batch takes about five times its size while it is verified.
const LARGE_BATCH: usize = 4 << 20;
const ALL_LARGE_BATCHES: usize = 32 << 20;

/// A larger input keeps all the workers busy, and its findings might be too many to hold until their turn.
const LARGEST_FOR_ONE_WORKER: u64 = 32 << 20;

/// Whether flows, thresholds and host bits run on from one file to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// Only between files that look like the pieces of one rotated capture.
    #[default]
    Auto,
    /// Through all the files, in the order of their first frames.
    OneStream,
    /// Never.
    Separate,
}

/// The files of a scan, and how they are read.
#[derive(Debug)]
#[non_exhaustive]
pub struct ScanSettings {
    /// What to scan.
    pub captures: Captures,
    /// Which of the files belong together.
    pub grouping: Grouping,
    /// The most bytes in one packet's record. A longer one is taken for damage.
    pub max_record: u32,
    /// Where to copy the flows that alert.
    pub alert_pcap: Option<AlertPcapFile>,
}

impl ScanSettings {
    /// The default of [`Self::max_record`].
    pub const DEFAULT_MAX_RECORD: u32 = DEFAULT_MAX_RECORD;

    /// The other settings start at their defaults.
    pub fn new(captures: Captures) -> Self {
        Self { captures, grouping: Grouping::Auto, max_record: DEFAULT_MAX_RECORD, alert_pcap: None }
    }
}

/// A scan that is ready to run.
pub struct FileScan {
    files: Vec<Listed>,
    grouping: Grouping,
    max_record: u32,
    alert_pcap: Option<AlertPcap>,
    settings: Settings,
    workers: Vec<Worker>,
    setup: Setup,
    is_stopping: Arc<AtomicBool>,
}

impl FileScan {
    /// `no_rules` has the settings of `detection`, and is needed only for an alert pcap.
    pub fn new(
        scan: ScanSettings,
        setup: Setup,
        detection: &dyn Detection,
        no_rules: Option<&dyn Detection>,
    ) -> Result<Self, SensorError> {
        let (mut settings, budget) =
            (detection.settings().clone(), setup.memory.map(ProcessBudget::new).transpose()?);
        let for_outputs = Outputs::scan_bytes(&setup.outputs);
        let fitting =
            budget.map_or(usize::MAX, |budget| budget.most_workers(dispatch::QUEUED_BYTES + for_outputs));
        let workers =
            setup.workers.unwrap_or_else(|| default_workers().min(fitting)).min(most_open_files()).max(1);
        // One flow's verdict may depend on all the flows before it, through thresholds and host bits.
        let workers = if settings.inline.is_some() { 1 } else { workers };
        let batch_bytes = if budget.is_some() { 0 } else { LARGE_BATCH.min(ALL_LARGE_BATCHES / workers) };
        let queued = if workers > 1 { dispatch::QUEUED_BYTES } else { 0 };
        budget.map(|budget| budget.fit(&mut settings, workers, queued + for_outputs)).transpose()?;
        setup.outputs.iter().try_for_each(Output::truncate_if_asked)?;
        let ScanSettings { captures: Captures(files), grouping, max_record, alert_pcap } = scan;
        let open =
            |(file, no_rules)| AlertPcap::new(file, no_rules, &settings, setup.filter.clone(), max_record);
        Ok(Self {
            files,
            grouping,
            max_record,
            alert_pcap: alert_pcap.zip(no_rules).map(open),
            workers: new_workers(detection, &settings, workers)
                .into_iter()
                .map(|it| it.with_batches_of(batch_bytes))
                .collect(),
            settings,
            setup,
            is_stopping: Arc::default(),
        })
    }

    /// The settings in force, with the memory that is left for traffic.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Setting this ends the scan as if its files ended there.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.is_stopping.clone()
    }

    /// A file that can't be read is reported, and the others are still scanned.
    pub fn run(self) -> RunStats {
        let Self { mut files, grouping, max_record, alert_pcap, settings, mut workers, setup, is_stopping } =
            self;
        let reading = Reading { max_record, tunnels: &Tunnels::new(&settings.tunnel_ports) };
        let inputs = into_streams(&mut files, grouping, reading, workers.len(), &*setup.observer);
        let ordered = OrderedStage::new(&settings).sharing_with(&workers[0]);
        let run =
            Run { setup, settings: &settings, max_record, ordered, alert_pcap, is_stopping: &is_stopping };
        run.drive(|options, outbox| scan(&mut workers, &inputs, options, outbox))
    }
}

/// What lies around the workers of a scan: how files are read, and where findings go.
struct Run<'a> {
    setup: Setup,
    settings: &'a Settings,
    max_record: u32,
    ordered: OrderedStage,
    alert_pcap: Option<AlertPcap>,
    is_stopping: &'a Arc<AtomicBool>,
}

impl Run<'_> {
    fn drive(self, scan: impl FnOnce(&ReadOptions<'_>, Outbox<'_>) -> Result<(), SensorError>) -> RunStats {
        let Self { setup, settings, max_record, ordered, alert_pcap, is_stopping } = self;
        let Setup { filter, outputs, handlers, observer, .. } = setup;
        let options = ReadOptions {
            max_record,
            keeps_pipes: alert_pcap.is_some(),
            settings,
            filter,
            observer: &observer,
            is_stopping,
        };
        let writer = EventWriter::new(Outputs::for_scan(outputs, observer.clone()), handlers);
        let merger = Mutex::new(EventMerger::new(ordered, writer, &*observer, is_stopping, alert_pcap));
        let send = |message| merger.lock().unwrap_or_else(PoisonError::into_inner).take(message);
        let outcome = scan(&options, Outbox(&send));
        let mut merger = merger.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome.unwrap_or_else(|error| merger.abort(error));
        merger.finish()
    }
}

impl fmt::Debug for FileScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileScan")
            .field("files", &self.files)
            .field("setup", &self.setup)
            .finish_non_exhaustive()
    }
}

/// Sorts the files into inputs. Looking at them takes up to this many `threads`.
fn into_streams<'a>(
    files: &'a mut Vec<Listed>,
    grouping: Grouping,
    reading: Reading<'_>,
    threads: usize,
    observer: &dyn Observer,
) -> Vec<&'a [Listed]> {
    let lengths = match grouping {
        Grouping::Auto => rotation::join_pieces(files, reading, threads, observer),
        Grouping::Separate => vec![1; files.len()],
        Grouping::OneStream => {
            listing::sort_by_time(files);
            vec![files.len()]
        }
    };
    let mut rest = &files[..];
    lengths.into_iter().filter_map(|length| rest.split_off(..length)).collect()
}

/// How many captures can be open at once, each on a worker of its own.
fn most_open_files() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX);
    let in_use = std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    // Telling rotated captures apart takes two descriptors for each.
    (limit as usize).saturating_sub(in_use + 4) / 2
}

fn scan(
    workers: &mut [Worker],
    inputs: &[&[Listed]],
    options: &ReadOptions<'_>,
    outbox: Outbox<'_>,
) -> Result<(), SensorError> {
    // Side by side, inputs take as long as the largest, so that must be well under one worker's part.
    let half_part =
        inputs.iter().filter_map(|input| total_bytes(input)).sum::<u64>() / (2 * workers.len() as u64);
    let has_several = workers.len() > 1;
    let is_small = |input| {
        has_several && total_bytes(input).is_some_and(|size| size <= half_part.min(LARGEST_FOR_ONE_WORKER))
    };
    let chunk = &mut Chunk::default();
    for group in inputs.chunk_by(|a, b| is_small(a) && is_small(b)) {
        match (&mut *workers, group[0]) {
            ([worker], input) => direct::scan(worker, chunk, Input::new(input, options, 1, outbox)),
            (workers, input) if is_small(input) => per_file::scan(workers, group, options, outbox)?,
            (workers, [file])
                if workers.len() <= shared_read::MOST_WORKERS
                    && let Some(shared) = SharedFile::of(file) =>
            {
                shared_read::scan(workers, file, &shared, options, outbox)?
            }
            (workers, input) => dispatch::scan(workers, Input::new(input, options, 1, outbox))?,
        }
    }
    Ok(())
}
