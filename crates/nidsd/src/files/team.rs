//! Several workers on one input. The reading thread deals packets to their flows' owners.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use nids::{Frame, LinkType};
use nidsd_capture::file::Chunk;
use nidsd_engine::{Order, Ticket, Worker};
use nidsd_pinner::Pinner;
use nidsd_types::prefetch;

use super::report::{Tell, finish_worker, tell_findings};
use super::{Input, Report, look_ahead, spawn_worker};
use crate::failure::Failure;
use crate::harvest::Harvest;

/// How far the reader may be ahead of a worker. Shares are uneven over short spans, and this evens them.
const QUEUED_CHUNKS: usize = 64;
const HEADER_BYTES: usize = 128;

enum Bytes {
    /// The chunk's frame of this number.
    Frame(usize),
    Rebuilt(Box<[u8]>),
}

struct Task {
    chunk: Arc<Chunk>,
    packets: Vec<(Ticket, Bytes)>,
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
        let mut total = Harvest::default();
        threads.into_iter().for_each(|thread| total.add(thread.join().expect("workers don't panic")));
        input.finish(total);
        Ok(())
    })
}

fn deal(input: &mut Input<'_>, queues: Vec<Sender<Task>>) {
    let pinner = Pinner::new(queues.len());
    // Oldest first. Each is used again once no worker holds it.
    let mut dealt = VecDeque::<Arc<Chunk>>::new();
    loop {
        let spare = dealt.pop_front_if(|oldest| Arc::strong_count(oldest) == 1);
        let mut chunk = spare.and_then(Arc::into_inner).unwrap_or_default();
        if !input.read(&mut chunk) {
            return;
        }
        let chunk = Arc::new(chunk);
        let share = (2 * chunk.len()).div_ceil(queues.len());
        let mut shares: Vec<_> = queues.iter().map(|_| Vec::with_capacity(share)).collect();
        for (number, frame) in chunk.frames().enumerate() {
            input.admit(frame, |packet| {
                let (source, destination) = packet.addresses();
                let bytes = match packet.ticket.is_rebuilt() {
                    true => Bytes::Rebuilt(packet.bytes.into()),
                    false => Bytes::Frame(number),
                };
                shares[pinner.owner(source, destination)].push((packet.ticket, bytes));
            });
        }
        let (position, may_stall) = (input.position(), input.may_stall());
        for (queue, packets) in queues.iter().zip(shares) {
            let task = Task { chunk: chunk.clone(), packets, position, may_stall };
            assert!(queue.send(task).is_ok(), "workers outlive their queues");
        }
        dealt.push_back(chunk);
    }
}

fn work(index: usize, worker: &mut Worker, tasks: &Receiver<Task>, tell: Tell<'_>) -> Harvest {
    for Task { chunk, packets, position, may_stall } in tasks {
        let frame = |at: usize| match &packets[at].1 {
            Bytes::Frame(number) => chunk.frame(*number),
            Bytes::Rebuilt(bytes) => Frame::new(LinkType::RAW, position.time, bytes),
        };
        // All this was written on another core, so each first touch is slow.
        prefetch(packets.as_ptr(), size_of_val(&packets[..]));
        (0..packets.len()).for_each(|at| prefetch(frame(at).bytes.as_ptr(), HEADER_BYTES));
        look_ahead(worker, packets.len(), frame, |worker, at| {
            if let Some(next) = (at + 1 < packets.len()).then(|| frame(at + 1).bytes) {
                prefetch(next.as_ptr(), next.len().min(512));
            }
            worker
                .inspect(&packets[at].0.redeem(frame(at).bytes).expect("the intake decoded the same bytes"));
        });
        tell_findings(tell, index, worker, position, may_stall);
    }
    finish_worker(tell, index, worker)
}
