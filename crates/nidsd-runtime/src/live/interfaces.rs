//! Opens the interfaces, and divides their queues among the workers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use nidsd_capture::LiveFilter;
use nidsd_capture::live::{FinishedFlows, Interface, Queue};
use nidsd_engine::{Settings, Timeouts, Worker};
use nidsd_pinner::{PairTable, SpillPolicy};
use nidsd_types::{Counter, Frame};

use super::affinity::{CpuAffinity, node_of};
use super::handoff::{HandoffQueues, Inbox};
use super::opening::{Spread, describe, open};
use super::settings::{LiveSettings, Reorder};
use super::splits::SplitWatch;
use super::stop::StopSignal;
use super::watcher::Watcher;
use crate::error::SensorError;
use crate::observer::{Notice, Observer};
use crate::setup::Setup;
use crate::stats::{InterfaceCounts, Snapshot};

/// How long a flow that another has announced, such as FTP's data channel, may take to begin.
const EXPECTATION_SECONDS: u32 = 300;

/// The silence after which an address pair has no flow left, and may go to another worker.
pub(super) fn pair_lifetime(timeouts: Timeouts) -> Duration {
    let seconds =
        [timeouts.tcp_established, timeouts.tcp_unestablished, timeouts.answered, timeouts.unanswered];
    Duration::from_secs(seconds.into_iter().fold(EXPECTATION_SECONDS, u32::max).into())
}

/// The open interfaces, and what their workers share. All that needs privileges is done in making it.
pub(super) struct Interfaces {
    pub names: Vec<String>,
    open: Vec<OpenInterface>,
    /// By interface, or none.
    pub filters: Vec<LiveFilter>,
    pub handoff: Arc<HandoffQueues>,
    pub stop: Arc<StopSignal>,
    pub observer: Arc<dyn Observer>,
    /// By worker, for the queues that a card gains.
    new_queues: Vec<Sender<(Origin, Queue)>>,
    reorder: Reorder,
    /// Once it is set, it stays so.
    reorders: AtomicBool,
    /// Where a card's choice of queue decides which worker has an address pair. Without it, the hash does.
    pub pair_table: Option<PairTable>,
    /// The policy, and the silence after which an address pair is new again.
    pub spill: Option<(SpillPolicy, Duration)>,
    splits: SplitWatch,
    table_warning: Once,
}

struct OpenInterface {
    capture: Interface,
    description: String,
    spread: Spread,
    /// It has several queues, and its card may put a flow's two directions on different ones.
    may_split: AtomicBool,
    split_warning: Once,
    /// AF_XDP has it, and has not made way for another user.
    is_xdp: AtomicBool,
}

/// Where a queue's frames come from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// Its place in the settings.
    pub interface: u16,
    queue: u16,
}

/// One worker's share of the interfaces.
pub(super) struct QueueAssignment {
    pub index: usize,
    pub queues: Vec<(Origin, Queue)>,
    pub new_queues: Receiver<(Origin, Queue)>,
    pub inbox: Inbox,
    pub core: usize,
}

impl Interfaces {
    pub fn open(
        live: &LiveSettings,
        Setup { workers, filter, observer, .. }: &Setup,
        settings: &Settings,
    ) -> Result<(Self, Vec<QueueAssignment>), SensorError> {
        if live.drop_finished && settings.vlan_tracking {
            let complaint = "xdp.drop-finished can't tell VLANs apart; turn it or flow.vlan-tracking off";
            return Err(SensorError::Settings(complaint.into()));
        }
        let (names, timeouts) = (live.interfaces.clone(), settings.timeouts);
        let affinity = CpuAffinity::for_interfaces(&names);

        let (mut interfaces, mut queues, mut filters) = (Vec::new(), Vec::new(), Vec::new());
        for (interface, name) in (0..).zip(&names) {
            let (capture, own, spread) =
                open(live, timeouts, name, workers.unwrap_or(affinity.near), &**observer)?;
            let own_filter =
                filter.as_ref().map(|filter| LiveFilter::new(filter, name, own[0].link_type())).transpose();
            filters.extend(own_filter.map_err(|error| SensorError::Settings(format!("{name}: {error}")))?);
            interfaces.push(OpenInterface {
                description: format!("{name} ({})", describe(capture.mode(), own.len(), spread)),
                is_xdp: capture.is_xdp().into(),
                capture,
                spread,
                may_split: AtomicBool::new(spread.could_split && own.len() > 1),
                split_warning: Once::new(),
            });
            queues.extend((0..).map(|queue| Origin { interface, queue }).zip(own));
        }
        let reorders = live.is_reordered(interfaces.iter().any(|open| open.may_split.load(Relaxed)));
        let workers = workers.or(interfaces.iter().map(|open| open.spread.queues).max()).unwrap_or(1);
        let (handoff, inboxes) = HandoffQueues::new(workers).map_err(SensorError::io)?;
        let assignment = |(index, inbox)| {
            let ((sender, new_queues), core) = (channel::unbounded(), affinity.core_of(index));
            (sender, QueueAssignment { index, queues: Vec::new(), new_queues, inbox, core })
        };
        let (new_queues, mut assignments): (Vec<_>, Vec<_>) =
            inboxes.into_iter().enumerate().map(assignment).unzip();
        // Queue n of every interface is where a card with the symmetric key puts worker n's flows.
        for (origin, queue) in queues {
            assignments[usize::from(origin.queue) % workers].queues.push((origin, queue));
        }

        let lifetime = pair_lifetime(timeouts);
        let handoff = Arc::new(handoff);
        let needs_pair_table = interfaces.iter().any(|open| open.spread.needs_pair_table(workers));
        let interfaces = Self {
            names,
            open: interfaces,
            filters,
            stop: Arc::new(StopSignal::new(handoff.clone()).map_err(SensorError::io)?),
            handoff,
            observer: observer.clone(),
            new_queues,
            reorder: live.reorder,
            reorders: reorders.into(),
            pair_table: needs_pair_table.then(|| PairTable::new(lifetime)),
            spill: (live.spills && workers > 1).then_some((live.spill, lifetime)),
            splits: SplitWatch::new(),
            table_warning: Once::new(),
        };
        Ok((interfaces, assignments))
    }

    /// One for each interface that AF_XDP has.
    pub fn take_watchers(&mut self) -> Vec<Watcher> {
        let watcher = |(interface, open): (usize, &mut OpenInterface)| {
            let (users, queues) = open.capture.take_watches()?;
            Some(Watcher { interface, users, queues, node: node_of(&self.names[interface]) })
        };
        self.open.iter_mut().enumerate().filter_map(watcher).collect()
    }

    /// Has a worker read a queue that an interface's card has gained.
    pub fn add_queue(&self, interface: usize, number: u32, queue: Queue) {
        let (open, worker) = (&self.open[interface], number as usize % self.new_queues.len());
        if open.spread.could_split {
            open.may_split.store(true, Relaxed);
            self.reorders.fetch_or(self.reorder != Reorder::Never, Relaxed);
        }
        // A worker is gone only when the run has ended.
        let _ = self.new_queues[worker]
            .send((Origin { interface: interface as u16, queue: number as u16 }, queue));
        self.handoff.queues[worker].waker.wake();
    }

    /// Whether frames are merged by arrival time before they are inspected.
    #[inline]
    pub fn reorders(&self) -> bool {
        self.reorders.load(Relaxed)
    }

    /// Whether a flow's two directions may arrive on different queues of this interface.
    #[inline]
    pub fn may_split(&self, origin: Origin) -> bool {
        self.open[usize::from(origin.interface)].may_split.load(Relaxed)
    }

    /// Whether every worker gets a share of this interface's frames.
    pub fn reaches_every_worker(&self, origin: Origin) -> bool {
        self.open[usize::from(origin.interface)].spread.queues >= self.new_queues.len()
    }

    /// Each interface with how it is captured.
    pub fn description(&self) -> String {
        let each = Vec::from_iter(self.open.iter().map(|open| &*open.description));
        each.join(", ") + if self.reorders() { ", merged by arrival time" } else { "" }
    }

    /// Whether the frame shows that its flow is split between queues. The first that does is reported.
    #[inline]
    pub fn notice_split(&self, frame: &Frame<'_>, origin: Origin) -> bool {
        let (is_split, interface) =
            (self.splits.reveals_split(frame, origin.queue), usize::from(origin.interface));
        if is_split {
            self.open[interface].split_warning.call_once(|| {
                let name = &self.names[interface];
                let cost = if self.reorders() { "costs time" } else { "can lose alerts with reorder=never" };
                self.observer.notice(Notice::Warning(format!(
                    "{name} splits flows between its queues, which {cost}; `nidsd doctor --iface {name}` gives the cure"
                )));
            });
        }
        is_split
    }

    /// Tells the XDP programs of the flows that the worker has finished with.
    #[inline]
    pub fn drop_finished_flows(&self, worker: &mut Worker) {
        if self.tables().next().is_some() {
            for flow in worker.take_finished_flows() {
                self.update_tables(|table| table.add(flow.ends, flow.time));
            }
        }
    }

    /// New rules may alert on what the old had finished with.
    pub fn resume_finished_flows(&self, worker: &mut Worker) {
        if self.tables().next().is_some() {
            worker.take_finished_flows();
            self.update_tables(FinishedFlows::clear);
        }
    }

    fn tables(&self) -> impl Iterator<Item = &FinishedFlows> {
        self.open.iter().filter_map(|open| open.capture.finished_flows())
    }

    fn update_tables(&self, update: impl Fn(&FinishedFlows) -> std::io::Result<()>) {
        if let Err(error) = self.tables().try_for_each(update) {
            self.table_warning.call_once(|| {
                self.observer
                    .notice(Notice::Warning(format!("xdp.drop-finished can't update its table: {error}")))
            });
        }
    }

    pub fn note_move_to_af_packet(&self, interface: usize) {
        self.open[interface].is_xdp.store(false, Relaxed);
    }

    /// What has reached no queue of ours.
    pub fn early_drops(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for OpenInterface { capture, is_xdp, .. } in &self.open {
            let bypassed = capture.finished_flows().and_then(|table| table.dropped().ok()).unwrap_or(0);
            let unbound = capture.unbound_frames();
            let drops = if capture.loses_unbound_frames() { unbound } else { 0 };
            snapshot.counters[Counter::CardDrops] += capture.card_drops().unwrap_or(0);
            snapshot.counters[Counter::Bypassed] += bypassed;
            snapshot.counters[Counter::UnboundFrames] += unbound;
            snapshot.counters[Counter::KernelDrops] += drops;
            snapshot.counters[Counter::KernelPackets] += bypassed + drops;
            let (frames, is_xdp) = (bypassed + drops, is_xdp.load(Relaxed));
            snapshot.interfaces.push(InterfaceCounts { frames, drops, bypassed, bad_checksums: 0, is_xdp });
        }
        snapshot
    }
}
