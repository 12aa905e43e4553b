//! Scans capture files. Each is independent of the others, and the output doesn't depend on the threads.

mod outlet;
mod solo;
mod team;

use std::ops::Range;
use std::path::Path;

use nids::{Counter, Engine, Frame};
use nidsd_capture::Filter;
use nidsd_capture::file::{CaptureFile, Chunk, FileError, capture_files};
use nidsd_engine::{Admitted, Intake, Worker};

use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use crate::harvest::Harvest;
use crate::sink::Sink;
use outlet::Outlet;
use solo::Solo;
use team::Team;

/// The workers, on this thread or on their own.
trait Crew {
    /// Reads the next chunk of `input` and has it inspected. False at the input's end.
    fn take_chunk(&mut self, input: &mut Input<'_>) -> bool;

    /// Ends every flow.
    fn finish(&mut self, total: &mut Harvest);
}

/// An open capture on its way through the filter and the intake.
struct Input<'a> {
    file: CaptureFile,
    intake: &'a mut Intake,
    filter: &'a mut Option<Filter>,
    /// More may be long in coming, so no batch should wait for it.
    may_stall: bool,
    read_error: Option<FileError>,
    filter_error: Option<String>,
}

impl Input<'_> {
    fn read(&mut self, chunk: &mut Chunk) -> bool {
        self.filter_error.is_none()
            && self.file.read(chunk).map_err(|error| self.read_error = Some(error)).unwrap_or(false)
    }

    #[inline]
    fn admit(&mut self, frame: Frame<'_>, each: impl FnMut(&Admitted<'_>)) {
        match self.filter.as_mut().map(|filter| filter.matches(&frame)) {
            None | Some(Ok(true)) => self.intake.admit(frame, each),
            Some(Ok(false)) => self.intake.skip(frame),
            Some(Err(error)) => self.filter_error = Some(error.to_string()),
        }
    }
}

/// Cuts `count` packets into groups, and gives each with the one after it, whose flows are worth fetching.
fn look_ahead(count: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let start = move |group: usize| count.min(group * Worker::ANTICIPATED);
    (0..=count.div_ceil(Worker::ANTICIPATED))
        .map(move |group| (start(group)..start(group + 1), start(group.saturating_sub(1))..start(group)))
}

/// A file that can't be read is reported at once, and the others are still scanned.
pub fn scan(
    engine: &Engine,
    config: &Config,
    workers: usize,
    filter: Option<Filter>,
    sink: &mut Sink,
) -> Result<Harvest, Failure> {
    let outlet = Outlet::new(engine, workers, sink);
    std::thread::scope(|scope| {
        let crew: Box<dyn Crew> = match workers {
            1 => Box::new(Solo::new(engine, &outlet)?),
            _ => Box::new(Team::spawn(scope, engine, workers, &outlet)?),
        };
        let total = Harvest::default();
        let mut run = Run { crew, outlet: &outlet, intake: Intake::new(engine.settings()), filter, total };
        config.captures.iter().for_each(|path| run.scan_path(path));
        Ok(Harvest { failure: outlet.take_failure().or(run.total.failure), ..run.total })
    })
}

struct Run<'a, 's> {
    crew: Box<dyn Crew + 'a>,
    outlet: &'a Outlet<'s>,
    intake: Intake,
    filter: Option<Filter>,
    total: Harvest,
}

impl Run<'_, '_> {
    fn scan_path(&mut self, path: &Path) {
        match capture_files(path) {
            Err(error) => self.fail(path, &format!("cannot list it: {error}")),
            Ok(files) if files.is_empty() => self.fail(path, "the folder holds no files"),
            Ok(files) => {
                for file in files.iter().take_while(|_| self.outlet.is_open()) {
                    self.scan_file(file).unwrap_or_else(|reason| self.fail(file, &reason));
                }
            }
        }
    }

    fn fail(&mut self, path: &Path, reason: &str) {
        console::error(format_args!("{}: {reason}", path.display()));
        self.total.failure = Some(Failure::Reported);
    }

    fn scan_file(&mut self, path: &Path) -> Result<(), String> {
        let mut input = Input {
            file: CaptureFile::open(path).map_err(|error| error.to_string())?,
            intake: &mut self.intake,
            filter: &mut self.filter,
            may_stall: !path.is_file(),
            read_error: None,
            filter_error: None,
        };
        self.outlet.begin(path);
        while self.outlet.is_open() && self.crew.take_chunk(&mut input) {}
        self.crew.finish(&mut self.total);
        let read = input.intake.finish();
        self.total.counters += &read;
        self.total.counters += &self.outlet.finish();

        if let Some(offset) = input.file.cut_off_at() {
            console::warn(format_args!(
                "{}: it is cut off in the record at byte {offset}; all before that was scanned",
                path.display()
            ));
        }
        if let Some(reason) = input.read_error.map(|error| error.to_string()).or(input.filter_error) {
            return Err(reason);
        }
        if read[Counter::Frames] > 0 && read[Counter::UnknownLink] == read[Counter::Frames] {
            return Err("nidsd lacks its link type; capture as Ethernet, Linux cooked or raw IP".into());
        }
        Ok(())
    }
}
