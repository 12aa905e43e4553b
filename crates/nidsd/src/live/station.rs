//! One live worker: drains its queues, trades misplaced frames with the others, and sleeps when idle.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use crossbeam::channel::{Receiver, Sender};
use nids::{Counter, Counters, Engine, Frame, Timestamp};
use nidsd_capture::Filter;
use nidsd_capture::live::{Queue, wait};
use nidsd_engine::{Intake, Worker};
use nidsd_pinner::Pinner;

use super::Dispatch;
use super::duty::{Duty, InterfaceCounts, Snapshot};
use super::mail::{Item, Parcel};
use super::taps::{Berth, Taps};
use crate::console;
use crate::failure::Failure;
use crate::harvest::Harvest;

/// How often an idle worker looks for flows that have timed out or gone quiet.
const TICK: Duration = Duration::from_millis(200);
/// AF_PACKET holds frames back for a few milliseconds.
const LINGER: Duration = Duration::from_millis(20);
/// At a stop, a link that never pauses is drained for this long.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

pub(super) struct Station<'a> {
    taps: &'a Taps,
    duty: Duty,
    queues: Vec<Queue>,
    /// The frames read from each queue.
    received: Vec<u64>,
    /// For each queue, its interface's place in the configuration.
    interfaces: Vec<usize>,
    inbox: Receiver<Parcel>,
    findings: Sender<Dispatch>,
    desk: Desk,
}

/// Inspects the packets of its own flows, and sets the others aside for their owners.
struct Desk {
    index: usize,
    pinner: Pinner,
    filter: Option<Filter>,
    intake: Intake,
    worker: Worker,
    outgoing: Vec<Parcel>,
    counters: Counters,
}

impl Desk {
    #[inline]
    fn arrive(&mut self, frame: Frame<'_>) {
        self.counters[Counter::KernelPackets] += 1;
        // A filter that doesn't suit the link must not blind the sensor.
        if self.filter.as_mut().is_some_and(|filter| matches!(filter.matches(&frame), Ok(false))) {
            return self.intake.skip(frame);
        }
        // Fragments must meet at one intake, so frames are placed before they are admitted.
        let addresses = (self.outgoing.len() > 1).then(|| Intake::addresses(frame)).flatten();
        match addresses.map(|(a, b)| self.pinner.owner(a, b)).filter(|&owner| owner != self.index) {
            Some(owner) => {
                self.counters[Counter::HandedOver] += 1;
                self.outgoing[owner].add(Item::Frame(frame));
            }
            None => self.admit(frame),
        }
    }

    #[inline]
    fn admit(&mut self, frame: Frame<'_>) {
        self.intake.admit(frame, |packet| {
            let rebuilt = packet.ticket.is_rebuilt().then(|| packet.addresses());
            match rebuilt.map(|(a, b)| self.pinner.owner(a, b)).filter(|&owner| owner != self.index) {
                Some(owner) => self.outgoing[owner].add(Item::Rebuilt(packet.ticket, packet.bytes)),
                None => self.worker.inspect(packet),
            }
        });
    }
}

impl<'a> Station<'a> {
    pub fn new(
        Berth { index, queues, inbox, .. }: Berth,
        engine: &Engine,
        taps: &'a Taps,
        filter: Option<Filter>,
        duty: Duty,
        findings: Sender<Dispatch>,
    ) -> Result<Self, Failure> {
        let workers = taps.post.workers();
        let desk = Desk {
            index,
            pinner: Pinner::new(workers),
            filter,
            intake: Intake::new(&engine.settings().share(workers)),
            worker: engine.worker(workers)?,
            outgoing: (0..workers).map(|_| Parcel::default()).collect(),
            counters: Counters::default(),
        };
        let received = vec![0; queues.len()];
        let (interfaces, queues) = queues.into_iter().unzip();
        Ok(Self { taps, duty, queues, received, interfaces, inbox, findings, desk })
    }

    pub fn run(mut self, core: usize) -> Harvest {
        if let Err(error) = nidsd_pinner::pin_current_thread(core) {
            console::warn(format_args!("worker {} is not pinned to core {core}: {error}", self.desk.index));
        }
        let outcome = self.capture();
        self.duty.resign();
        self.taps.post.finish_one();
        let given_up = Instant::now() + 10 * LONGEST_DRAIN;
        while !self.taps.post.is_finished() && Instant::now() < given_up {
            if !self.read_mail() {
                let _ = wait(&[], self.taps.post.waker(self.desk.index), Some(TICK));
            }
        }

        let Harvest { mut counters, profile, .. } = Harvest::of_worker(&mut self.desk.worker);
        self.report();
        counters += &self.desk.intake.finish();
        counters += &self.desk.counters;
        let drops: u64 = self.queues.iter_mut().filter_map(|queue| queue.drops().ok()).sum();
        counters[Counter::KernelDrops] += drops;
        counters[Counter::KernelPackets] += drops;
        Harvest { counters, profile, failure: outcome.err(), near_misses: Vec::new() }
    }

    fn capture(&mut self) -> Result<(), Failure> {
        while !self.taps.is_stopping.load(Ordering::Relaxed) {
            if !self.take_turn()? {
                self.idle()?;
            }
        }
        let deadline = Instant::now() + LONGEST_DRAIN;
        std::thread::sleep(LINGER);
        while self.take_turn()? && Instant::now() < deadline {}
        Ok(())
    }

    /// Takes a batch from the mail and from each queue. False if there was nothing.
    fn take_turn(&mut self) -> Result<bool, Failure> {
        let mut was_busy = self.read_mail();
        for ((queue, &interface), total) in
            self.queues.iter_mut().zip(&self.interfaces).zip(&mut self.received)
        {
            let received = queue.receive(|frame| self.desk.arrive(frame.with_input(interface as u16)));
            let blame = |error| Failure::Run(format!("{}: {error}", self.taps.names[interface]));
            let received = received.map_err(blame)?;
            *total += received as u64;
            was_busy |= received > 0;
        }
        self.send_mail();
        self.duty.attend(&mut self.desk.worker, || {
            let mut counters = self.desk.counters.clone();
            counters += self.desk.intake.counters();
            let mut interfaces = vec![InterfaceCounts::default(); self.taps.names.len()];
            for ((queue, &interface), received) in
                self.queues.iter_mut().zip(&self.interfaces).zip(&self.received)
            {
                let drops = queue.drops().unwrap_or(0);
                interfaces[interface].frames += received + drops;
                interfaces[interface].drops += drops;
                counters[Counter::KernelDrops] += drops;
                counters[Counter::KernelPackets] += drops;
            }
            Snapshot { counters, interfaces }
        });
        self.report();
        Ok(was_busy)
    }

    fn idle(&mut self) -> Result<(), Failure> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.desk.worker.advance(Timestamp::default().after(now));
        self.desk.worker.flush();
        self.report();
        wait(&self.queues, self.taps.post.waker(self.desk.index), Some(TICK)).map_err(Failure::run)
    }

    fn read_mail(&mut self) -> bool {
        let waiting = self.inbox.len();
        for _ in 0..waiting {
            let Ok(parcel) = self.inbox.try_recv() else { break };
            for item in parcel.items() {
                match item {
                    Item::Frame(frame) => self.desk.admit(frame),
                    Item::Rebuilt(ticket, bytes) => {
                        ticket.redeem(bytes).iter().for_each(|packet| self.desk.worker.inspect(packet));
                    }
                }
            }
            self.send_mail();
            self.taps.post.dealt_with(self.desk.index, &parcel);
        }
        waiting > 0
    }

    fn send_mail(&mut self) {
        let Desk { outgoing, counters, .. } = &mut self.desk;
        for (owner, parcel) in outgoing.iter_mut().enumerate().filter(|(_, parcel)| !parcel.is_empty()) {
            let Err(refused) = self.taps.post.send(owner, std::mem::take(parcel)) else { continue };
            for item in refused.items() {
                counters[match item {
                    Item::Frame(_) => Counter::KernelDrops,
                    Item::Rebuilt(..) => Counter::FragmentsEvicted,
                }] += 1;
            }
        }
    }

    fn report(&mut self) {
        if let Some(error) = self.desk.worker.take_backend_failure() {
            console::warn(format_args!("{error}; the CPU takes over, and nothing is lost"));
        }
        let findings = self.desk.worker.take_findings();
        if !findings.is_empty() {
            // It fails only once the output has, which ends the run.
            let _ = self.findings.send(Dispatch::Findings(findings));
        }
    }
}
