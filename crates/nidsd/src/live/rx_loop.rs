//! One live worker: drains its queues, trades frames with the others, and sleeps when idle.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam::channel::Sender;
use nids::{Counter, Timestamp};
use nidsd_capture::live::{Queue, wait};

use super::OutputRequest;
use super::control_channel::{ControlChannel, InterfaceCounts, Snapshot};
use super::dispatcher::{Dispatcher, count_as_lost};
use super::handoff::{HandoffQueue, Inbox, Item, Leg, load};
use super::sequencer::Sequencer;
use super::taps::{QueueAssignment, Source, Taps};
use crate::console;
use crate::failure::Failure;
use crate::run_stats::{RunStats, backend_warning};

/// How often a worker looks for flows that have timed out or gone quiet, and verifies a part-filled batch.
const TICK: Duration = Duration::from_millis(200);
/// After a turn with fewer frames than this, a worker lets more gather for a moment. Waiting on its queues
/// instead would have the kernel wake it for each one.
const FEW_FRAMES: usize = 64;
const NAP: Duration = Duration::from_micros(100);
/// In frames. Reading all the hand-offs at once could let the worker's own rings overflow.
const HANDOFFS_IN_A_TURN: usize = 512;
/// How often a worker whose frames wait for a sleeping one wakes it.
const NUDGE: Duration = Duration::from_millis(1);
/// AF_PACKET holds frames back for a few milliseconds.
const LINGER: Duration = Duration::from_millis(20);
/// At a stop, what is waiting is inspected for this long.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

pub(super) struct RxLoop<'a> {
    taps: &'a Taps,
    index: usize,
    handoff_queue: &'a HandoffQueue,
    control_channel: ControlChannel,
    queues: Vec<Queue>,
    /// For each queue, where it comes from and the frames read from it.
    sources: Vec<(Source, u64)>,
    inbox: Inbox,
    findings: Sender<OutputRequest>,
    dispatcher: Dispatcher<'a>,
    sequencer: Sequencer,
    last_tidied: Instant,
    last_nudged: Instant,
}

impl<'a> RxLoop<'a> {
    pub fn new(
        taps: &'a Taps,
        assignment: QueueAssignment,
        dispatcher: Dispatcher<'a>,
        control_channel: ControlChannel,
        findings: Sender<OutputRequest>,
    ) -> Self {
        let QueueAssignment { index, queues, inbox, .. } = assignment;
        let (sources, queues) = queues.into_iter().map(|(source, queue)| ((source, 0), queue)).unzip();
        let (handoff_queue, sequencer, now) =
            (&taps.handoff.handoff_queues[index], Sequencer::default(), Instant::now());
        Self {
            taps,
            index,
            handoff_queue,
            control_channel,
            queues,
            sources,
            inbox,
            findings,
            dispatcher,
            sequencer,
            last_tidied: now,
            last_nudged: now,
        }
    }

    pub fn run(mut self, core: usize) -> RunStats {
        if let Err(error) = nidsd_pinner::pin_current_thread(core) {
            console::warn(format_args!("worker {} is not pinned to core {core}: {error}", self.index));
        }
        let outcome = self.capture();
        self.dispatcher.deadline = Some(Instant::now() + 2 * LONGEST_DRAIN);
        self.control_channel.resign();
        self.count_unread();
        self.handoff_queue.set_watermark(Timestamp::MAX);
        self.taps.handoff.finish(1);
        while !self.taps.handoff.is_finished() {
            if self.receive_handoffs() == 0 {
                let _ = wait(&[], &self.handoff_queue.waker, Some(self.patience()));
            }
            self.report();
        }

        let mut run_stats = RunStats::of_worker(&mut self.dispatcher.worker);
        self.report();
        run_stats.counters += &self.dispatcher.intake.finish();
        run_stats.counters += &self.dispatcher.router.counters;
        run_stats.counters += &tally(self.taps, self.index, &mut self.queues, &self.sources).counters;
        RunStats { failure: outcome.err(), ..run_stats }
    }

    fn capture(&mut self) -> Result<(), Failure> {
        while !self.taps.is_stopping.load(Ordering::Relaxed) {
            match self.take_turn()? {
                0 => self.idle()?,
                ..FEW_FRAMES if self.ring_backlog() < 0.005 => std::thread::sleep(NAP),
                _ => {}
            }
            if self.last_tidied.elapsed() > TICK {
                self.tidy();
            }
        }
        let deadline = Instant::now() + LONGEST_DRAIN;
        std::thread::sleep(LINGER);
        while self.take_turn()? > 0 && Instant::now() < deadline {}
        Ok(())
    }

    /// What there was no time to inspect counts as dropped.
    fn count_unread(&mut self) {
        let deadline = Instant::now() + LONGEST_DRAIN;
        for (queue, (_, received)) in self.queues.iter_mut().zip(&mut self.sources) {
            while let Ok(unread @ 1..) = queue.receive(|_| {}) {
                *received += unread as u64;
                self.dispatcher.router.counters[Counter::KernelDrops] += unread as u64;
                if Instant::now() > deadline {
                    break;
                }
            }
        }
    }

    /// Takes a batch from each queue, and the hand-offs. Returns how many frames that was.
    fn take_turn(&mut self) -> Result<usize, Failure> {
        if !self.taps.reorders {
            self.weigh_load(self.handoff_queue.load());
        }
        let mut frames = 0;
        for number in 0..self.queues.len() {
            let (source, total) = &mut self.sources[number];
            let received = self.queues[number].receive(|batch| self.dispatcher.receive(batch, *source));
            let blame =
                |error| Failure::Run(format!("{}: {error}", self.taps.names[usize::from(source.interface)]));
            let received = received.map_err(blame)?;
            *total += received as u64;
            frames += received;
            // Each queue's frames go in batches of their own, which are then in order of time.
            self.send_handoffs();
        }
        self.handoff_queue
            .set_watermark(self.queues.iter().map(Queue::complete_until).min().unwrap_or(Timestamp::MAX));
        frames += self.receive_handoffs();

        self.taps.drop_finished_flows(&mut self.dispatcher.worker);
        let has_reloaded = self.control_channel.attend(&mut self.dispatcher.worker, || {
            let mut snapshot = tally(self.taps, self.index, &mut self.queues, &self.sources);
            snapshot.counters += &self.dispatcher.router.counters;
            snapshot.counters += self.dispatcher.intake.counters();
            snapshot
        });
        if has_reloaded {
            self.taps.resume_finished_flows(&mut self.dispatcher.worker);
        }
        self.report();
        Ok(frames)
    }

    fn ring_backlog(&self) -> f32 {
        self.queues.iter().map(Queue::backlog).fold(0.0, f32::max)
    }

    /// Once a turn, before its frames are placed. `copies` is the load that waits outside the rings.
    fn weigh_load(&mut self, copies: f32) {
        let backlog = (self.ring_backlog() + copies).min(1.0);
        self.dispatcher.worker.set_backlog(backlog);
        if let Some(spiller) = &mut self.dispatcher.router.spiller {
            let percent = (100.0 * backlog) as u8;
            self.handoff_queue.backlog.store(percent, Ordering::Relaxed);
            spiller.observe(
                percent,
                self.taps.handoff.handoff_queues.iter().map(|other| other.backlog.load(Ordering::Relaxed)),
            );
        }
    }

    fn idle(&mut self) -> Result<(), Failure> {
        self.tidy();
        self.handoff_queue.is_asleep.store(true, Ordering::Relaxed);
        let outcome = wait(&self.queues, &self.handoff_queue.waker, Some(self.patience()));
        self.handoff_queue.is_asleep.store(false, Ordering::Relaxed);
        outcome.map_err(Failure::run)
    }

    /// How long to sleep: until the earliest frame that is held can be due.
    fn patience(&self) -> Duration {
        let until_due = |time: Timestamp| time.since(self.handoff_queue.watermark()).clamp(NUDGE, TICK);
        self.sequencer.earliest().map_or(TICK, until_due)
    }

    /// Brings the engine's clock up to the frames that are still to come, and has all before them verified.
    fn tidy(&mut self) {
        let now = self.handoff_queue.watermark().min(self.dispatcher.keep_time());
        let now = self.sequencer.earliest().map_or(now, |held| held.min(now));
        self.dispatcher.worker.advance(self.dispatcher.intake.clock_at(now));
        self.dispatcher.worker.flush();
        self.report();
        self.last_tidied = Instant::now();
    }

    /// Returns how many frames it dealt with.
    fn receive_handoffs(&mut self) -> usize {
        self.dispatcher.keep_time();
        // Read before the hand-offs, which then have every frame up to it.
        let watermarks = self.taps.handoff.handoff_queues.iter().map(|other| other.watermark());
        let horizon = self.taps.reorders.then(|| watermarks.min()).flatten();
        let (mut frames, mut finished) = (0, 0);
        for _ in 0..self.inbox.len() {
            let Ok((leg, batch)) = self.inbox.try_recv() else { break };
            self.handoff_queue.note_taken(&batch);
            if leg == Leg::ToHome && self.taps.reorders {
                self.sequencer.hold(batch);
                continue;
            }
            frames += batch.items().map(|item| self.dispatcher.deliver(leg, item)).count();
            finished += 1;
            self.send_handoffs();
            if frames >= HANDOFFS_IN_A_TURN && horizon.is_none() {
                break;
            }
        }
        if let Some(horizon) = horizon {
            self.weigh_load(load(frames + self.sequencer.due(horizon)));
            finished += self.sequencer.release(horizon, Instant::now(), |item| {
                self.dispatcher.deliver(Leg::ToHome, item);
                frames += 1;
            });
            self.send_handoffs();
            self.nudge_sleepers();
        }
        self.taps.handoff.finish(finished);
        frames
    }

    /// A sleeping worker's watermark stands still, though its queues are empty.
    fn nudge_sleepers(&mut self) {
        let is_due =
            |held: &Timestamp| *held <= self.handoff_queue.watermark() && self.last_nudged.elapsed() >= NUDGE;
        let Some(held) = self.sequencer.earliest().filter(is_due) else { return };
        self.last_nudged = Instant::now();
        for other in self.taps.handoff.handoff_queues.iter().filter(|other| other.watermark() < held) {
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
                    self.taps.handoff.keep();
                    self.sequencer.hold(batch.take());
                } else if let Err(refused) = self.taps.handoff.send(worker, leg, batch.take()) {
                    for item in refused.items() {
                        router.counters[Counter::HandOverDrops] += u64::from(matches!(item, Item::Frame(..)));
                        count_as_lost(item, &mut router.counters);
                    }
                }
            }
        }
    }

    fn report(&mut self) {
        if let Some(warning) = backend_warning(&mut self.dispatcher.worker) {
            console::warn(warning);
        }
        let findings = self.dispatcher.worker.take_findings();
        if !findings.is_empty() {
            // It fails only once the output has, which ends the run.
            let _ = self.findings.send(OutputRequest::Findings(findings));
        }
    }
}

/// What has arrived on a worker's queues. The first worker adds what was dropped before any queue.
fn tally(taps: &Taps, worker: usize, queues: &mut [Queue], sources: &[(Source, u64)]) -> Snapshot {
    let interfaces = vec![InterfaceCounts::default(); taps.names.len()];
    let mut snapshot =
        if worker == 0 { taps.early_drops() } else { Snapshot { interfaces, ..Snapshot::default() } };
    for (queue, (source, received)) in queues.iter_mut().zip(sources) {
        let (drops, counts) =
            (queue.drops().unwrap_or(0), &mut snapshot.interfaces[usize::from(source.interface)]);
        counts.frames += received + drops;
        counts.drops += drops;
        snapshot.counters[Counter::KernelPackets] += received + drops;
        snapshot.counters[Counter::KernelDrops] += drops;
    }
    snapshot
}
