//! Many small files: each worker reads and inspects whole ones, and their reports are passed on in order.

use std::collections::VecDeque;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use super::report::Tell;
use super::{Input, Listed, Reading, Report, solo, spawn_worker};
use crate::failure::Failure;

/// How many files each worker may be ahead of the output, to get past one that is slower than the rest.
const FILES_AHEAD: usize = 16;
/// A file's reports that may wait for their turn. With more, its worker waits too.
const HELD_REPORTS: usize = 256;

pub(super) fn inspect(
    workers: &mut [Worker],
    files: &[&[Listed]],
    reading: &Reading<'_>,
    tell: Tell<'_>,
) -> Result<(), Failure> {
    let at_once = workers.len();
    thread::scope(|scope| {
        let (queue, queued) = channel::unbounded();
        for (index, worker) in workers.iter_mut().take(files.len()).enumerate() {
            let queued = queued.clone();
            spawn_worker(scope, index, move || work(worker, &queued, reading, at_once))?;
        }
        drop(queued);
        // Files are taken in order, so the one whose turn it is always has a worker.
        let mut inboxes = files.iter().map(|&file| {
            let (outbox, inbox) = channel::bounded(HELD_REPORTS);
            assert!(queue.send((file, outbox)).is_ok(), "workers outlive their queue");
            inbox
        });
        let mut waiting: VecDeque<_> = inboxes.by_ref().take(FILES_AHEAD * at_once).collect();
        while let Some(inbox) = waiting.pop_front() {
            inbox.into_iter().for_each(tell);
            waiting.extend(inboxes.next());
        }
        Ok(())
    })
}

fn work(
    worker: &mut Worker,
    queued: &Receiver<(&[Listed], Sender<Report>)>,
    reading: &Reading<'_>,
    at_once: usize,
) {
    let mut chunk = Chunk::default();
    for (file, outbox) in queued {
        let tell = |report| match report {
            // A lone worker's last watermark releases all that the others would have.
            Report::Findings(found) if found.findings.is_empty() && !found.may_stall => {}
            report => drop(outbox.send(report)),
        };
        solo::inspect(worker, &mut chunk, Input::new(file, reading, at_once, &tell));
    }
}
