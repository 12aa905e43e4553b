//! Decides which worker inspects each packet, and inspects those that stay.

use std::time::Instant;

use nidsd_capture::LiveFilter;
use nidsd_capture::live::{Arrival, steady_now};
use nidsd_engine::{Intake, Settings, Worker};
use nidsd_pinner::Spiller;
use nidsd_types::{Counter, Counters, Frame, Timestamp, prefetch};

use super::handoff::{HandoffBatch, Item, Leg, Pair};
use super::homes::{Homes, is_hashed_by};
use super::interfaces::{Interfaces, Origin};

/// Of each frame. The processor fetches the rest by itself once it is read.
const PREFETCHED_BYTES: usize = 128;

pub(super) struct Dispatcher<'a> {
    interfaces: &'a Interfaces,
    index: usize,
    homes: Homes<'a>,
    /// By interface, or none.
    filters: Vec<LiveFilter>,
    pub intake: Intake,
    pub router: Router,
    /// The run has to end, so what is delivered after this is only counted.
    pub deadline: Option<Instant>,
}

/// The packets that are set aside for others.
pub(super) struct Router {
    index: usize,
    pub spiller: Option<Spiller>,
    /// By [`Leg`], then by worker.
    pub outgoing: [Vec<HandoffBatch>; 2],
    pub counters: Counters,
}

impl Router {
    /// At the packet's home: whether it stays, or else sets it aside for its helper.
    #[inline]
    fn keeps(&mut self, item: Item<'_>) -> bool {
        let (Some(spiller), Some((a, b))) = (&mut self.spiller, item.pair()) else { return true };
        let placement = spiller.place(a, b, item.time());
        if placement.worker != self.index {
            self.counters[Counter::SpilledPairs] += u64::from(placement.is_newly_spilled);
            self.counters[Counter::Spilled] += 1;
            self.outgoing[Leg::ToHelper as usize][placement.worker].add(item);
        }
        placement.worker == self.index
    }
}

/// A rebuilt datagram's frames have been read already.
pub(super) fn count_as_lost(item: Item<'_>, counters: &mut Counters) {
    counters[if let Item::Frame(..) = item { Counter::KernelDrops } else { Counter::FragmentsEvicted }] += 1;
}

impl<'a> Dispatcher<'a> {
    pub fn new(interfaces: &'a Interfaces, index: usize, settings: &Settings) -> Self {
        let workers = interfaces.handoff.queues.len();
        Self {
            interfaces,
            index,
            homes: Homes::new(workers, interfaces.pair_table.as_ref()),
            filters: interfaces.filters.clone(),
            intake: Intake::new(&settings.share(workers)),
            router: Router {
                index,
                spiller: interfaces.spill.map(|(policy, lifetime)| Spiller::new(index, policy, lifetime)),
                outgoing: [(); 2].map(|()| (0..workers).map(|_| HandoffBatch::default()).collect()),
                counters: Counters::default(),
            },
            deadline: None,
        }
    }

    /// Call it before frames are admitted, so that setting the host's clock ends no flow and keeps none alive.
    pub fn keep_time(&mut self) -> Timestamp {
        let (time_of_day, steady) = steady_now();
        self.homes.keep_time(steady);
        // Every worker sees the same step.
        if let Some(step) = self.intake.keep_to(time_of_day, steady).filter(|_| self.index == 0) {
            self.router.counters[step] += 1;
        }
        time_of_day
    }

    /// Takes a batch from a queue. Another core wrote it, so frames are fetched ahead of their flows.
    pub fn receive(&mut self, worker: &mut Worker, batch: &[Arrival<'_>], origin: Origin) {
        self.keep_time();
        for step in 0..batch.len() + 2 * Worker::ANTICIPATED {
            let arrival = |behind: usize| batch.get(step.wrapping_sub(behind * Worker::ANTICIPATED));
            if let Some(arrival) = arrival(0) {
                prefetch(arrival.frame.bytes.as_ptr(), PREFETCHED_BYTES);
            }
            if !self.interfaces.reorders() {
                worker.anticipate(arrival(1).map(|arrival| arrival.frame));
            }
            if let Some(arrival) = arrival(2) {
                self.arrive(worker, arrival, origin);
            }
        }
    }

    #[inline]
    fn arrive(&mut self, worker: &mut Worker, arrival: &Arrival<'_>, origin: Origin) {
        let frame = arrival.frame.with_input(origin.interface);
        if self.filters.get_mut(usize::from(origin.interface)).is_some_and(|filter| !filter.matches(arrival))
        {
            return self.intake.skip(frame, |_| {});
        }
        if self.interfaces.may_split(origin) {
            self.router.counters[Counter::SplitFlows] +=
                u64::from(self.interfaces.notice_split(&frame, origin));
        }
        // Fragments must meet at one intake, so frames are placed before they are admitted.
        let (home, pair) = self.home_of(arrival, origin);
        if home == self.index && !self.interfaces.reorders() {
            return self.deliver(worker, Leg::ToHome, Item::Frame(frame, pair));
        }
        self.router.counters[Counter::HandedOver] += u64::from(home != self.index);
        self.router.outgoing[Leg::ToHome as usize][home].add(Item::Frame(frame, pair));
    }

    #[inline]
    fn home_of(&self, Arrival { frame, hint, .. }: &Arrival<'_>, origin: Origin) -> (usize, Option<Pair>) {
        if self.interfaces.handoff.queues.len() == 1 {
            return (0, None);
        }
        let hinted =
            hint.as_ref().and_then(|hint| hint.endpoints(frame.bytes)).map(|(a, b)| (a.address, b.address));
        let Some(pair) = hinted.or_else(|| self.intake.addresses(*frame)) else { return (self.index, None) };
        let folded = hint.filter(|_| hinted.is_some()).map(|hint| hint.folded_addresses);
        let receiver = || {
            (self.interfaces.reaches_every_worker(origin) && is_hashed_by(frame, pair)).then_some(self.index)
        };
        (self.homes.of(pair, folded, receiver), Some(pair))
    }

    /// Takes a packet at the end of one leg of its way.
    #[inline]
    pub fn deliver(&mut self, worker: &mut Worker, leg: Leg, item: Item<'_>) {
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return count_as_lost(item, &mut self.router.counters);
        }
        if leg == Leg::ToHome && !self.router.keeps(item) {
            return;
        }
        match item {
            Item::Frame(frame, pair) => self.admit(worker, frame, pair),
            Item::Rebuilt(meta, bytes, _) => worker.inspect_bytes(meta, bytes),
        }
    }

    #[inline]
    fn admit(&mut self, worker: &mut Worker, frame: Frame<'_>, placed_by: Option<Pair>) {
        self.intake.admit(
            frame,
            #[inline(always)]
            |packet| {
                // A fragmented tunnel shows its inner addresses only now.
                if packet.meta.is_rebuilt() && placed_by.is_some_and(|pair| pair != packet.addresses()) {
                    let (a, b) = packet.addresses();
                    let (item, home) = (
                        Item::Rebuilt(packet.meta, packet.bytes, (a, b)),
                        self.homes.of((a, b), None, || None),
                    );
                    if home != self.index {
                        return self.router.outgoing[Leg::ToHome as usize][home].add(item);
                    }
                    if !self.router.keeps(item) {
                        return;
                    }
                }
                worker.inspect(packet);
            },
        );
    }
}
