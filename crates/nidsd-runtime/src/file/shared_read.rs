//! A few workers on one plain file. Each reads all of it, and inspects the flows that it owns.
//!
//! A second copy out of the page cache costs less than fetching packets from another core's cache.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::{slice, thread};

use nidsd_capture::file::CaptureFile;
use nidsd_engine::Worker;

use super::input::{Input, ReadOptions};
use super::listing::Listed;
use super::message::{Message, Outbox};
use super::pace::{Pace, Pacer};
use super::shard::ShardSource;
use crate::error::SensorError;
use crate::observer::Notice;
use crate::setup::{join, spawn};
use crate::worker::WorkerLoop;

/// With more, reading would be most of each one's work.
pub(super) const MOST_WORKERS: usize = 4;

/// Reads a file up to where it ends when the first clone gets there. So clones read the same bytes, even if it
/// grows or is replaced.
#[derive(Clone)]
pub(super) struct SharedFile {
    file: Arc<File>,
    offset: u64,
    /// How far it is known to reach.
    size: u64,
    final_size: Arc<Mutex<Option<u64>>>,
}

impl SharedFile {
    /// `None` unless it is a capture in an uncompressed regular file.
    pub fn of(listed: &Listed) -> Option<Self> {
        let file =
            listed.size.filter(|_| listed.store.is_none()).and_then(|_| File::open(&listed.path).ok())?;
        let shared = Self {
            size: file.metadata().ok()?.len(),
            file: Arc::new(file),
            offset: 0,
            final_size: Arc::default(),
        };
        CaptureFile::from_reader(shared.clone()).is_ok_and(|file| !file.is_compressed()).then_some(shared)
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset == self.size {
            let mut final_size = self.final_size.lock().unwrap_or_else(PoisonError::into_inner);
            self.size =
                final_size.map_or_else(|| self.file.metadata().map(|now| now.len()), Ok)?.max(self.offset);
            if self.offset == self.size {
                *final_size = Some(self.size);
            }
        }
        let wanted = (self.size - self.offset).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

pub(super) fn scan(
    workers: &mut [Worker],
    listed: &Listed,
    shared: &SharedFile,
    options: &ReadOptions<'_>,
    outbox: Outbox<'_>,
) -> Result<(), SensorError> {
    let count = workers.len();
    outbox.send(Message::Begin { workers: count });
    let (pace, told) = (Pace::new(count), Mutex::new(HashSet::new()));
    // Each worker meets the same damage.
    let is_news =
        |notice: &Notice| told.lock().unwrap_or_else(PoisonError::into_inner).insert(notice.clone());
    let send_as_leader = |message| match &message {
        Message::Notice(notice) if !is_news(notice) => {}
        _ => outbox.send(message),
    };
    let send_as_follower = |message| match message {
        Message::Opened(_) => {}
        message => send_as_leader(message),
    };
    let input = |outbox| Input::new(slice::from_ref(listed), options, count, outbox);
    let work = |index, worker: &mut Worker, input: &mut Input<'_>, pacer: Pacer<'_>| {
        let outbox = input.outbox;
        WorkerLoop::new(index, worker, &outbox).run(&mut ShardSource::new(input, index, count, Some(pacer)))
    };
    let (leader, followers) = workers.split_first_mut().expect("there are several");
    thread::scope(|scope| {
        let (mut pacers, mut threads) =
            (Vec::from_iter((0..count).map(|index| pace.pacer(index))), Vec::new());
        for ((index, worker), pacer) in (1..).zip(followers).zip(pacers.split_off(1)) {
            let mut input = input(Outbox(&send_as_follower)).opened_as(shared.clone());
            threads.push(spawn(scope, format!("worker-{index}"), move || {
                work(index, worker, &mut input, pacer)
            })?);
        }
        // Every worker admits every frame, so only the leader's intake counts.
        let mut input = input(Outbox(&send_as_leader)).opened_as(options.counting(shared.clone()));
        let mut total = work(0, leader, &mut input, pacers.remove(0));
        threads.into_iter().for_each(|thread| total.add(join(thread)));
        input.finish(total);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_growing_file_is_read_as_far_as_it_has_grown_when_the_first_reader_ends() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"one").unwrap();
        let first = SharedFile {
            file: Arc::new(file.try_clone().unwrap()),
            offset: 0,
            size: 3,
            final_size: Arc::default(),
        };
        let second = first.clone();
        file.write_all(b" two").unwrap();
        assert_eq!(io::read_to_string(first).unwrap(), "one two");
        file.write_all(b" three").unwrap();
        assert_eq!(io::read_to_string(second).unwrap(), "one two");
    }
}
