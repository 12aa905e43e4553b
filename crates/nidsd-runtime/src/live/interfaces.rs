//! Opens the interfaces, and divides their queues among the workers.

use std::sync::{Arc, Once};
use std::time::Duration;

use nidsd_capture::LiveFilter;
use nidsd_capture::live::{Change, FinishedFlows, Interface, Mode, Options, Queue, Survey, Watch};
use nidsd_engine::{Settings, Timeouts, Worker};
use nidsd_pinner::card::{Card, Steering};
use nidsd_pinner::{SpillPolicy, with_memory_on};
use nidsd_types::{Counter, Frame};

use super::affinity::{CpuAffinity, node_of};
use super::handoff::{HandoffQueues, Inbox};
use super::settings::LiveSettings;
use super::splits::SplitWatch;
use super::stop::StopSignal;
use crate::error::SensorError;
use crate::observer::{Notice, Observer};
use crate::setup::Setup;
use crate::stats::{InterfaceCounts, Snapshot};
use crate::text::counted;

/// How long a flow that another has announced, such as FTP's data channel, may take to begin.
const EXPECTATION_SECONDS: u32 = 300;

/// The open interfaces, and what their workers share. All that needs privileges is done in making it.
pub(super) struct Interfaces {
    pub names: Vec<String>,
    open: Vec<Interface>,
    /// By interface.
    descriptions: Vec<String>,
    /// By interface, or none.
    pub filters: Vec<LiveFilter>,
    pub handoff: Arc<HandoffQueues>,
    pub stop: Arc<StopSignal>,
    pub observer: Arc<dyn Observer>,
    /// Whether frames are merged by arrival time before they are inspected.
    pub reorders: bool,
    /// The policy, and the silence after which an address pair is new again.
    pub spill: Option<(SpillPolicy, Duration)>,
    splits: SplitWatch,
    /// By interface.
    split_warnings: Vec<Once>,
    table_warning: Once,
}

/// Where a queue's frames come from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// Its place in the settings.
    pub interface: u16,
    queue: u16,
    /// Whether its card may put a flow's two directions on different queues.
    pub may_split: bool,
}

/// One worker's share of the interfaces.
pub(super) struct QueueAssignment {
    pub index: usize,
    pub queues: Vec<(Origin, Queue)>,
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
        live.check()?;
        let (names, timeouts) = (live.interfaces.clone(), settings.timeouts);
        let affinity = CpuAffinity::for_interfaces(&names);

        let (mut interfaces, mut queues, mut filters) = (Vec::new(), Vec::new(), Vec::new());
        let mut descriptions = Vec::new();
        for (number, name) in (0..).zip(&names) {
            let (interface, own) =
                open(live, timeouts, number, name, workers.unwrap_or(affinity.near), &**observer)?;
            let own_filter =
                filter.as_ref().map(|filter| LiveFilter::new(filter, name, own[0].1.link_type())).transpose();
            filters.extend(own_filter.map_err(|error| SensorError::Settings(format!("{name}: {error}")))?);
            descriptions.push(format!("{name} ({})", describe(interface.mode(), own.len())));
            interfaces.push(interface);
            queues.extend(own);
        }
        let reorders = live.is_reordered(queues.iter().any(|(origin, _)| origin.may_split));
        let last_queue = queues.iter().map(|(origin, _)| usize::from(origin.queue)).max();
        let workers = workers.unwrap_or(last_queue.unwrap_or(0) + 1);
        let (handoff, inboxes) = HandoffQueues::new(workers).map_err(SensorError::io)?;
        let assignment = |(index, inbox)| QueueAssignment {
            index,
            queues: Vec::new(),
            inbox,
            core: affinity.core_of(index),
        };
        let mut assignments: Vec<_> = inboxes.into_iter().enumerate().map(assignment).collect();
        // Queue n of every interface is where a card with the symmetric key puts worker n's flows.
        for (origin, queue) in queues {
            assignments[usize::from(origin.queue) % workers].queues.push((origin, queue));
        }

        let lifetime =
            [timeouts.tcp_established, timeouts.tcp_unestablished, timeouts.answered, timeouts.unanswered];
        let lifetime = Duration::from_secs(lifetime.into_iter().fold(EXPECTATION_SECONDS, u32::max).into());
        let handoff = Arc::new(handoff);
        let interfaces = Self {
            split_warnings: names.iter().map(|_| Once::new()).collect(),
            names,
            open: interfaces,
            descriptions,
            filters,
            stop: Arc::new(StopSignal::new(handoff.clone()).map_err(SensorError::io)?),
            handoff,
            observer: observer.clone(),
            reorders,
            spill: (live.spills && workers > 1).then_some((live.spill, lifetime)),
            splits: SplitWatch::new(),
            table_warning: Once::new(),
        };
        Ok((interfaces, assignments))
    }

    /// The watches on the interfaces that AF_XDP has, each with its interface's place.
    pub fn take_watches(&mut self) -> Vec<(usize, Watch)> {
        self.open.iter_mut().enumerate().filter_map(|(at, open)| Some((at, open.take_watch()?))).collect()
    }

    /// The work of one thread, which tells of an interface's other users until the run ends or makes way for them.
    pub fn keep_watch(&self, interface: usize, mut watch: Watch) {
        while !self.stop.is_set() {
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
            self.observer.notice(match change {
                Change::Moved(reason) => Notice::Info(format!("{name}: moved to AF_PACKET, since {reason}")),
                Change::Blinded(user) => Notice::Warning(format!(
                    "{name}: {user}, and AF_XDP takes those frames away; --capture auto would share them"
                )),
            });
        }
        !matches!(changes[..], [Change::Moved(_)])
    }

    /// Each interface with how it is captured.
    pub fn description(&self) -> String {
        self.descriptions.join(", ") + if self.reorders { ", merged by arrival time" } else { "" }
    }

    /// Whether the frame shows that its flow is split between queues. The first that does is reported.
    #[inline]
    pub fn notice_split(&self, frame: &Frame<'_>, origin: Origin) -> bool {
        let (is_split, interface) =
            (self.splits.reveals_split(frame, origin.queue), usize::from(origin.interface));
        if is_split {
            self.split_warnings[interface].call_once(|| {
                let name = &self.names[interface];
                let cost = if self.reorders { "costs time" } else { "can lose alerts with reorder=never" };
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
        self.open.iter().filter_map(Interface::finished_flows)
    }

    fn update_tables(&self, update: impl Fn(&FinishedFlows) -> std::io::Result<()>) {
        if let Err(error) = self.tables().try_for_each(update) {
            self.table_warning.call_once(|| {
                self.observer
                    .notice(Notice::Warning(format!("xdp.drop-finished can't update its table: {error}")))
            });
        }
    }

    /// What the cards and the XDP programs have dropped.
    pub fn early_drops(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for interface in &self.open {
            let bypassed = interface.finished_flows().and_then(|table| table.dropped().ok()).unwrap_or(0);
            snapshot.counters[Counter::CardDrops] += interface.card_drops().unwrap_or(0);
            snapshot.counters[Counter::Bypassed] += bypassed;
            snapshot.counters[Counter::KernelPackets] += bypassed;
            snapshot.interfaces.push(InterfaceCounts { frames: bypassed, drops: 0 });
        }
        snapshot
    }
}

fn open(
    live: &LiveSettings,
    timeouts: Timeouts,
    number: u16,
    name: &str,
    sockets: usize,
    observer: &dyn Observer,
) -> Result<(Interface, Vec<(Origin, Queue)>), SensorError> {
    let queues = Survey::of(name).map_err(SensorError::io)?.queues;
    let steering = Card::open(name).map_or(Steering::Unknown, |card| card.steering(queues));
    let may_split = matches!(steering, Steering::Splits | Steering::Unknown);
    let shortest_silence =
        Duration::from_secs(timeouts.tcp_established.min(timeouts.tcp_unestablished).into());
    let options = Options {
        method: live.method,
        packet_sockets: sockets,
        promiscuous: live.promiscuous,
        zero_copy: live.zero_copy,
        // Whether another interface's card splits flows doesn't matter: with several, all are merged.
        arrival_times: live.is_reordered(may_split),
        hints: live.metadata,
        drop_finished: live.drop_finished.then_some(shortest_silence),
    };
    let (interface, queues) =
        with_memory_on(node_of(name), || Interface::open(name, &options)).map_err(SensorError::io)?;
    if interface.is_xdp() && steering == Steering::Splits {
        observer.notice(Notice::Warning(format!(
            "{name}'s RSS key splits flows between its queues; --set card.symmetric-rss=true mends that"
        )));
    }
    if !interface.is_xdp() && (live.metadata || live.drop_finished) {
        observer.notice(Notice::Warning(format!(
            "{name} is not captured with AF_XDP, so the xdp.* settings have no effect on it"
        )));
    }
    let may_split = may_split && interface.is_xdp() && queues.len() > 1;
    let origin = |queue| Origin { interface: number, queue, may_split };
    Ok((interface, (0..).map(origin).zip(queues).collect()))
}

fn describe(mode: &Mode, queues: usize) -> String {
    match mode {
        Mode::Xdp { is_zero_copy, is_native } => format!(
            "AF_XDP, {}, {} mode{}",
            counted(queues, "queue"),
            if *is_zero_copy { "zero-copy" } else { "copy" },
            if *is_native { "" } else { ", generic XDP" },
        ),
        Mode::Packet { why_not_xdp } => {
            let reason = why_not_xdp.as_ref().map(|reason| format!(" (not AF_XDP: {reason})"));
            format!("AF_PACKET, {}{}", counted(queues, "socket"), reason.unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_has_the_method_its_queues_and_what_slows_it() {
        let generic = Mode::Xdp { is_zero_copy: false, is_native: false };
        assert_eq!(describe(&generic, 1), "AF_XDP, 1 queue, copy mode, generic XDP");
        let packet = Mode::Packet { why_not_xdp: Some("it is in use".into()) };
        assert_eq!(describe(&packet, 2), "AF_PACKET, 2 sockets (not AF_XDP: it is in use)");
    }
}
