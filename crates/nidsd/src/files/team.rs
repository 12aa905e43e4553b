//! Several workers, each on its own thread. The reading thread deals packets to their flows' owners.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, Scope};

use crossbeam::channel::{self, Receiver, Sender};
use nids::{Engine, Frame, LinkType};
use nidsd_capture::file::Chunk;
use nidsd_engine::{Order, Ticket, Worker};
use nidsd_pinner::Pinner;
use nidsd_types::prefetch;

use super::{Crew, Input, Outlet, look_ahead};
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

enum Task {
    Inspect { chunk: Arc<Chunk>, packets: Vec<(Ticket, Bytes)>, position: Order, may_stall: bool },
    Finish,
}

struct Member {
    tasks: Sender<Task>,
    finished: Receiver<Harvest>,
}

pub(super) struct Team {
    members: Vec<Member>,
    pinner: Pinner,
    /// Chunks that were dealt, oldest first. Each is used again once no worker holds it.
    dealt: VecDeque<Arc<Chunk>>,
}

impl Team {
    pub fn spawn<'a>(
        scope: &'a Scope<'a, '_>,
        engine: &Engine,
        workers: usize,
        outlet: &'a Outlet<'_>,
    ) -> Result<Self, Failure> {
        let spawn = |index| {
            let worker = engine.worker(workers)?;
            let ((tasks, inbox), (outbox, finished)) = (channel::bounded(QUEUED_CHUNKS), channel::bounded(1));
            thread::Builder::new()
                .name(format!("worker-{index}"))
                .spawn_scoped(scope, move || work(index, worker, &inbox, &outbox, outlet))
                .map_err(|error| {
                    Failure::Run(format!("can't start a worker: {error}; try fewer --workers"))
                })?;
            Ok(Member { tasks, finished })
        };
        let members = (0..workers).map(spawn).collect::<Result<_, Failure>>()?;
        Ok(Self { members, pinner: Pinner::new(workers), dealt: VecDeque::new() })
    }
}

impl Crew for Team {
    fn take_chunk(&mut self, input: &mut Input<'_>) -> bool {
        let spare = self.dealt.pop_front_if(|oldest| Arc::strong_count(oldest) == 1);
        let mut chunk = spare.and_then(Arc::into_inner).unwrap_or_default();
        let has_frames = input.read(&mut chunk);
        let chunk = Arc::new(chunk);
        self.dealt.push_back(chunk.clone());
        if !has_frames {
            return false;
        }
        let share = (2 * chunk.len()).div_ceil(self.members.len());
        let mut shares: Vec<_> = self.members.iter().map(|_| Vec::with_capacity(share)).collect();
        for (number, frame) in chunk.frames().enumerate() {
            input.admit(frame, |packet| {
                let (source, destination) = packet.addresses();
                let bytes = match packet.ticket.is_rebuilt() {
                    true => Bytes::Rebuilt(packet.bytes.into()),
                    false => Bytes::Frame(number),
                };
                shares[self.pinner.owner(source, destination)].push((packet.ticket, bytes));
            });
        }
        let (position, may_stall) = (input.intake.position(), input.may_stall);
        for (member, packets) in self.members.iter().zip(shares) {
            member.assign(Task::Inspect { chunk: chunk.clone(), packets, position, may_stall });
        }
        true
    }

    fn finish(&mut self, total: &mut Harvest) {
        self.members.iter().for_each(|member| member.assign(Task::Finish));
        for member in &self.members {
            total.add(member.finished.recv().expect("workers outlive their team"));
        }
    }
}

impl Member {
    fn assign(&self, task: Task) {
        assert!(self.tasks.send(task).is_ok(), "workers outlive their team");
    }
}

fn work(
    index: usize,
    mut worker: Worker,
    tasks: &Receiver<Task>,
    finished: &Sender<Harvest>,
    outlet: &Outlet<'_>,
) {
    for task in tasks {
        let Task::Inspect { chunk, packets, position, may_stall } = task else {
            let _ = finished.send(outlet.finish_worker(index, &mut worker));
            continue;
        };
        let frame = |at: usize| match &packets[at].1 {
            Bytes::Frame(number) => chunk.frame(*number),
            Bytes::Rebuilt(bytes) => Frame::new(LinkType::RAW, position.time, bytes),
        };
        // All this was written on another core, so each first touch is slow.
        prefetch(packets.as_ptr(), size_of_val(&packets[..]));
        (0..packets.len()).for_each(|at| prefetch(frame(at).bytes.as_ptr(), HEADER_BYTES));
        for (coming, current) in look_ahead(packets.len()) {
            worker.anticipate(coming.map(frame));
            for at in current {
                if let Some(next) = (at + 1 < packets.len()).then(|| frame(at + 1).bytes) {
                    prefetch(next.as_ptr(), next.len().min(512));
                }
                worker.inspect(
                    &packets[at].0.redeem(frame(at).bytes).expect("the intake decoded the same bytes"),
                );
            }
        }
        outlet.collect(index, &mut worker, position, may_stall);
    }
}
