//! A few workers on one plain file. Each reads all of it, and inspects the flows that it owns.
//!
//! A second copy out of the page cache costs less than fetching packets from another core's cache.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::{slice, thread};

use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_engine::Worker;

use super::pace::{Pace, Pacer};
use super::report::{Tell, finish_worker, tell_findings};
use super::share::{self, Share};
use super::{Input, Listed, Reading, Report, spawn_worker};
use crate::failure::Failure;
use crate::run_stats::RunStats;

/// With more, reading would be most of each one's work.
pub(super) const MOST_WORKERS: usize = 4;

/// Reads a file up to where it ends when the first clone gets there. So clones read the same bytes, even if it
/// grows or is replaced.
#[derive(Clone)]
pub(super) struct Snapshot {
    file: Arc<File>,
    offset: u64,
    /// How far it is known to reach.
    size: u64,
    final_size: Arc<Mutex<Option<u64>>>,
}

impl Snapshot {
    /// `None` unless it is a capture in an uncompressed regular file.
    pub fn of(listed: &Listed) -> Option<Self> {
        let file = listed.size.and_then(|_| File::open(&listed.path).ok())?;
        let snapshot = Self {
            size: file.metadata().ok()?.len(),
            file: Arc::new(file),
            offset: 0,
            final_size: Arc::default(),
        };
        CaptureFile::from_reader(snapshot.clone()).is_ok_and(|file| !file.is_compressed()).then_some(snapshot)
    }
}

impl Read for Snapshot {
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

pub(super) fn inspect(
    workers: &mut [Worker],
    listed: &Listed,
    snapshot: &Snapshot,
    reading: &Reading<'_>,
    tell: Tell<'_>,
) -> Result<(), Failure> {
    let count = workers.len();
    tell(Report::Begin { workers: count });
    let (pace, told) = (Pace::new(count), Mutex::new(HashSet::new()));
    let is_news = |text: &str| told.lock().unwrap_or_else(PoisonError::into_inner).insert(text.to_owned());
    let tell_once = |report| match &report {
        Report::Warning(text) | Report::Error(text) if !is_news(text) => {}
        _ => tell(report),
    };
    let tell_as_follower = |report| match report {
        Report::Opened(_) => {}
        report => tell_once(report),
    };
    let input = |tell| Input::new(slice::from_ref(listed), reading, count, tell);
    let (leader, followers) = workers.split_first_mut().expect("there are several");
    thread::scope(|scope| {
        let (mut pacers, mut threads) =
            (Vec::from_iter((0..count).map(|index| pace.pacer(index))), Vec::new());
        for ((index, worker), pacer) in (1..).zip(followers).zip(pacers.split_off(1)) {
            let mut input = input(&tell_as_follower).opened_as(snapshot.clone());
            threads.push(spawn_worker(scope, index, move || work(index, worker, &mut input, count, pacer))?);
        }
        // Every worker admits every frame, so only the leader's intake counts.
        let mut input = input(&tell_once).opened_as(reading.progress.counting(snapshot.clone()));
        let mut total = work(0, leader, &mut input, count, pacers.remove(0));
        threads.into_iter().for_each(|thread| total.add(thread.join().expect("workers don't panic")));
        input.finish(total);
        Ok(())
    })
}

fn work(
    index: usize,
    worker: &mut Worker,
    input: &mut Input<'_>,
    workers: usize,
    mut pacer: Pacer<'_>,
) -> RunStats {
    let (mut chunk, mut share) = (Chunk::default(), Share::with_capacity(0));
    while input.read(&mut chunk) {
        share::deal(
            input,
            &chunk,
            workers,
            #[inline(always)]
            |owner, packet, number| {
                if owner == index {
                    share.add(packet, number);
                }
            },
        );
        share.inspect(worker, &chunk, input.position());
        pacer.step(tell_findings(input.tell, index, worker, input.position(), false));
    }
    finish_worker(input.tell, index, worker)
}
