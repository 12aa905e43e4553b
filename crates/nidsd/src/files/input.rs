//! Files on their way through the filter and the intake.

use std::fs::File;
use std::io::{self, Read, Write};
use std::slice;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nids::{Counter, Frame, Settings};
use nidsd_capture::Filter;
use nidsd_capture::file::{CaptureFile, Chunk, FileError};
use nidsd_engine::{Admitted, Intake, Order};

use super::listing::is_standard_input;
use super::report::{Opened, Tell};
use super::{Listed, Progress, Report};
use crate::config::Scan;
use crate::harvest::Harvest;

/// How every input of a run is read.
pub(super) struct Reading<'a> {
    pub scan: &'a Scan,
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
            tell,
        }
    }

    /// Takes the first file's bytes from `reader`, which sees to the progress bar.
    pub fn opened_as(self, reader: impl Read + Send + 'static) -> Self {
        Self { given: Some(Box::new(reader)), ..self }
    }

    /// Refills `chunk`. False at the end of the last file.
    pub fn read(&mut self, chunk: &mut Chunk) -> bool {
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
            Some(Ok(false)) => self.intake.skip(frame),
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
    pub fn finish(mut self, mut harvest: Harvest) {
        harvest.counters += &self.intake.finish();
        (self.tell)(Report::End(Box::new(harvest)));
    }

    fn open(&mut self, listed: &'a Listed) -> Result<Current<'a>, String> {
        let (reader, copy) = match self.given.take() {
            Some(reader) => (reader, None),
            None => self.reader_of(listed)?,
        };
        let file = CaptureFile::from_reader(reader).map_err(|error| error.to_string())?;
        let packets_before = self.intake.last_number();
        (self.tell)(Report::Opened(Opened { path: listed.path.clone(), packets_before, copy }));
        let file = file.with_max_record(self.reading.scan.max_record);
        Ok(Current { listed, file, links_before: self.links() })
    }

    /// With the file in which a pipe's bytes will be kept.
    fn reader_of(&self, listed: &Listed) -> Result<(Box<dyn Read + Send>, Option<File>), String> {
        listed.fault.clone().map_or(Ok(()), Err)?;
        let mut reader: Box<dyn Read + Send> = match is_standard_input(&listed.path) {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(&listed.path).map_err(|error| FileError::Open(error).to_string())?),
        };
        let mut copy = None;
        if listed.size.is_none() && self.reading.scan.alert_pcap.is_some() {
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
