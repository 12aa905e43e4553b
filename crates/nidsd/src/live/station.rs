//! One live worker: drains its queues, trades frames with the others, and sleeps when idle.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam::channel::Sender;
use nids::{Counter, Timestamp};
use nidsd_capture::live::{Queue, wait};

use super::Dispatch;
use super::desk::{Desk, count_as_lost};
use super::duty::{Duty, InterfaceCounts, Snapshot};
use super::mail::{Inbox, Item, Leg, Mailbox, load};
use super::sequencer::Sequencer;
use super::taps::{Berth, Source, Taps};
use crate::console;
use crate::failure::Failure;
use crate::harvest::{Harvest, backend_warning};

/// How often a worker looks for flows that have timed out or gone quiet, and verifies a part-filled batch.
const TICK: Duration = Duration::from_millis(200);
/// After a turn with fewer frames than this, a worker lets more gather for a moment. Waiting on its queues
/// instead would have the kernel wake it for each one.
const FEW_FRAMES: usize = 64;
const NAP: Duration = Duration::from_micros(100);
/// In frames. Reading all the mail at once could let the worker's own rings overflow.
const MAIL_IN_A_TURN: usize = 512;
/// How often a worker whose frames wait for a sleeping one wakes it.
const NUDGE: Duration = Duration::from_millis(1);
/// AF_PACKET holds frames back for a few milliseconds.
const LINGER: Duration = Duration::from_millis(20);
/// At a stop, what is waiting is inspected for this long.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

pub(super) struct Station<'a> {
    taps: &'a Taps,
    index: usize,
    mailbox: &'a Mailbox,
    duty: Duty,
    queues: Vec<Queue>,
    /// For each queue, where it comes from and the frames read from it.
    sources: Vec<(Source, u64)>,
    inbox: Inbox,
    findings: Sender<Dispatch>,
    desk: Desk<'a>,
    sequencer: Sequencer,
    last_tidied: Instant,
    last_nudged: Instant,
}

impl<'a> Station<'a> {
    pub fn new(taps: &'a Taps, berth: Berth, desk: Desk<'a>, duty: Duty, findings: Sender<Dispatch>) -> Self {
        let Berth { index, queues, inbox, .. } = berth;
        let (sources, queues) = queues.into_iter().map(|(source, queue)| ((source, 0), queue)).unzip();
        let (mailbox, sequencer, now) = (&taps.post.mailboxes[index], Sequencer::default(), Instant::now());
        Self {
            taps,
            index,
            mailbox,
            duty,
            queues,
            sources,
            inbox,
            findings,
            desk,
            sequencer,
            last_tidied: now,
            last_nudged: now,
        }
    }

    pub fn run(mut self, core: usize) -> Harvest {
        if let Err(error) = nidsd_pinner::pin_current_thread(core) {
            console::warn(format_args!("worker {} is not pinned to core {core}: {error}", self.index));
        }
        let outcome = self.capture();
        self.desk.deadline = Some(Instant::now() + 2 * LONGEST_DRAIN);
        self.duty.resign();
        self.count_unread();
        self.mailbox.set_watermark(Timestamp::MAX);
        self.taps.post.finish(1);
        while !self.taps.post.is_finished() {
            if self.read_mail() == 0 {
                let _ = wait(&[], &self.mailbox.waker, Some(self.patience()));
            }
            self.report();
        }

        let mut harvest = Harvest::of_worker(&mut self.desk.worker);
        self.report();
        harvest.counters += &self.desk.intake.finish();
        harvest.counters += &self.desk.router.counters;
        harvest.counters += &tally(self.taps, self.index, &mut self.queues, &self.sources).counters;
        Harvest { failure: outcome.err(), ..harvest }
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
                self.desk.router.counters[Counter::KernelDrops] += unread as u64;
                if Instant::now() > deadline {
                    break;
                }
            }
        }
    }

    /// Takes a batch from each queue, and the mail. Returns how many frames that was.
    fn take_turn(&mut self) -> Result<usize, Failure> {
        if !self.taps.reorders {
            self.weigh_load(self.mailbox.load());
        }
        let mut frames = 0;
        for number in 0..self.queues.len() {
            let (source, total) = &mut self.sources[number];
            let received = self.queues[number].receive(|batch| self.desk.receive(batch, *source));
            let blame =
                |error| Failure::Run(format!("{}: {error}", self.taps.names[usize::from(source.interface)]));
            let received = received.map_err(blame)?;
            *total += received as u64;
            frames += received;
            // Each queue's frames go in parcels of their own, which are then in order of time.
            self.send_mail();
        }
        self.mailbox
            .set_watermark(self.queues.iter().map(Queue::complete_until).min().unwrap_or(Timestamp::MAX));
        frames += self.read_mail();

        self.taps.drop_finished_flows(&mut self.desk.worker);
        let has_reloaded = self.duty.attend(&mut self.desk.worker, || {
            let mut snapshot = tally(self.taps, self.index, &mut self.queues, &self.sources);
            snapshot.counters += &self.desk.router.counters;
            snapshot.counters += self.desk.intake.counters();
            snapshot
        });
        if has_reloaded {
            self.taps.resume_finished_flows(&mut self.desk.worker);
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
        self.desk.worker.set_backlog(backlog);
        if let Some(spiller) = &mut self.desk.router.spiller {
            let percent = (100.0 * backlog) as u8;
            self.mailbox.backlog.store(percent, Ordering::Relaxed);
            spiller.observe(
                percent,
                self.taps.post.mailboxes.iter().map(|other| other.backlog.load(Ordering::Relaxed)),
            );
        }
    }

    fn idle(&mut self) -> Result<(), Failure> {
        self.tidy();
        self.mailbox.is_asleep.store(true, Ordering::Relaxed);
        let outcome = wait(&self.queues, &self.mailbox.waker, Some(self.patience()));
        self.mailbox.is_asleep.store(false, Ordering::Relaxed);
        outcome.map_err(Failure::run)
    }

    /// How long to sleep: until the earliest frame that is held can be due.
    fn patience(&self) -> Duration {
        let until_due = |time: Timestamp| time.since(self.mailbox.watermark()).clamp(NUDGE, TICK);
        self.sequencer.earliest().map_or(TICK, until_due)
    }

    /// Brings the engine's clock up to the frames that are still to come, and has all before them verified.
    fn tidy(&mut self) {
        let now = self.mailbox.watermark().min(self.desk.keep_time());
        let now = self.sequencer.earliest().map_or(now, |held| held.min(now));
        self.desk.worker.advance(self.desk.intake.clock_at(now));
        self.desk.worker.flush();
        self.report();
        self.last_tidied = Instant::now();
    }

    /// Returns how many frames it dealt with.
    fn read_mail(&mut self) -> usize {
        self.desk.keep_time();
        // Read before the mail, which then has every frame up to it.
        let watermarks = self.taps.post.mailboxes.iter().map(|other| other.watermark());
        let horizon = self.taps.reorders.then(|| watermarks.min()).flatten();
        let (mut frames, mut finished) = (0, 0);
        for _ in 0..self.inbox.len() {
            let Ok((leg, parcel)) = self.inbox.try_recv() else { break };
            self.mailbox.note_taken(&parcel);
            if leg == Leg::ToHome && self.taps.reorders {
                self.sequencer.hold(parcel);
                continue;
            }
            frames += parcel.items().map(|item| self.desk.deliver(leg, item)).count();
            finished += 1;
            self.send_mail();
            if frames >= MAIL_IN_A_TURN && horizon.is_none() {
                break;
            }
        }
        if let Some(horizon) = horizon {
            self.weigh_load(load(frames + self.sequencer.due(horizon)));
            finished += self.sequencer.release(horizon, Instant::now(), |item| {
                self.desk.deliver(Leg::ToHome, item);
                frames += 1;
            });
            self.send_mail();
            self.nudge_sleepers();
        }
        self.taps.post.finish(finished);
        frames
    }

    /// A sleeping worker's watermark stands still, though its queues are empty.
    fn nudge_sleepers(&mut self) {
        let is_due =
            |held: &Timestamp| *held <= self.mailbox.watermark() && self.last_nudged.elapsed() >= NUDGE;
        let Some(held) = self.sequencer.earliest().filter(is_due) else { return };
        self.last_nudged = Instant::now();
        for other in self.taps.post.mailboxes.iter().filter(|other| other.watermark() < held) {
            if other.is_asleep.swap(false, Ordering::Relaxed) {
                other.waker.wake();
            }
        }
    }

    fn send_mail(&mut self) {
        let router = &mut self.desk.router;
        for (leg, parcels) in [Leg::ToHome, Leg::ToHelper].into_iter().zip(&mut router.outgoing) {
            for (worker, parcel) in parcels.iter_mut().enumerate().filter(|(_, parcel)| !parcel.is_empty()) {
                if worker == self.index {
                    self.taps.post.keep();
                    self.sequencer.hold(parcel.take());
                } else if let Err(refused) = self.taps.post.send(worker, leg, parcel.take()) {
                    for item in refused.items() {
                        router.counters[Counter::HandOverDrops] += u64::from(matches!(item, Item::Frame(..)));
                        count_as_lost(item, &mut router.counters);
                    }
                }
            }
        }
    }

    fn report(&mut self) {
        if let Some(warning) = backend_warning(&mut self.desk.worker) {
            console::warn(warning);
        }
        let findings = self.desk.worker.take_findings();
        if !findings.is_empty() {
            // It fails only once the output has, which ends the run.
            let _ = self.findings.send(Dispatch::Findings(findings));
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
