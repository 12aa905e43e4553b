//! Opens the interfaces, and starts a worker on each share of their queues.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam::channel::Sender;
use nids::{Counter, Engine, Frame};
use nidsd_capture::live::{Change, FinishedFlows, Interface, Options, Queue, Survey, Watch};
use nidsd_capture::{Filter, LiveFilter};
use nidsd_engine::Worker;
use nidsd_pinner::card::{Card, Steering};
use nidsd_pinner::{SpillPolicy, with_memory_on};

use super::OutputRequest;
use super::affinity::{CpuAffinity, node_of};
use super::control_channel::{ControlChannel, InterfaceCounts, Snapshot};
use super::dispatcher::Dispatcher;
use super::handoff::{HandoffQueues, Inbox};
use super::nic_guard::NicGuard;
use super::rx_loop::RxLoop;
use super::splits::SplitWatch;
use crate::config::{Config, Reorder};
use crate::console;
use crate::failure::Failure;
use crate::run_stats::RunStats;

/// How long a flow that another has announced, such as FTP's data channel, may take to begin.
const EXPECTATION_SECONDS: u32 = 300;

/// The open interfaces, and what their workers share. All that needs privileges is done in making it.
pub(super) struct Taps {
    pub names: Vec<String>,
    interfaces: Vec<Interface>,
    /// By interface, or none.
    filters: Vec<LiveFilter>,
    pub handoff: HandoffQueues,
    pub is_stopping: AtomicBool,
    /// Whether frames are merged by arrival time before they are inspected.
    pub reorders: bool,
    /// The policy, and the silence after which an address pair is new again.
    pub spill: Option<(SpillPolicy, Duration)>,
    splits: SplitWatch,
    /// By interface.
    split_warnings: Vec<Once>,
    table_warning: Once,
    /// Last, so that the cards are put back after they are let go.
    _nic_guard: Option<NicGuard>,
}

/// Where a queue's frames come from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    /// Its place in the configuration.
    pub interface: u16,
    queue: u16,
    /// Whether its card may put a flow's two directions on different queues.
    pub may_split: bool,
}

/// One worker's share of the interfaces.
pub(super) struct QueueAssignment {
    pub index: usize,
    pub queues: Vec<(Source, Queue)>,
    pub inbox: Inbox,
    core: usize,
}

impl Taps {
    pub fn open(config: &Config, filter: Option<&Filter>) -> Result<(Self, Vec<QueueAssignment>), Failure> {
        check(config)?;
        let names = config.interfaces.clone();
        names.iter().try_for_each(|name| Survey::of(name).map(drop)).map_err(Failure::run)?;
        let _nic_guard = NicGuard::start(config)?;
        let affinity = CpuAffinity::for_interfaces(&names);
        let workers = config.workers.map(|workers| usize::from(workers.get()));

        let (mut interfaces, mut queues, mut filters) = (Vec::new(), Vec::new(), Vec::new());
        for (number, name) in (0..).zip(&names) {
            let (interface, own) = open(config, number, name, workers.unwrap_or(affinity.near))?;
            let own_filter =
                filter.map(|filter| LiveFilter::new(filter, name, own[0].1.link_type())).transpose();
            filters.extend(own_filter.map_err(|error| Failure::Usage(format!("{name}: {error}")))?);
            interfaces.push(interface);
            queues.extend(own);
        }
        let reorders = is_reordered(config, queues.iter().any(|(source, _)| source.may_split));
        let last_queue = queues.iter().map(|(source, _)| usize::from(source.queue)).max();
        let workers = workers.unwrap_or(last_queue.unwrap_or(0) + 1);
        let (handoff, inboxes) = HandoffQueues::new(workers).map_err(Failure::run)?;
        let assignment = |(index, inbox)| QueueAssignment {
            index,
            queues: Vec::new(),
            inbox,
            core: affinity.core_of(index),
        };
        let mut assignments: Vec<_> = inboxes.into_iter().enumerate().map(assignment).collect();
        // Queue n of every interface is where a card with the symmetric key puts worker n's flows.
        for (source, queue) in queues {
            assignments[usize::from(source.queue) % workers].queues.push((source, queue));
        }

        let timeouts = config.engine.timeouts;
        let lifetime =
            [timeouts.tcp_established, timeouts.tcp_unestablished, timeouts.answered, timeouts.unanswered];
        let lifetime = Duration::from_secs(lifetime.into_iter().fold(EXPECTATION_SECONDS, u32::max).into());
        let taps = Self {
            split_warnings: names.iter().map(|_| Once::new()).collect(),
            names,
            interfaces,
            filters,
            handoff,
            is_stopping: false.into(),
            reorders,
            spill: (config.capture.spills && workers > 1).then_some((config.capture.spill, lifetime)),
            splits: SplitWatch::new(),
            table_warning: Once::new(),
            _nic_guard,
        };
        Ok((taps, assignments))
    }

    /// The work of one thread, which lasts until [`Self::stop`] or a failure.
    pub fn staff(
        &self,
        assignment: QueueAssignment,
        engine: &Engine,
        control_channel: ControlChannel,
        findings: Sender<OutputRequest>,
    ) -> Result<impl FnOnce() -> RunStats + Send + use<'_>, Failure> {
        let (core, mut dispatcher) =
            (assignment.core, Dispatcher::new(self, assignment.index, engine, self.filters.clone())?);
        // The worker notes finished flows only once it has been asked.
        self.drop_finished_flows(&mut dispatcher.worker);
        let rx_loop = RxLoop::new(self, assignment, dispatcher, control_channel, findings);
        Ok(move || rx_loop.run(core))
    }

    /// The watches on the interfaces that AF_XDP has, each with its interface's place.
    pub fn take_watches(&mut self) -> Vec<(usize, Watch)> {
        self.interfaces
            .iter_mut()
            .enumerate()
            .filter_map(|(at, open)| Some((at, open.take_watch()?)))
            .collect()
    }

    /// The work of one thread, which tells of an interface's other users until the run ends or makes way for them.
    pub fn keep_watch(&self, interface: usize, mut watch: Watch) {
        while !self.is_stopping.load(Ordering::Relaxed) {
            watch.wait();
            if !self.tell_changes(interface, &mut watch) {
                return;
            }
        }
    }

    /// Looks once, and returns whether AF_XDP still has the interface.
    pub fn tell_changes(&self, interface: usize, watch: &mut Watch) -> bool {
        let (name, changes) = (&self.names[interface], watch.look());
        for change in &changes {
            match change {
                Change::Moved(reason) => {
                    console::say(format_args!("{name}: moved to AF_PACKET, since {reason}"))
                }
                Change::Blinded(user) => console::warn(format_args!(
                    "{name}: {user}, and AF_XDP takes those frames away; --capture auto would share them"
                )),
            }
        }
        !matches!(changes[..], [Change::Moved(_)])
    }

    /// Each interface with how it is captured.
    pub fn description(&self) -> String {
        let described = self.names.iter().zip(&self.interfaces);
        let described: Vec<_> =
            described.map(|(name, open)| format!("{name} ({})", open.description())).collect();
        described.join(", ") + if self.reorders { ", merged by arrival time" } else { "" }
    }

    /// Has every worker see to its duty soon.
    pub fn wake(&self) {
        self.handoff.wake_all();
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.wake();
    }

    /// Whether the frame shows that its flow is split between queues. The first that does is reported.
    #[inline]
    pub fn notice_split(&self, frame: &Frame<'_>, source: Source) -> bool {
        let (is_split, interface) =
            (self.splits.reveals_split(frame, source.queue), usize::from(source.interface));
        if is_split {
            self.split_warnings[interface].call_once(|| {
                let name = &self.names[interface];
                let cost = if self.reorders { "costs time" } else { "can lose alerts with reorder=never" };
                console::warn(format_args!(
                    "{name} splits flows between its queues, which {cost}; `nidsd doctor --iface {name}` gives the cure"
                ));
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
        self.interfaces.iter().filter_map(Interface::finished_flows)
    }

    fn update_tables(&self, update: impl Fn(&FinishedFlows) -> std::io::Result<()>) {
        if let Err(error) = self.tables().try_for_each(update) {
            self.table_warning.call_once(|| {
                console::warn(format_args!("xdp.drop-finished can't update its table: {error}"))
            });
        }
    }

    /// What the cards and the XDP programs have dropped.
    pub fn early_drops(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for interface in &self.interfaces {
            let bypassed = interface.finished_flows().and_then(|table| table.dropped().ok()).unwrap_or(0);
            snapshot.counters[Counter::CardDrops] += interface.card_drops().unwrap_or(0);
            snapshot.counters[Counter::Bypassed] += bypassed;
            snapshot.counters[Counter::KernelPackets] += bypassed;
            snapshot.interfaces.push(InterfaceCounts { frames: bypassed, drops: 0 });
        }
        snapshot
    }
}

fn check(config: &Config) -> Result<(), Failure> {
    let (names, SpillPolicy { t1, t2, share }) = (&config.interfaces, config.capture.spill);
    let complaint = if let Some(twice) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
        format!("the interface {} is given twice", names[twice])
    } else if t1 > t2 || t2.max(share) > 100 {
        "spill.t1, spill.t2 and spill.share are percentages, and t1 may not exceed t2".into()
    } else if config.capture.drop_finished && config.engine.vlan_tracking {
        "xdp.drop-finished can't tell VLANs apart; turn it or flow.vlan-tracking off".into()
    } else {
        return Ok(());
    };
    Err(Failure::Usage(complaint))
}

fn is_reordered(config: &Config, card_may_split: bool) -> bool {
    match config.capture.reorder {
        Reorder::Auto => card_may_split || config.interfaces.len() > 1,
        choice => choice == Reorder::Always,
    }
}

fn open(
    config: &Config,
    number: u16,
    name: &str,
    sockets: usize,
) -> Result<(Interface, Vec<(Source, Queue)>), Failure> {
    let (capture, timeouts) = (&config.capture, config.engine.timeouts);
    let queues = Survey::of(name).map_err(Failure::run)?.queues;
    let steering = Card::open(name).map_or(Steering::Unknown, |card| card.steering(queues));
    let may_split = matches!(steering, Steering::Splits | Steering::Unknown);
    let shortest_silence =
        Duration::from_secs(timeouts.tcp_established.min(timeouts.tcp_unestablished).into());
    let options = Options {
        method: capture.method,
        packet_sockets: sockets,
        promiscuous: capture.promiscuous,
        zero_copy: capture.zero_copy,
        // Whether another interface's card splits flows doesn't matter: with several, all are merged.
        arrival_times: is_reordered(config, may_split),
        hints: capture.metadata,
        drop_finished: capture.drop_finished.then_some(shortest_silence),
    };
    let (interface, queues) =
        with_memory_on(node_of(name), || Interface::open(name, &options)).map_err(Failure::run)?;
    if interface.is_xdp() && steering == Steering::Splits {
        console::warn(format_args!(
            "{name}'s RSS key splits flows between its queues; --set card.symmetric-rss=true mends that"
        ));
    }
    if !interface.is_xdp() && (capture.metadata || capture.drop_finished) {
        console::warn(format_args!(
            "{name} is not captured with AF_XDP, so the xdp.* settings have no effect on it"
        ));
    }
    let may_split = may_split && interface.is_xdp() && queues.len() > 1;
    let source = |queue| Source { interface: number, queue, may_split };
    Ok((interface, (0..).map(source).zip(queues).collect()))
}
