//! Many small files: each worker reads and inspects whole ones, and their messages are passed on in order.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use nidsd_capture::file::Chunk;
use nidsd_engine::{Finding, Worker};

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

/// Keeps the findings that wait for their turn within a budget.
struct Backlog {
    budget: usize,
    /// Their bytes, and the number of the file whose turn it is.
    state: Mutex<(usize, usize)>,
    changed: Condvar,
}

impl Backlog {
    /// Waits for room. The file whose turn it is may always have one message on its way, or none could leave.
    fn add(&self, bytes: usize, file: usize, is_idle: impl Fn() -> bool) {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let must_wait =
            |&mut (held, turn): &mut (usize, usize)| held > self.budget && !(turn == file && is_idle());
        self.changed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner).0 += bytes;
    }

    fn remove(&self, bytes: usize, turn: usize) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.0 > self.budget {
            self.changed.notify_all();
        }
        *state = (state.0 - bytes, turn);
    }
}

/// A file's number, its pieces, and where its messages go, each with its size.
type Task<'a> = (usize, &'a [Listed], Sender<(Message, usize)>);

pub(super) fn scan(
    workers: &mut [Worker],
    files: &[&[Listed]],
    options: &ReadOptions<'_>,
    outbox: Outbox<'_>,
) -> Result<(), SensorError> {
    let at_once = workers.len();
    let backlog = &Backlog {
        budget: options.settings.findings_budget(),
        state: Mutex::default(),
        changed: Condvar::new(),
    };
    thread::scope(|scope| {
        let (queue, queued) = channel::unbounded();
        for (index, worker) in workers.iter_mut().take(files.len()).enumerate() {
            let queued = queued.clone();
            spawn(scope, format!("worker-{index}"), move || {
                work(worker, &queued, options, at_once, backlog)
            })?;
        }
        drop(queued);
        // Files are taken in order, so the one whose turn it is always has a worker.
        let mut inboxes = files.iter().enumerate().map(|(number, &file)| {
            let (sender, inbox) = channel::bounded(HELD_MESSAGES);
            assert!(queue.send((number, file, sender)).is_ok(), "workers outlive their queue");
            (number, inbox)
        });
        let mut waiting: VecDeque<_> = inboxes.by_ref().take(FILES_AHEAD * at_once).collect();
        while let Some((number, inbox)) = waiting.pop_front() {
            backlog.remove(0, number);
            for (message, bytes) in inbox {
                outbox.send(message);
                backlog.remove(bytes, number);
            }
            waiting.extend(inboxes.next());
        }
        Ok(())
    })
}

fn work(
    worker: &mut Worker,
    queued: &Receiver<Task<'_>>,
    options: &ReadOptions<'_>,
    at_once: usize,
    backlog: &Backlog,
) {
    let mut chunk = Chunk::default();
    for (number, file, sender) in queued {
        let send = |message| match message {
            // A lone worker's last watermark releases all that the others would have.
            Message::Findings(found) if found.findings.is_empty() && !found.must_flush => {}
            Message::Findings(mut found) => {
                found.findings.shrink_to_fit();
                let bytes = found.findings.iter().map(Finding::memory).sum();
                backlog.add(bytes, number, || sender.is_empty());
                drop(sender.send((Message::Findings(found), bytes)));
            }
            message => drop(sender.send((message, 0))),
        };
        direct::scan(worker, &mut chunk, Input::new(file, options, at_once, Outbox(&send)));
    }
}
