//! Reads the files of one input, and passes their frames through the filter and the intake.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nidsd_capture::Filter;
use nidsd_capture::file::{CaptureFile, Chunk, FileError};
use nidsd_engine::{Admitted, Intake, Settings, Worker};
use nidsd_types::{Counter, Frame};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::listing::{Listed, is_standard_input};
use super::message::{Message, Opened, Outbox};
use crate::observer::{Notice, Observer};
use crate::stats::RunStats;
use crate::worker::Turn;

/// Frames that wait for later ones go on once a pipe has been silent for this long.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// How every input of a run is read.
pub(super) struct ReadOptions<'a> {
    pub max_record: u32,
    /// Pipes are copied to a file as they are read, to be read again.
    pub keeps_pipes: bool,
    pub settings: &'a Settings,
    pub filter: Option<Filter>,
    pub observer: &'a Arc<dyn Observer>,
    /// Set to end the scan early, as once an output has failed.
    pub is_stopping: &'a Arc<AtomicBool>,
}

impl ReadOptions<'_> {
    /// Tells the observer of every byte that comes from `reader`.
    pub fn counting<R: Read + Send>(&self, reader: R) -> impl Read + Send + use<R> {
        Counting { reader, observer: self.observer.clone() }
    }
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
    options: &'a ReadOptions<'a>,
    intake: Intake,
    filter: Option<Filter>,
    filter_error: Option<String>,
    /// The current file, if it is a pipe.
    pipe: Option<File>,
    is_flush_due: bool,
    pub outbox: Outbox<'a>,
}

impl<'a> Input<'a> {
    /// `at_once` inputs share the memory.
    pub fn new(
        files: &'a [Listed],
        options: &'a ReadOptions<'a>,
        at_once: usize,
        outbox: Outbox<'a>,
    ) -> Self {
        Self {
            coming: files.iter(),
            current: None,
            given: None,
            options,
            intake: Intake::new(&options.settings.share(at_once)),
            filter: options.filter.clone(),
            filter_error: None,
            pipe: None,
            is_flush_due: false,
            outbox,
        }
    }

    /// Takes the first file's bytes from `reader`, which tells the observer of them itself.
    pub fn opened_as(self, reader: impl Read + Send + 'static) -> Self {
        Self { given: Some(Box::new(reader)), ..self }
    }

    /// Refills `chunk`, perhaps with nothing. False at the end of the last file. Once its frames are admitted,
    /// call [`Self::flush_if_due`].
    pub fn read(&mut self, chunk: &mut Chunk) -> bool {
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
        while !self.options.is_stopping.load(Relaxed) {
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

    /// As [`Self::admit`], for a worker that is inline.
    pub fn admit_inline(&mut self, frame: Frame<'_>, worker: &mut Worker) {
        match self.filter.as_mut().map(|filter| filter.matches(&frame)) {
            None | Some(Ok(true)) => worker.inspect_inline(&mut self.intake, frame),
            Some(Ok(false)) => worker.skip_inline(&mut self.intake, frame),
            Some(Err(error)) => self.filter_error = Some(error.to_string()),
        }
    }

    /// How the input stands once a chunk's frames are admitted. A pipe may stall, so nothing waits for more of it.
    pub fn turn(&self) -> Turn {
        let is_pipe = self.current.as_ref().is_some_and(|current| current.listed.size.is_none());
        Turn { position: self.intake.position(), must_flush: is_pipe, backlog: None }
    }

    /// Call it once the workers have finished, with what they left.
    pub fn finish(mut self, mut run_stats: RunStats) {
        run_stats.counters += &self.intake.finish();
        run_stats.undecoded = self.intake.take_undecoded();
        self.outbox.send(Message::End(Box::new(run_stats)));
    }

    fn open(&mut self, listed: &'a Listed) -> Result<Current<'a>, String> {
        let (reader, copy) = match self.given.take() {
            Some(reader) => (reader, None),
            None => self.reader_of(listed)?,
        };
        let file = CaptureFile::from_reader(reader).map_err(|error| error.to_string())?;
        let packets_before = self.intake.last_number();
        let (path, name) = (listed.path.clone(), listed.path.to_string_lossy().into_owned());
        self.outbox.send(Message::Opened(Opened { path, name, packets_before, copy }));
        let file = file.with_max_record(self.options.max_record);
        Ok(Current { listed, file, links_before: self.links() })
    }

    /// With the file in which a pipe's bytes will be kept.
    fn reader_of(&mut self, listed: &Listed) -> Result<(Box<dyn Read + Send>, Option<File>), String> {
        listed.fault.clone().map_or(Ok(()), Err)?;
        if listed.store.is_some() {
            let reader = listed.open_at(0).map_err(|error| FileError::Open(error).to_string())?;
            return Ok((Box::new(self.options.counting(reader)), None));
        }
        let file = match is_standard_input(&listed.path) {
            true => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            false => File::open(&listed.path),
        };
        let file = file.map_err(|error| FileError::Open(error).to_string())?;
        self.pipe = listed.size.is_none().then(|| file.try_clone().ok()).flatten();
        let mut reader: Box<dyn Read + Send> = match listed.size {
            Some(_) => Box::new(file),
            None => Box::new(Pipe { file, is_stopping: self.options.is_stopping.clone() }),
        };
        let mut copy = None;
        if listed.size.is_none() && self.options.keeps_pipes {
            let blame = |error| copy_error(&error).to_string();
            let file = tempfile::tempfile().map_err(blame)?;
            copy = Some(file.try_clone().map_err(blame)?);
            reader = Box::new(Copying { reader, copy: file });
        }
        Ok((Box::new(self.options.counting(reader)), copy))
    }

    fn links(&self) -> [u64; 2] {
        let [all, unknown] =
            [Counter::Frames, Counter::UnknownLink].map(|counter| self.intake.counters()[counter]);
        [all - unknown, unknown]
    }

    fn close(&mut self, error: Option<String>) {
        self.pipe = None;
        let Some(Current { listed, file, links_before }) = self.current.take() else { return };
        if let Some(offset) = file.cut_off_at().filter(|_| !self.options.is_stopping.load(Relaxed)) {
            self.outbox.send(Message::Notice(Notice::Warning(format!(
                "{}: it is cut off in the record at byte {offset}; all before that was scanned",
                listed.path.display()
            ))));
        }
        let [known, unknown] = self.links();
        if let Some(reason) = error {
            self.fail(listed, &reason);
        } else if known == links_before[0] && unknown > links_before[1] {
            self.fail(listed, "nidsd lacks its link type; capture as Ethernet, Linux cooked or raw IP");
        }
    }

    fn fail(&self, listed: &Listed, reason: &str) {
        // A pipe that is given up looks like a broken file.
        if self.options.is_stopping.load(Relaxed) {
            return;
        }
        self.outbox.send(Message::Notice(Notice::Error(format!("{}: {reason}", listed.path.display()))));
    }
}

/// Waits for [`PATIENCE`] at most. A signal counts as silence.
fn is_silent(pipe: &File) -> bool {
    matches!(
        poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&PATIENCE)),
        Ok(0) | Err(rustix::io::Errno::INTR)
    )
}

/// A pipe that ends when the scan is stopped, even if its writer stays silent.
struct Pipe {
    file: File,
    is_stopping: Arc<AtomicBool>,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while is_silent(&self.file) {
            if self.is_stopping.load(Relaxed) {
                return Ok(0);
            }
        }
        self.file.read(buffer)
    }
}

struct Counting<R> {
    reader: R,
    observer: Arc<dyn Observer>,
}

impl<R: Read> Read for Counting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.observer.bytes_read(count as u64))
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
