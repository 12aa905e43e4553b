//! Several workers on one input. The reading thread deals packets to their flows' owners.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use nidsd_capture::file::Chunk;
use nidsd_engine::{Order, Worker};

use super::report::{Tell, finish_worker, tell_findings};
use super::share::{self, Share};
use super::{Input, Report, spawn_worker};
use crate::failure::Failure;
use crate::run_stats::RunStats;

/// How far the reader may be ahead of a worker. Shares are uneven over short spans, and this evens them.
const QUEUED_CHUNKS: usize = 64;

struct Task {
    chunk: Arc<Chunk>,
    share: Share,
    position: Order,
    may_stall: bool,
}

pub(super) fn inspect(workers: &mut [Worker], mut input: Input<'_>) -> Result<(), Failure> {
    let tell = input.tell;
    tell(Report::Begin { workers: workers.len() });
    thread::scope(|scope| {
        let (mut queues, mut threads) = (Vec::new(), Vec::new());
        for (index, worker) in workers.iter_mut().enumerate() {
            let (queue, tasks) = channel::bounded(QUEUED_CHUNKS);
            threads.push(spawn_worker(scope, index, move || work(index, worker, &tasks, tell))?);
            queues.push(queue);
        }
        deal(&mut input, queues);
        let mut total = RunStats::default();
        threads.into_iter().for_each(|thread| total.add(thread.join().expect("workers don't panic")));
        input.finish(total);
        Ok(())
    })
}

fn deal(input: &mut Input<'_>, queues: Vec<Sender<Task>>) {
    // Oldest first. Each is used again once no worker holds it.
    let mut dealt = VecDeque::<Arc<Chunk>>::new();
    loop {
        let spare = dealt.pop_front_if(|oldest| Arc::strong_count(oldest) == 1);
        let mut chunk = spare.and_then(Arc::into_inner).unwrap_or_default();
        if !input.read(&mut chunk) {
            return;
        }
        let chunk = Arc::new(chunk);
        let room = (2 * chunk.len()).div_ceil(queues.len());
        let mut shares: Vec<_> = queues.iter().map(|_| Share::with_capacity(room)).collect();
        share::deal(input, &chunk, queues.len(), |owner, packet, number| shares[owner].add(packet, number));
        let (position, may_stall) = (input.position(), input.may_stall());
        for (queue, share) in queues.iter().zip(shares) {
            let task = Task { chunk: chunk.clone(), share, position, may_stall };
            assert!(queue.send(task).is_ok(), "workers outlive their queues");
        }
        dealt.push_back(chunk);
    }
}

fn work(index: usize, worker: &mut Worker, tasks: &Receiver<Task>, tell: Tell<'_>) -> RunStats {
    for Task { chunk, mut share, position, may_stall } in tasks {
        share.prefetch(&chunk);
        share.inspect(worker, &chunk, position);
        tell_findings(tell, index, worker, position, may_stall);
    }
    finish_worker(tell, index, worker)
}
