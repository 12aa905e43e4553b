//! Several workers on one input. One thread reads it, and dispatches each packet to its flow's owner.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use super::input::Input;
use super::message::Message;
use super::shard::{self, Shard};
use crate::error::SensorError;
use crate::setup::{join, spawn};
use crate::stats::RunStats;
use crate::worker::{Source, Turn, WorkerLoop};

/// How far the reader may be ahead of a worker. Shards are uneven over short spans, and this evens them.
const QUEUED_CHUNKS: usize = 64;
/// What those take, with their packets' details.
pub(super) const QUEUED_BYTES: usize = QUEUED_CHUNKS * (256 << 10);

struct Task {
    chunk: Arc<Chunk>,
    shard: Shard,
    turn: Turn,
}

/// Feeds a worker what the reading thread sends it.
struct QueueSource(Receiver<Task>);

impl Source for QueueSource {
    fn feed(&mut self, worker: &mut Worker) -> Option<Turn> {
        let Task { chunk, mut shard, turn } = self.0.recv().ok()?;
        shard.prefetch(&chunk);
        shard.inspect(worker, &chunk, turn.position);
        Some(turn)
    }
}

pub(super) fn scan(workers: &mut [Worker], mut input: Input<'_>) -> Result<(), SensorError> {
    let outbox = input.outbox;
    outbox.send(Message::Begin { workers: workers.len() });
    thread::scope(|scope| {
        let (mut queues, mut threads) = (Vec::new(), Vec::new());
        for (index, worker) in workers.iter_mut().enumerate() {
            let (queue, tasks) = channel::bounded(QUEUED_CHUNKS);
            let work = move || WorkerLoop::new(index, worker, &outbox).run(&mut QueueSource(tasks));
            threads.push(spawn(scope, format!("worker-{index}"), work)?);
            queues.push(queue);
        }
        dispatch(&mut input, queues);
        let mut total = RunStats::default();
        threads.into_iter().for_each(|thread| total.add(join(thread)));
        input.finish(total);
        Ok(())
    })
}

fn dispatch(input: &mut Input<'_>, queues: Vec<Sender<Task>>) {
    // Oldest first. Each is used again once no worker holds it.
    let mut sent = VecDeque::<Arc<Chunk>>::new();
    loop {
        let spare = sent.pop_front_if(|oldest| Arc::strong_count(oldest) == 1);
        let mut chunk = spare.and_then(Arc::into_inner).unwrap_or_default();
        if !input.read(&mut chunk) {
            return;
        }
        let chunk = Arc::new(chunk);
        let room = (2 * chunk.len()).div_ceil(queues.len());
        let mut shards: Vec<_> = queues.iter().map(|_| Shard::with_capacity(room)).collect();
        shard::split(input, &chunk, queues.len(), |owner, packet, number| shards[owner].add(packet, number));
        for (queue, shard) in queues.iter().zip(shards) {
            let task = Task { chunk: chunk.clone(), shard, turn: input.turn() };
            assert!(queue.send(task).is_ok(), "workers outlive their queues");
        }
        sent.push_back(chunk);
    }
}
