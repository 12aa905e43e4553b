//! Writes a scan's lines from a thread of its own and loses none, so that a stalled reader holds up no other output.
//!
//! Lines wait in memory, and then in a temporary file. Only when that is full too does the scan wait.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Instant;
use std::{io, thread};

use crossbeam::channel::{self, Receiver, Sender};

use super::destination::{Connection, count_lines};
use super::spool::RETRY_AFTER;
use crate::error::SensorError;
use crate::observer::{Notice, Observer};

/// How many bytes may wait in each place.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub memory: u64,
    pub disk: u64,
}

pub(crate) const RELAY_ROOM: Room = Room { memory: 8 << 20, disk: 4 << 30 };

enum Chunk {
    InMemory(Vec<u8>),
    OnDisk { file: Arc<File>, offset: u64, length: usize },
}

/// What became of one chunk.
struct Receipt {
    /// The bytes that no longer wait.
    freed: Room,
    lines_written: u64,
    outcome: Result<(), SensorError>,
}

pub(super) struct Relay {
    /// `None` once the last lines are on their way.
    queue: Option<Sender<Chunk>>,
    receipts: Receiver<Receipt>,
    room: Room,
    waiting: Room,
    /// The temporary file, with its length. It is let go whenever the reader has caught up.
    overflow: Option<(Arc<File>, u64)>,
    pub offered: u64,
    pub written: u64,
}

impl Relay {
    pub fn start(connection: Connection, room: Room, observer: Arc<dyn Observer>) -> Self {
        let ((queue, chunks), (replies, receipts)) = (channel::unbounded(), channel::unbounded());
        thread::spawn(move || write_chunks(connection, &chunks, &replies, &*observer));
        let waiting = Room { memory: 0, disk: 0 };
        Self { queue: Some(queue), receipts, room, waiting, overflow: None, offered: 0, written: 0 }
    }

    pub fn add(&mut self, lines: &[u8]) -> Result<(), SensorError> {
        self.offered += count_lines(lines);
        while let Ok(receipt) = self.receipts.try_recv() {
            self.note(receipt)?;
        }
        let chunk = loop {
            if self.waiting.memory < self.room.memory {
                self.waiting.memory += lines.len() as u64;
                break Chunk::InMemory(lines.to_vec());
            }
            if let Some(chunk) = self.set_aside(lines) {
                break chunk;
            }
            let receipt = self.receipts.recv().map_err(SensorError::io)?;
            self.note(receipt)?;
        };
        // If the writer has failed, its last receipt says why.
        self.queue.iter().zip([chunk]).for_each(|(queue, chunk)| drop(queue.send(chunk)));
        Ok(())
    }

    /// The reader sees the end once it has taken what is waiting.
    pub fn end(&mut self) {
        self.queue = None;
    }

    /// Returns once all has been written, after [`Self::end`].
    pub fn wait(&mut self) -> Result<(), SensorError> {
        while let Ok(receipt) = self.receipts.recv() {
            self.note(receipt)?;
        }
        Ok(())
    }

    /// `None` if there is no room on the disk.
    fn set_aside(&mut self, lines: &[u8]) -> Option<Chunk> {
        let (file, end) = match &mut self.overflow {
            Some(overflow) => overflow,
            none => none.insert((Arc::new(tempfile::tempfile().ok()?), 0)),
        };
        let (offset, length) = (*end, lines.len());
        (offset < self.room.disk).then(|| file.write_all_at(lines, offset))?.ok()?;
        *end += length as u64;
        self.waiting.disk += length as u64;
        Some(Chunk::OnDisk { file: file.clone(), offset, length })
    }

    fn note(&mut self, Receipt { freed, lines_written, outcome }: Receipt) -> Result<(), SensorError> {
        self.waiting.memory -= freed.memory;
        self.waiting.disk -= freed.disk;
        if self.waiting.disk == 0 {
            self.overflow = None;
        }
        self.written += lines_written;
        outcome
    }
}

fn write_chunks(
    mut connection: Connection,
    chunks: &Receiver<Chunk>,
    receipts: &Sender<Receipt>,
    observer: &dyn Observer,
) {
    // The empty chunk opens a named pipe, whose reader must see an end even if there are no events.
    // It also finds out early whether a broker is there.
    for chunk in std::iter::once(Chunk::InMemory(Vec::new())).chain(chunks) {
        let (freed, read, lines) = match chunk {
            Chunk::InMemory(lines) => (Room { memory: lines.len() as u64, disk: 0 }, Ok(()), lines),
            Chunk::OnDisk { file, offset, length } => {
                let mut lines = vec![0; length];
                (Room { memory: 0, disk: length as u64 }, file.read_exact_at(&mut lines, offset), lines)
            }
        };
        let mut rest = &lines[..];
        let outcome = read
            .and_then(|()| deliver(&mut connection, &mut rest, observer))
            .map_err(|error| connection.blame(&error));
        let (lines_written, has_failed) = (count_lines(&lines[..lines.len() - rest.len()]), outcome.is_err());
        if receipts.send(Receipt { freed, lines_written, outcome }).is_err() || has_failed {
            return;
        }
    }
}

/// Writes all of `lines`. A broker that is away is waited for.
fn deliver(connection: &mut Connection, lines: &mut &[u8], observer: &dyn Observer) -> io::Result<()> {
    if connection.broker().is_none() {
        return connection.write_all(lines);
    }
    let (mut last_progress, mut has_warned) = (Instant::now(), false);
    loop {
        let before = lines.len();
        let outcome = connection.write(lines);
        if lines.len() < before {
            last_progress = Instant::now();
        }
        let error = match outcome {
            Ok(()) if lines.is_empty() => break,
            Ok(()) => continue,
            Err(error) => error,
        };
        let patience = connection.broker().and_then(|broker| broker.patience(&error));
        let Some(patience) = patience.filter(|&it| last_progress.elapsed() < it) else { return Err(error) };
        if !std::mem::replace(&mut has_warned, true) {
            let (reason, seconds) = (connection.blame(&error), patience.as_secs());
            observer.notice(Notice::Warning(format!("{reason}; trying again for up to {seconds} s")));
        }
        thread::sleep(RETRY_AFTER);
    }
    if has_warned {
        observer.notice(Notice::Info(format!("the output works again: {}", connection.destination)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use nidsd_output::Format;

    use super::*;
    use crate::output::{Destination, OutputSettings};

    #[test]
    fn lines_keep_their_order_through_memory_the_disk_and_waiting() {
        let lines = Vec::from_iter((0..3000).map(|number| format!("{number:999}\n")));
        // With room on the disk for all, the reader need not start before the end.
        for (disk, reader_starts_at) in [(1 << 30, lines.len()), (100_000, 110)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("socket");
            let listener = UnixListener::bind(&path).unwrap();
            let connection = Connection::new(&OutputSettings::new(Destination::Stream(path), Format::Eve));
            let mut relay = Relay::start(connection, Room { memory: 10_000, disk }, Arc::new(drop));
            let (early, late) = lines.split_at(reader_starts_at);
            early.iter().for_each(|line| relay.add(line.as_bytes()).unwrap());
            let reader = thread::spawn(move || std::io::read_to_string(listener.accept().unwrap().0));
            late.iter().for_each(|line| relay.add(line.as_bytes()).unwrap());
            relay.end();
            relay.wait().unwrap();
            assert!(reader.join().unwrap().unwrap() == lines.concat());
            assert!(relay.written == 3000 && relay.overflow.is_none());
        }
    }
}
