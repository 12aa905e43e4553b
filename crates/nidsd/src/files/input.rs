//! Files on their way through the filter and the intake.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::slice;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nids::{Counter, Frame, Settings};
use nidsd_capture::Filter;
use nidsd_capture::file::{CaptureFile, Chunk, FileError};
use nidsd_engine::{Admitted, Intake, Order};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::listing::is_standard_input;
use super::report::{Opened, Tell};
use super::{Listed, Progress, Report};
use crate::run_stats::RunStats;

/// Frames that wait for later ones go on once a pipe has been silent for this long.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// How every input of a run is read.
pub(super) struct Reading<'a> {
    pub max_record: u32,
    /// Pipes are copied to a file as they are read, to be read again.
    pub keeps_pipes: bool,
    pub settings: &'a Settings,
    pub filter: Option<Filter>,
    pub progress: &'a Progress,
    /// Cleared once the output has failed.
    pub is_wanted: &'a AtomicBool,
}

struct Current<'a> {
    listed: &'a Listed,
    file: CaptureFile,
    /// The input's frames of known and of unknown link types, before this file.
    links_before: [u64; 2],
}

/// Files whose flows run on from one to the next.
pub(super) struct Input<'a> {
    coming: slice::Iter<'a, Listed>,
    current: Option<Current<'a>>,
    /// Stands in for opening the first file.
    given: Option<Box<dyn Read + Send>>,
    reading: &'a Reading<'a>,
    intake: Intake,
    filter: Option<Filter>,
    filter_error: Option<String>,
    /// The current file, if it is a pipe.
    pipe: Option<File>,
    is_flush_due: bool,
    pub tell: Tell<'a>,
}

impl<'a> Input<'a> {
    /// `at_once` inputs share the memory.
    pub fn new(files: &'a [Listed], reading: &'a Reading<'a>, at_once: usize, tell: Tell<'a>) -> Self {
        Self {
            coming: files.iter(),
            current: None,
            given: None,
            reading,
            intake: Intake::new(&reading.settings.share(at_once)),
            filter: reading.filter.clone(),
            filter_error: None,
            pipe: None,
            is_flush_due: false,
            tell,
        }
    }

    /// Takes the first file's bytes from `reader`, which sees to the progress bar.
    pub fn opened_as(self, reader: impl Read + Send + 'static) -> Self {
        Self { given: Some(Box::new(reader)), ..self }
    }

    /// Refills `chunk`, perhaps with nothing. False at the end of the last file. Once its frames are admitted,
    /// call [`Self::flush_if_due`].
    pub fn read(&mut self, chunk: &mut Chunk) -> bool {
        let is_silent = |pipe| poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&PATIENCE)) == Ok(0);
        let has_waiting_frames = self.intake.has_waiting_frames();
        if !(has_waiting_frames && self.pipe.as_ref().is_some_and(is_silent)) && self.read_frames(chunk) {
            return true;
        }
        chunk.clear();
        self.is_flush_due = has_waiting_frames;
        has_waiting_frames
    }

    /// Admits the frames that wait for later ones, if none is coming.
    pub fn flush_if_due(&mut self, each: impl FnMut(&Admitted<'_>)) {
        if std::mem::take(&mut self.is_flush_due) {
            self.intake.flush(each);
        }
    }

    fn read_frames(&mut self, chunk: &mut Chunk) -> bool {
        while self.reading.is_wanted.load(Relaxed) {
            let Some(current) = &mut self.current else {
                let Some(listed) = self.coming.next() else { break };
                self.current = self.open(listed).map_err(|reason| self.fail(listed, &reason)).ok();
                continue;
            };
            let outcome = match self.filter_error.take() {
                Some(reason) => Err(reason),
                None => current.file.read(chunk).map_err(|error| error.to_string()),
            };
            if outcome == Ok(true) {
                self.intake.skip_numbers(chunk.numbers_skipped());
                return true;
            }
            self.close(outcome.err());
        }
        false
    }

    #[inline(always)]
    pub fn admit(&mut self, frame: Frame<'_>, each: impl FnMut(&Admitted<'_>)) {
        match self.filter.as_mut().map(|filter| filter.matches(&frame)) {
            None | Some(Ok(true)) => self.intake.admit(frame, each),
            Some(Ok(false)) => self.intake.skip(frame, each),
            Some(Err(error)) => self.filter_error = Some(error.to_string()),
        }
    }

    pub fn position(&self) -> Order {
        self.intake.position()
    }

    /// Whether more may be long in coming, so that no batch should wait for it.
    pub fn may_stall(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.listed.size.is_none())
    }

    /// Call it once the workers have finished, with what they left.
    pub fn finish(mut self, mut run_stats: RunStats) {
        run_stats.counters += &self.intake.finish();
        (self.tell)(Report::End(Box::new(run_stats)));
    }

    fn open(&mut self, listed: &'a Listed) -> Result<Current<'a>, String> {
        let (reader, copy) = match self.given.take() {
            Some(reader) => (reader, None),
            None => self.reader_of(listed)?,
        };
        let file = CaptureFile::from_reader(reader).map_err(|error| error.to_string())?;
        let packets_before = self.intake.last_number();
        (self.tell)(Report::Opened(Opened { path: listed.path.clone(), packets_before, copy }));
        let file = file.with_max_record(self.reading.max_record);
        Ok(Current { listed, file, links_before: self.links() })
    }

    /// With the file in which a pipe's bytes will be kept.
    fn reader_of(&mut self, listed: &Listed) -> Result<(Box<dyn Read + Send>, Option<File>), String> {
        listed.fault.clone().map_or(Ok(()), Err)?;
        let file = match is_standard_input(&listed.path) {
            true => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            false => File::open(&listed.path),
        };
        let file = file.map_err(|error| FileError::Open(error).to_string())?;
        self.pipe = listed.size.is_none().then(|| file.try_clone().ok()).flatten();
        let (mut reader, mut copy): (Box<dyn Read + Send>, _) = (Box::new(file), None);
        if listed.size.is_none() && self.reading.keeps_pipes {
            let blame = |error| copy_error(&error).to_string();
            let file = tempfile::tempfile().map_err(blame)?;
            copy = Some(file.try_clone().map_err(blame)?);
            reader = Box::new(Copying { reader, copy: file });
        }
        Ok((Box::new(self.reading.progress.counting(reader)), copy))
    }

    fn links(&self) -> [u64; 2] {
        let [all, unknown] =
            [Counter::Frames, Counter::UnknownLink].map(|counter| self.intake.counters()[counter]);
        [all - unknown, unknown]
    }

    fn close(&mut self, error: Option<String>) {
        self.pipe = None;
        let Some(Current { listed, file, links_before }) = self.current.take() else { return };
        if let Some(offset) = file.cut_off_at() {
            (self.tell)(Report::Warning(format!(
                "{}: it is cut off in the record at byte {offset}; all before that was scanned",
                listed.path.display()
            )));
        }
        let [known, unknown] = self.links();
        if let Some(reason) = error {
            self.fail(listed, &reason);
        } else if known == links_before[0] && unknown > links_before[1] {
            self.fail(listed, "nidsd lacks its link type; capture as Ethernet, Linux cooked or raw IP");
        }
    }

    fn fail(&self, listed: &Listed, reason: &str) {
        (self.tell)(Report::Error(format!("{}: {reason}", listed.path.display())));
    }
}

/// Keeps a copy of what is read.
struct Copying {
    reader: Box<dyn Read + Send>,
    copy: File,
}

impl Read for Copying {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.copy.write_all(&buffer[..count]).map_err(|error| copy_error(&error))?;
        Ok(count)
    }
}

fn copy_error(error: &io::Error) -> io::Error {
    io::Error::other(format!("--alert-pcap can't keep a copy in {}: {error}", std::env::temp_dir().display()))
}
