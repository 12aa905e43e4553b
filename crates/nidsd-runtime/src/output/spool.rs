//! A bounded queue of lines, and the thread that writes them out, so that a full disk or a stalled reader
//! holds up nothing else.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};
use nidsd_types::{Counter, Counters};

use super::broker::BATCH_BYTES;
use super::destination::{Connection, count_lines};
use crate::error::SensorError;
use crate::observer::{Notice, Observer};
use nidsd_types::counted;

/// Lines wait for the output to recover until there are this many bytes of them. Later ones are dropped.
pub(crate) const QUEUED_BYTES: usize = 32 << 20;
/// How often a failed output is tried again, and a request to reopen it is looked for.
pub(super) const RETRY_AFTER: Duration = Duration::from_millis(200);
/// At exit, the output is given up after this long without progress.
const PATIENCE: Duration = Duration::from_secs(2);

/// How the output is doing, for any thread to see. The counts are of lines.
#[derive(Default)]
pub(crate) struct Health {
    /// The destination's.
    pub name: String,
    /// Whether its lines count as events.
    has_events: bool,
    offered: AtomicU64,
    written: AtomicU64,
    dropped: AtomicU64,
    /// Of those written, the ones that their reader left without and that no other has got yet.
    undelivered: AtomicU64,
    waiting_bytes: AtomicUsize,
    must_reopen: AtomicBool,
    has_lost_reader: AtomicBool,
    /// Why the last write failed, until one succeeds.
    error: Mutex<Option<String>>,
}

impl Health {
    pub fn new(name: String, has_events: bool) -> Self {
        Self { name, has_events, ..Self::default() }
    }

    pub fn count(&self, counters: &mut Counters) {
        if self.has_events {
            counters[Counter::EventsWritten] += self.written.load(Relaxed);
            counters[Counter::EventsDropped] += self.dropped();
        }
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    pub fn reopen(&self) {
        self.must_reopen.store(true, Relaxed);
    }

    pub fn has_lost_reader(&self) -> bool {
        self.has_lost_reader.load(Relaxed)
    }

    pub fn error(&self) -> Option<String> {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set_error(&self, error: Option<String>) {
        *self.error.lock().unwrap_or_else(PoisonError::into_inner) = error;
    }
}

pub(super) struct Spool {
    /// `None` once the last lines are on their way.
    queue: Option<Sender<Vec<u8>>>,
    writer: thread::JoinHandle<()>,
    health: Arc<Health>,
}

impl Spool {
    pub fn start(
        connection: Connection,
        health: Arc<Health>,
        is_alone: bool,
        observer: Arc<dyn Observer>,
    ) -> Self {
        let (queue, chunks) = channel::unbounded();
        let writer = Writer { connection, health: health.clone(), is_alone, observer };
        Self { queue: Some(queue), writer: thread::spawn(move || writer.run(&chunks)), health }
    }

    /// Never waits. It fails only once the reader of a pipe has left.
    pub fn add(&self, lines: &[u8]) -> Result<(), SensorError> {
        let (health, count) = (&self.health, count_lines(lines));
        health.offered.fetch_add(count, Relaxed);
        if health.waiting_bytes.load(Relaxed) >= QUEUED_BYTES {
            health.dropped.fetch_add(count, Relaxed);
            return Ok(());
        }
        health.waiting_bytes.fetch_add(lines.len(), Relaxed);
        self.queue.as_ref().and_then(|queue| queue.send(lines.to_vec()).ok()).ok_or(SensorError::ReaderLeft)
    }

    pub fn end(&mut self) {
        self.queue = None;
    }

    pub fn close(self, counters: &mut Counters) -> Result<(), SensorError> {
        let Self { queue, writer, health } = self;
        drop(queue);
        let (mut written, mut last_progress) = (0, Instant::now());
        while !writer.is_finished() && last_progress.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(5));
            if std::mem::replace(&mut written, health.written.load(Relaxed)) != written {
                last_progress = Instant::now();
            }
        }
        let written = health.written.load(Relaxed) - health.undelivered.load(Relaxed);
        let lost = health.offered.load(Relaxed) - written;
        counters[Counter::EventsWritten] += written;
        counters[Counter::EventsDropped] += lost;
        match lost {
            _ if health.has_lost_reader() => Err(SensorError::ReaderLeft),
            0 => Ok(()),
            _ => {
                let why = health.error().unwrap_or_else(|| format!("{} did not keep up", health.name));
                Err(SensorError::Io(format!("{} not written: {why}", counted(lost, "event"))))
            }
        }
    }
}

struct Writer {
    connection: Connection,
    health: Arc<Health>,
    /// The run ends when its reader leaves. Among several outputs, a named pipe waits for the next.
    is_alone: bool,
    observer: Arc<dyn Observer>,
}

impl Writer {
    fn run(mut self, chunks: &Receiver<Vec<u8>>) {
        while !self.health.has_lost_reader() {
            match chunks.recv_timeout(RETRY_AFTER) {
                Ok(mut chunk) => {
                    // Each write to a broker waits for its answer, so it takes all that has gathered meanwhile.
                    while self.connection.broker().is_some()
                        && chunk.len() < BATCH_BYTES
                        && let Ok(next) = chunks.try_recv()
                    {
                        chunk.extend(next);
                    }
                    self.write(&chunk);
                    self.health.waiting_bytes.fetch_sub(chunk.len(), Relaxed);
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.write(&[]);
                    self.reopen_if_asked();
                    // So that a wrong address or password is reported before the first event.
                    if self.connection.broker().is_some_and(|broker| !broker.is_connected()) {
                        self.write_some(&[]);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return self.write(&[]),
            }
        }
    }

    /// Writes `lines`, after any that an earlier reader left without. It tries until that works.
    fn write(&mut self, mut lines: &[u8]) {
        let mut again = Vec::new();
        loop {
            let undelivered = self.connection.take_undelivered();
            self.health.undelivered.fetch_add(count_lines(&undelivered), Relaxed);
            again.splice(..0, undelivered);
            if self.health.has_lost_reader() || (again.is_empty() && lines.is_empty()) {
                return;
            }
            self.reopen_if_asked();
            if again.is_empty() {
                let written = lines.split_off(..self.write_some(lines)).unwrap_or_default();
                self.health.written.fetch_add(count_lines(written), Relaxed);
            } else {
                let length = self.write_some(&again);
                self.health.undelivered.fetch_sub(count_lines(again.drain(..length).as_slice()), Relaxed);
            }
        }
    }

    /// Returns the length written. After a failure it waits a while.
    fn write_some(&mut self, lines: &[u8]) -> usize {
        let mut rest = lines;
        match self.connection.write(&mut rest).map_err(|error| self.connection.blame(&error)) {
            Ok(()) => self.health.set_error(None),
            Err(SensorError::Io(reason)) => {
                self.health.set_error(Some(reason));
                thread::sleep(RETRY_AFTER);
            }
            Err(_) if !self.is_alone && self.connection.release_named_pipe() => {}
            Err(_) => self.health.has_lost_reader.store(true, Relaxed),
        }
        lines.len() - rest.len()
    }

    fn reopen_if_asked(&mut self) {
        if self.health.must_reopen.swap(false, Relaxed)
            && let Err(error) = self.connection.connect()
        {
            let destination = &self.connection.destination;
            self.observer
                .notice(Notice::Warning(format!("can't reopen {destination}: {error}; it stays as it was")));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::io::{BufRead, BufReader};
    use std::os::unix::net::UnixListener;

    use super::*;
    use crate::output::{Destination, OutputSettings};

    #[test]
    fn a_reader_that_restarts_misses_no_line() {
        const LINES: usize = 2000;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        let settings = OutputSettings::new(Destination::Stream(path), nidsd_output::Format::Eve);
        let spool = Spool::start(Connection::new(&settings), Arc::default(), true, Arc::new(drop));
        (0..LINES).for_each(|number| spool.add(format!("{number:500}\n").as_bytes()).unwrap());

        let mut seen = BTreeSet::new();
        for wanted in [300, 1990, LINES] {
            // Without a buffer, so that it takes nothing that it doesn't note.
            let mut lines = BufReader::with_capacity(1, listener.accept().unwrap().0).lines();
            while seen.len() < wanted {
                seen.insert(lines.next().unwrap().unwrap().trim().parse::<usize>().unwrap());
            }
        }
        let mut counters = Counters::default();
        spool.close(&mut counters).unwrap();
        assert!(seen.into_iter().eq(0..LINES));
        assert_eq!(
            [Counter::EventsWritten, Counter::EventsDropped].map(|counter| counters[counter]),
            [LINES as u64, 0]
        );
    }
}
