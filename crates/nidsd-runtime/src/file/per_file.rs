//! Many small files: each worker reads and inspects whole ones, and their messages are passed on in order.

use std::collections::VecDeque;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use super::direct;
use super::input::{Input, ReadOptions};
use super::listing::Listed;
use super::message::{Message, Outbox};
use crate::error::SensorError;
use crate::setup::spawn;

/// How many files each worker may be ahead of the output, to get past one that is slower than the rest.
const FILES_AHEAD: usize = 16;
/// A file's messages that may wait for their turn. With more, its worker waits too.
const HELD_MESSAGES: usize = 256;

pub(super) fn scan(
    workers: &mut [Worker],
    files: &[&[Listed]],
    options: &ReadOptions<'_>,
    outbox: Outbox<'_>,
) -> Result<(), SensorError> {
    let at_once = workers.len();
    thread::scope(|scope| {
        let (queue, queued) = channel::unbounded();
        for (index, worker) in workers.iter_mut().take(files.len()).enumerate() {
            let queued = queued.clone();
            spawn(scope, format!("worker-{index}"), move || work(worker, &queued, options, at_once))?;
        }
        drop(queued);
        // Files are taken in order, so the one whose turn it is always has a worker.
        let mut inboxes = files.iter().map(|&file| {
            let (sender, inbox) = channel::bounded(HELD_MESSAGES);
            assert!(queue.send((file, sender)).is_ok(), "workers outlive their queue");
            inbox
        });
        let mut waiting: VecDeque<_> = inboxes.by_ref().take(FILES_AHEAD * at_once).collect();
        while let Some(inbox) = waiting.pop_front() {
            inbox.into_iter().for_each(outbox.0);
            waiting.extend(inboxes.next());
        }
        Ok(())
    })
}

fn work(
    worker: &mut Worker,
    queued: &Receiver<(&[Listed], Sender<Message>)>,
    options: &ReadOptions<'_>,
    at_once: usize,
) {
    let mut chunk = Chunk::default();
    for (file, sender) in queued {
        let send = |message| match message {
            // A lone worker's last watermark releases all that the others would have.
            Message::Findings(found) if found.findings.is_empty() && !found.must_flush => {}
            message => drop(sender.send(message)),
        };
        direct::scan(worker, &mut chunk, Input::new(file, options, at_once, Outbox(&send)));
    }
}
