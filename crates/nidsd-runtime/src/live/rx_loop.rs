//! A live worker's source: drains its queues, trades frames with the other workers, and sleeps when idle.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam::channel::Receiver;
use nidsd_capture::live::{Queue, wait};
use nidsd_engine::{Order, Settings, Worker};
use nidsd_types::{Counter, Timestamp};

use super::dispatcher::{Dispatcher, count_as_lost};
use super::handoff::{HandoffQueue, Inbox, Item, Leg, load};
use super::interfaces::{Interfaces, Origin, QueueAssignment};
use super::sequencer::Sequencer;
use crate::error::SensorError;
use crate::stats::{InterfaceCounts, RunStats, Snapshot};
use crate::worker::{Source, Turn};

/// How often a worker looks for flows that have timed out or gone quiet, and verifies a part-filled batch.
pub(super) const TICK: Duration = Duration::from_millis(200);
/// After a turn with fewer frames than this, a worker lets more gather for a moment. Waiting on its queues
/// instead would have the kernel wake it for each one. What it could have inspected meanwhile is a small part of a ring.
const FEW_FRAMES: usize = 128;
const NAP: Duration = Duration::from_millis(1);
/// A worker that has time to spare verifies a part-filled batch this often.
const SHORT_TICK: Duration = Duration::from_millis(20);
/// In frames. Reading all the hand-offs at once could let the worker's own rings overflow.
const HANDOFFS_IN_A_TURN: usize = 512;
/// How often a worker whose frames wait for a sleeping one wakes it.
const NUDGE: Duration = Duration::from_millis(1);
/// AF_PACKET holds frames back for a few milliseconds.
const LINGER: Duration = Duration::from_millis(20);
/// At a stop, what is waiting is inspected for this long.
pub(super) const LONGEST_DRAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Capturing,
    /// The run is stopping. The queues are read until they are empty, or until this moment.
    Draining(Instant),
    /// Only the other workers' hand-offs are still taken.
    Finishing,
}

pub(super) struct RxLoop<'a> {
    interfaces: &'a Interfaces,
    index: usize,
    handoff_queue: &'a HandoffQueue,
    queues: Vec<Queue>,
    /// For each queue, where it comes from and the frames read from it.
    origins: Vec<(Origin, u64)>,
    new_queues: Receiver<(Origin, Queue)>,
    inbox: Inbox,
    dispatcher: Dispatcher<'a>,
    sequencer: Sequencer,
    phase: Phase,
    /// How many the last turn dealt with.
    frames: usize,
    /// How full its rings and its inbox were in the last turn, from 0 to 1.
    backlog: f32,
    last_tick: Instant,
    last_nudged: Instant,
    failure: Option<SensorError>,
}

impl Source for RxLoop<'_> {
    fn feed(&mut self, worker: &mut Worker) -> Option<Turn> {
        match self.phase {
            Phase::Capturing if self.interfaces.stop.is_set() => {
                self.phase = Phase::Draining(Instant::now() + LONGEST_DRAIN);
                std::thread::sleep(LINGER);
            }
            Phase::Draining(deadline) if self.frames == 0 || Instant::now() >= deadline => {
                self.end_capture(None)
            }
            _ => {}
        }
        self.frames = match self.phase {
            Phase::Finishing if self.interfaces.handoff.is_finished() => return None,
            Phase::Finishing => self.receive_handoffs(worker),
            _ => self.receive(worker).unwrap_or_else(|error| {
                self.end_capture(Some(error));
                0
            }),
        };
        let is_tick = self.phase == Phase::Capturing
            && match self.frames {
                0 => true,
                1..FEW_FRAMES => self.last_tick.elapsed() > SHORT_TICK,
                _ => self.last_tick.elapsed() > TICK,
            };
        let position = if is_tick { self.tick() } else { self.dispatcher.intake.position() };
        Some(Turn { position, must_flush: is_tick, backlog: Some(self.backlog) })
    }

    fn pause(&mut self, _: usize) {
        match (self.phase, self.frames) {
            (Phase::Capturing, 0) => self.idle(),
            (Phase::Capturing, ..FEW_FRAMES) if self.ring_backlog() < 0.005 => std::thread::sleep(NAP),
            (Phase::Finishing, 0) => drop(wait(&[], &self.handoff_queue.waker, Some(self.patience()))),
            _ => {}
        }
    }

    fn snapshot(&mut self) -> Snapshot {
        let mut snapshot = self.arrivals();
        snapshot.counters += &self.dispatcher.router.counters;
        snapshot.counters += self.dispatcher.intake.counters();
        snapshot
    }

    fn after_reload(&mut self, worker: &mut Worker) {
        self.interfaces.resume_finished_flows(worker);
    }
}

impl<'a> RxLoop<'a> {
    pub fn new(interfaces: &'a Interfaces, assignment: QueueAssignment, settings: &Settings) -> Self {
        let QueueAssignment { index, queues, new_queues, inbox, .. } = assignment;
        let (origins, queues) = queues.into_iter().map(|(origin, queue)| ((origin, 0), queue)).unzip();
        Self {
            interfaces,
            index,
            handoff_queue: &interfaces.handoff.queues[index],
            queues,
            origins,
            new_queues,
            inbox,
            dispatcher: Dispatcher::new(interfaces, index, settings),
            sequencer: Sequencer::default(),
            phase: Phase::Capturing,
            frames: 0,
            backlog: 0.0,
            last_tick: Instant::now(),
            last_nudged: Instant::now(),
            failure: None,
        }
    }

    /// All that it has counted, once its worker's loop has ended.
    pub fn finish(mut self) -> RunStats {
        let mut counters = self.arrivals().counters;
        counters += &self.dispatcher.intake.finish();
        counters += &self.dispatcher.router.counters;
        RunStats {
            counters,
            undecoded: self.dispatcher.intake.take_undecoded(),
            failure: self.failure,
            ..RunStats::default()
        }
    }

    /// Stops reading the queues. One worker's failure ends the whole run.
    fn end_capture(&mut self, failure: Option<SensorError>) {
        (self.phase, self.failure) = (Phase::Finishing, failure);
        self.dispatcher.deadline = Some(Instant::now() + 2 * LONGEST_DRAIN);
        self.interfaces.stop.set();
        self.count_unread();
        self.handoff_queue.set_watermark(Timestamp::MAX);
        self.interfaces.handoff.finish(1);
    }

    /// What there was no time to inspect counts as dropped.
    fn count_unread(&mut self) {
        self.take_new_queues();
        let deadline = Instant::now() + LONGEST_DRAIN;
        for (queue, (_, received)) in self.queues.iter_mut().zip(&mut self.origins) {
            while let Ok(unread @ 1..) = queue.receive(|_| {}) {
                *received += unread as u64;
                self.dispatcher.router.counters[Counter::KernelDrops] += unread as u64;
                if Instant::now() > deadline {
                    break;
                }
            }
        }
    }

    fn take_new_queues(&mut self) {
        for (origin, queue) in self.new_queues.try_iter() {
            self.origins.push((origin, 0));
            self.queues.push(queue);
        }
    }

    /// Takes a batch from each queue, and the hand-offs. Returns how many frames that was.
    fn receive(&mut self, worker: &mut Worker) -> Result<usize, SensorError> {
        self.take_new_queues();
        if !self.interfaces.reorders() {
            self.weigh_load(self.handoff_queue.load());
        }
        let mut frames = 0;
        for number in 0..self.queues.len() {
            let (origin, total) = &mut self.origins[number];
            let received =
                self.queues[number].receive(|batch| self.dispatcher.receive(worker, batch, *origin));
            let blame = |error| {
                SensorError::Io(format!("{}: {error}", self.interfaces.names[usize::from(origin.interface)]))
            };
            let received = received.map_err(blame)?;
            *total += received as u64;
            frames += received;
            // Each queue's frames go in batches of their own, which are then in order of time.
            self.send_handoffs();
        }
        self.handoff_queue
            .set_watermark(self.queues.iter().map(Queue::complete_until).min().unwrap_or(Timestamp::MAX));
        frames += self.receive_handoffs(worker);
        self.interfaces.drop_finished_flows(worker);
        Ok(frames)
    }

    fn ring_backlog(&self) -> f32 {
        self.queues.iter().map(Queue::backlog).fold(0.0, f32::max)
    }

    /// Once a turn, before its frames are placed. `copies` is the load that waits outside the rings.
    fn weigh_load(&mut self, copies: f32) {
        self.backlog = (self.ring_backlog() + copies).min(1.0);
        if let Some(spiller) = &mut self.dispatcher.router.spiller {
            let percent = (100.0 * self.backlog) as u8;
            self.handoff_queue.backlog.store(percent, Ordering::Relaxed);
            spiller.observe(
                percent,
                self.interfaces.handoff.queues.iter().map(|other| other.backlog.load(Ordering::Relaxed)),
            );
        }
    }

    fn idle(&mut self) {
        self.handoff_queue.is_asleep.store(true, Ordering::Relaxed);
        let outcome = wait(&self.queues, &self.handoff_queue.waker, Some(self.patience()));
        self.handoff_queue.is_asleep.store(false, Ordering::Relaxed);
        if let Err(error) = outcome {
            self.end_capture(Some(SensorError::io(error)));
        }
    }

    /// How long to sleep: until the earliest frame that is held can be due.
    fn patience(&self) -> Duration {
        let until_due = |time: Timestamp| time.since(self.handoff_queue.watermark()).clamp(NUDGE, TICK);
        self.sequencer.earliest().map_or(TICK, until_due)
    }

    /// The position of the frames that are still to come. It moves on while the link is silent.
    fn tick(&mut self) -> Order {
        let now = self.handoff_queue.watermark().min(self.dispatcher.keep_time());
        let now = self.sequencer.earliest().map_or(now, |held| held.min(now));
        self.last_tick = Instant::now();
        Order { time: self.dispatcher.intake.clock_at(now), ..self.dispatcher.intake.position() }
    }

    /// Returns how many frames it dealt with.
    fn receive_handoffs(&mut self, worker: &mut Worker) -> usize {
        self.dispatcher.keep_time();
        // Read before the hand-offs, which then have every frame up to it.
        let watermarks = self.interfaces.handoff.queues.iter().map(|other| other.watermark());
        let horizon = self.interfaces.reorders().then(|| watermarks.min()).flatten();
        let (mut frames, mut finished) = (0, 0);
        for _ in 0..self.inbox.len() {
            let Ok((leg, batch)) = self.inbox.try_recv() else { break };
            self.handoff_queue.note_taken(&batch);
            if leg == Leg::ToHome && self.interfaces.reorders() {
                self.sequencer.hold(batch);
                continue;
            }
            frames += batch.items().map(|item| self.dispatcher.deliver(worker, leg, item)).count();
            finished += 1;
            self.send_handoffs();
            if frames >= HANDOFFS_IN_A_TURN && horizon.is_none() {
                break;
            }
        }
        if let Some(horizon) = horizon {
            self.weigh_load(load(frames + self.sequencer.due(horizon)));
            finished += self.sequencer.release(horizon, Instant::now(), |item| {
                self.dispatcher.deliver(worker, Leg::ToHome, item);
                frames += 1;
            });
            self.send_handoffs();
            self.nudge_sleepers();
        }
        self.interfaces.handoff.finish(finished);
        frames
    }

    /// A sleeping worker's watermark stands still, though its queues are empty.
    fn nudge_sleepers(&mut self) {
        let is_due =
            |held: &Timestamp| *held <= self.handoff_queue.watermark() && self.last_nudged.elapsed() >= NUDGE;
        let Some(held) = self.sequencer.earliest().filter(is_due) else { return };
        self.last_nudged = Instant::now();
        for other in self.interfaces.handoff.queues.iter().filter(|other| other.watermark() < held) {
            if other.is_asleep.swap(false, Ordering::Relaxed) {
                other.waker.wake();
            }
        }
    }

    fn send_handoffs(&mut self) {
        let router = &mut self.dispatcher.router;
        for (leg, batches) in [Leg::ToHome, Leg::ToHelper].into_iter().zip(&mut router.outgoing) {
            for (worker, batch) in batches.iter_mut().enumerate().filter(|(_, batch)| !batch.is_empty()) {
                if worker == self.index {
                    self.interfaces.handoff.keep();
                    self.sequencer.hold(batch.take());
                } else if let Err(refused) = self.interfaces.handoff.send(worker, leg, batch.take()) {
                    for item in refused.items() {
                        router.counters[Counter::HandOverDrops] += u64::from(matches!(item, Item::Frame(..)));
                        count_as_lost(item, &mut router.counters);
                    }
                }
            }
        }
    }

    /// What has arrived on its queues. The first worker adds what was dropped before any queue.
    fn arrivals(&mut self) -> Snapshot {
        let mut snapshot = if self.index == 0 { self.interfaces.early_drops() } else { Snapshot::default() };
        snapshot.interfaces.resize(self.interfaces.names.len(), InterfaceCounts::default());
        for (queue, (origin, received)) in self.queues.iter_mut().zip(&self.origins) {
            let (drops, counts) =
                (queue.drops().unwrap_or(0), &mut snapshot.interfaces[usize::from(origin.interface)]);
            counts.frames += received + drops;
            counts.drops += drops;
            snapshot.counters[Counter::KernelPackets] += received + drops;
            snapshot.counters[Counter::KernelDrops] += drops;
        }
        snapshot
    }
}
