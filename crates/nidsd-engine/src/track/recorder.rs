//! Notes of each packet what only logs and `flow.elephant` need. It lies apart from the flows, so that they are no
//! larger without those.

use std::collections::VecDeque;
use std::sync::Arc;

use nidsd_detect::{Order, Ruleset};
use nidsd_packet::{Packet, Transport};
use nidsd_protocols::ProtocolId;
use nidsd_reassembly::Slot;
use nidsd_rules::Rule;
use nidsd_types::{Ether, FlowKey, FlowSummary, LinkType, TcpState, reserve_slots};

use super::flow::Flow;
use super::planner::Planner;
use super::tcp_state;
use super::tracker::Tracker;
use crate::{PacketMeta, Settings};

/// For each end of a flow.
const MOST_MAC_ADDRESSES: usize = 10;
/// While a rule asks for elephants and no setting says what one is.
const ELEPHANT_BYTES: u64 = 1 << 30;
const DISTANT: i64 = 256 << 10;

pub(super) struct Recorder {
    logs_flows: bool,
    logs_ether: bool,
    logs_arp: bool,
    /// `None` unless tagged packets are logged.
    tagging: Option<Tagging>,
    /// By slot.
    flows: Vec<FlowRecord>,
}

/// The rules that have a `tag`. A match is known only once its batch is verified, so the frames that it might ask for
/// must all go along in the batch.
#[derive(Default)]
struct Tagging {
    /// The planner's, when the rest was taken from its rules.
    generation: Option<u16>,
    rules: Vec<Arc<Rule>>,
    tags_hosts: bool,
}

/// It goes by the sides of the flow's key, since which is the client may turn out late. Side 0 is the source.
#[derive(Default)]
struct FlowRecord {
    summary: FlowSummary,
    ether: Option<Box<Ether>>,
    rates: Option<Box<[Rate; 2]>>,
    may_be_tagged: bool,
    /// What that was last decided by: the rules' generation, the client's side and the protocol.
    judged_by: Option<(u16, u8, Option<ProtocolId>)>,
}

/// What one end has sent lately.
#[derive(Default)]
struct Rate {
    /// Each recent second in which it sent, with its total before that.
    starts: VecDeque<(u64, u64)>,
    total: u64,
}

impl Rate {
    /// Takes its new `total`, and gives the bytes of the last `seconds`.
    fn update(&mut self, now: u64, total: u64, seconds: u32) -> u64 {
        let before = std::mem::replace(&mut self.total, total);
        if self.starts.back().is_none_or(|&(second, _)| second < now) {
            self.starts.push_back((now, before));
        }
        while self.starts.front().is_some_and(|&(second, _)| second + u64::from(seconds.max(1)) <= now) {
            self.starts.pop_front();
        }
        total - self.starts.front().map_or(before, |start| start.1)
    }
}

impl Recorder {
    pub fn new(Settings { reporting, .. }: &Settings, rules: &Ruleset) -> Option<Box<Self>> {
        let [flow, netflow, anomaly, packet, arp] =
            ["flow", "netflow", "anomaly", "packet", "arp"].map(|kind| reporting.logs.contains(kind));
        let recorder = Self {
            logs_flows: flow || netflow,
            logs_ether: reporting.ethernet,
            logs_arp: arp,
            tagging: packet.then(Tagging::default),
            flows: Vec::new(),
        };
        (recorder.logs_flows || anomaly || packet || arp || rules.tests_elephants())
            .then(|| Box::new(recorder))
    }
}

#[inline]
fn record_of(flows: &mut Vec<FlowRecord>, slot: Slot) -> &mut FlowRecord {
    if slot.index() >= flows.len() {
        reserve_slots(flows, slot.index() + 1);
        flows.resize_with(slot.index() + 1, FlowRecord::default);
    }
    &mut flows[slot.index()]
}

/// Whether the rule's header, direction and protocol fit the flow.
fn may_match(rule: &Rule, key: &FlowKey, flow: &Flow) -> bool {
    let fits = |side: usize| {
        rule.directions.contains(flow.direction_of(side))
            && rule.header.admits(key.endpoint(side), key.endpoint(1 - side), rule.services.is_none())
    };
    rule.header.ip_protocols.contains(key.protocol().into())
        && rule.apps.is_none_or(|apps| flow.session.protocol().is_some_and(|app| apps.contains(app)))
        && (fits(0) || fits(1))
}

impl Tagging {
    fn update(&mut self, Planner { rules, generation, .. }: &Planner) {
        if self.generation.replace(*generation) != Some(*generation) {
            (self.rules, self.tags_hosts) = (rules.tagging_rules().cloned().collect(), rules.tags_hosts());
        }
    }

    fn may_want(&self, record: &mut FlowRecord, key: &FlowKey, flow: &Flow) -> bool {
        let facts = Some((flow.generation, flow.client_side() as u8, flow.session.protocol()));
        if std::mem::replace(&mut record.judged_by, facts) != facts {
            record.may_be_tagged |=
                self.tags_hosts || self.rules.iter().any(|rule| may_match(rule, key, flow));
        }
        record.may_be_tagged
    }
}

impl FlowRecord {
    fn note_packet(&mut self, packet: &Packet<'_>, flow: &Flow, side: usize) {
        let (summary, hop_limit) = (&mut self.summary, packet.ip.hop_limit());
        let sender = &mut summary.senders[side];
        let (least, greatest) = sender.hop_limits.unwrap_or((hop_limit, hop_limit));
        sender.hop_limits = Some((least.min(hop_limit), greatest.max(hop_limit)));
        match packet.transport {
            Transport::Tcp(tcp) => {
                let stream = &flow.sides[side].stream;
                sender.tcp_flags |= tcp.flags();
                sender.has_distant_segment |=
                    stream.has_stored_bytes() && stream.ahead_by(tcp.sequence()) >= DISTANT;
                summary.tcp_state =
                    tcp_state::after(summary.tcp_state, tcp.flags(), side == flow.client_side());
            }
            Transport::Icmp(icmp) => _ = sender.icmp.get_or_insert((icmp.kind(), icmp.code())),
            _ => summary.spi = packet.spi().or(summary.spi),
        }
    }

    #[inline(never)]
    fn note_rate(&mut self, flow: &mut Flow, side: usize, now: u64, settings: &Settings) {
        let rate = &mut self.rates.get_or_insert_default()[side];
        let least = if settings.elephant_bytes == 0 { ELEPHANT_BYTES } else { settings.elephant_bytes };
        if rate.update(now, flow.sides[side].bytes, settings.elephant_seconds) >= least {
            (flow.sides[side].is_elephant, self.summary.is_elephant) = (true, true);
        }
    }

    #[cold]
    fn note_addresses(&mut self, frame: &[u8], side: usize) {
        let [destination, source, ..] = frame.as_chunks().0 else { return };
        let ether = &mut **self.ether.get_or_insert_default();
        let by_side = if side == 0 { [source, destination] } else { [destination, source] };
        for (known, address) in [&mut ether.sources, &mut ether.destinations].into_iter().zip(by_side) {
            if known.len() < MOST_MAC_ADDRESSES && !known.contains(address) {
                known.push(*address);
            }
        }
    }
}

impl Tracker {
    /// Call it once the packet has been through its flow.
    #[inline(never)]
    pub(super) fn record(
        &mut self,
        packet: Packet<'_>,
        frame: &[u8],
        meta: PacketMeta,
        slot: Slot,
        side: usize,
        order: Order,
    ) {
        let (Some(recorder), (key, flow)) = (&mut self.recorder, self.flows.get_mut(slot)) else { return };
        let (record, link) = (record_of(&mut recorder.flows, slot), meta.link);
        if self.settings.elephant_bytes > 0 || self.planner.rules.tests_elephants() {
            record.note_rate(flow, side, meta.stamp.clock.seconds(), &self.settings);
        }
        let logs_arp = recorder.logs_arp && order == meta.order(0);
        if recorder.logs_flows {
            record.note_packet(&packet, flow, side);
            if recorder.logs_ether && link == LinkType::ETHERNET {
                record.note_addresses(frame, side);
            }
        }
        if let Some(tagging) = &mut recorder.tagging {
            tagging.update(&self.planner);
            if tagging.may_want(record, key, flow) {
                self.jobs.add_taggable(flow.direction_of(side), link, frame);
            }
        }
        self.log_limits(slot, order);
        if logs_arp && let Some(message) = packet.inner_arp(&self.tunnels) {
            // GRE may carry it with no link header.
            let bare = || (LinkType::ETHERNET, [&[0; 12][..], &[8, 6], message].concat());
            let (link, frame) =
                packet.inner_frame(&self.tunnels).map_or_else(bare, |(link, it)| (link, it.into()));
            let mut meta = meta;
            meta.link = link;
            self.track_undecoded(&frame, meta);
        }
    }

    /// Call it before the flow ends.
    #[inline]
    pub(super) fn summarise(&mut self, slot: Slot) {
        let Some(recorder) = &mut self.recorder else { return };
        let FlowRecord { mut summary, mut ether, .. } = std::mem::take(record_of(&mut recorder.flows, slot));
        if !recorder.logs_flows {
            return;
        }
        let flow = self.flows.get_mut(slot).1;
        if flow.client_side() == 1 {
            summary.senders.reverse();
            ether.iter_mut().for_each(|ether| std::mem::swap(&mut ether.sources, &mut ether.destinations));
        }
        if !flow.saw_handshake && !self.settings.midstream {
            summary.tcp_state = None;
        } else if flow.was_reset {
            summary.tcp_state = summary.tcp_state.and(Some(TcpState::Closed));
        }
        let of_server =
            self.anomaly_watch.as_ref().and_then(|watch| watch.other_protocol_of_server(slot, flow));
        summary.server_protocol = of_server.map(Into::into);
        self.jobs.add_summary(summary, ether);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_seconds_stop_counting() {
        let mut rate = Rate::default();
        let sent =
            [(5, 10), (5, 30), (6, 60), (7, 61), (99, 63)].map(|(now, total)| rate.update(now, total, 2));
        assert_eq!(sent, [10, 30, 60, 31, 2]);
    }
}
