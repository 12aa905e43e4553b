//! Inline, keeps from a flow the packets that must not reach it, and notes what each packet costs it.
//!
//! A receiver must end up with no bytes but those that were inspected, in the order in which they were.

use std::ops::Range;

use nidsd_detect::{Job, Order, Place};
use nidsd_packet::tcp_flag::{ACK, PSH, RST, SYN};
use nidsd_packet::{Packet, Tcp, Transport};
use nidsd_reassembly::{DatagramKey, FURTHEST_AHEAD, SentBytes, Slot};
use nidsd_types::{Counter, Counters, DropReason, EndReason, FlowKey, ip_protocol, reserve_slots};

use super::flow::{Flow, is_syn_ack};
use super::tracker::Tracker;
use crate::inline::{Exception, FragmentNote, Inline, InlineState, PacketAction, PacketNote, Scope};
use crate::{PacketMeta, Settings};

/// The unacknowledged bytes that are kept of a direction, and of one whose receiver is never heard.
const MOST_KEPT: usize = 64 << 20;
const MOST_KEPT_UNANSWERED: usize = 1 << 20;
/// How far around a segment that is out of order the rules that drop look.
const STRETCH_REACH: u64 = 8 << 10;
/// More than storing a segment takes besides its bytes.
const STORING_OVERHEAD: usize = 1024;

/// The counters that grow while a packet is tracked if its flow meets a case, the strictest first.
const LIMIT_COUNTERS: [(Counter, Exception); 9] = [
    (Counter::TcpHolesAbandoned, Exception::Memory),
    (Counter::TcpTooManyHoles, Exception::Memory),
    (Counter::DecompressionLimit, Exception::Work),
    (Counter::HeaderLimit, Exception::Work),
    (Counter::TransactionsEvicted, Exception::Work),
    (Counter::TcpPastDepthBytes, Exception::Depth),
    (Counter::BodyPastLimitBytes, Exception::Depth),
    (Counter::UnparsedBytes, Exception::Unparsed),
    (Counter::DecompressionErrors, Exception::Unparsed),
];

/// The packet at hand.
pub(super) struct Layer<'a> {
    pub packet: &'a Packet<'a>,
    pub frame: &'a [u8],
    pub meta: &'a PacketMeta,
    pub side: usize,
    pub order: Order,
}

/// What is kept of a TCP connection. The arrays are by side.
#[derive(Default)]
struct Connection {
    sent: [SentBytes; 2],
    has_sent_urgent_data: [bool; 2],
    /// It took the ports of one that the server may still have, and the server has yet to accept it.
    awaits_answer: bool,
}

impl Connection {
    fn memory(&self) -> usize {
        size_of::<Self>() + self.sent[0].memory() + self.sent[1].memory()
    }
}

pub(crate) struct Normalizer {
    policies: Inline,
    logs_drops: bool,
    pub can_drop: bool,
    pub state: InlineState,
    /// By slot.
    connections: Vec<Option<Box<Connection>>>,
    /// The counters of [`LIMIT_COUNTERS`] before the packet at hand.
    before: [u64; LIMIT_COUNTERS.len()],
    /// Its payload goes in its sent bytes.
    is_kept: bool,
    /// Its flow was established before it.
    was_established: bool,
    /// It takes the place of a connection whose server was heard.
    pub(super) is_successor: bool,
}

impl Normalizer {
    pub fn new(settings: &Settings) -> Option<Box<Self>> {
        Some(Box::new(Self {
            policies: settings.inline?,
            logs_drops: settings.reporting.logs.contains("drop"),
            can_drop: false,
            state: InlineState::new(settings.host_table_capacity()),
            connections: Vec::new(),
            before: [0; _],
            is_kept: false,
            was_established: false,
            is_successor: false,
        }))
    }

    pub fn memory_of(&self, slot: Slot) -> usize {
        self.connections.get(slot.index()).and_then(Option::as_deref).map_or(0, Connection::memory)
    }

    pub(super) fn scope_at(&self, depth: u8) -> u32 {
        if self.policies.tunnel_tracking { u32::from(depth) << 2 } else { 0 }
    }

    /// Keeps apart what must not share a verdict. Each host's pings, with their replies, are a flow of their own.
    pub(super) fn scope_of(&self, packet: &Packet<'_>, depth: u8) -> u32 {
        let is_upward = packet.ip.source() < packet.ip.destination();
        let of_ping = match packet.transport {
            Transport::Icmp(icmp) => match (icmp.kind(), packet.ip.is_v6()) {
                (8, false) | (128, true) => 1 + u32::from(is_upward),
                (0, false) | (129, true) => 1 + u32::from(!is_upward),
                _ => 0,
            },
            _ => 0,
        };
        self.scope_at(depth) | of_ping
    }

    /// Whether this segment opens a new connection on the ports of a blocked one.
    pub(super) fn reopens(&self, flow: &Flow, tcp: Tcp<'_>, side: usize) -> bool {
        tcp.flags() & (SYN | ACK) == SYN
            && side == flow.client_side()
            && flow.sides[side].stream.origin() != Some(first_byte(tcp))
            && self.state.flow_actions.get(&flow.id).is_some_and(|flow_action| flow_action.blocked.is_some())
    }

    fn connection(&mut self, slot: Slot, memory: &mut usize) -> &mut Connection {
        if slot.index() >= self.connections.len() {
            reserve_slots(&mut self.connections, slot.index() + 1);
            self.connections.resize_with(slot.index() + 1, || None);
        }
        self.connections[slot.index()].get_or_insert_with(|| {
            *memory += size_of::<Connection>();
            Box::default()
        })
    }

    /// The strictest action for the counters that have grown since `self.before`.
    fn limit_action(&self, settings: &Settings, counters: &mut Counters) -> Option<PacketAction> {
        let (mut strictest, mut last) = (None::<PacketAction>, None);
        for ((counter, mut exception), before) in LIMIT_COUNTERS.into_iter().zip(self.before) {
            // A user who sets a limit on bodies expects longer ones.
            if counter == Counter::DecompressionLimit && settings.body_limit > 0 {
                exception = Exception::Depth;
            }
            if counters[counter] > before && last.replace(exception) != Some(exception) {
                let action = self.policies.apply(exception, counters);
                strictest = strictest.filter(|it| !it.verdict.forwards()).or(action).or(strictest);
            }
        }
        strictest
    }
}

fn first_byte(tcp: Tcp<'_>) -> u32 {
    tcp.sequence().wrapping_add(u32::from(tcp.flags() & SYN != 0))
}

/// Whether a segment has bytes that the stream will never have, and that can't be compared with any it has had.
fn is_unverifiable(sent_bytes: &SentBytes, flow: &Flow, side: usize, sequence: u32, payload: &[u8]) -> bool {
    let sender = &flow.sides[side];
    let (ahead, delivered) = (sender.stream.ahead_by(sequence), sender.stream.delivered() as i64);
    if sender.is_bypassed || ahead >= 0 {
        return !sender.is_bypassed && ahead > FURTHEST_AHEAD;
    }
    // A flow that was joined late may well repeat what came before.
    let unseen = if flow.saw_handshake { 0 } else { (-ahead - delivered).max(0) };
    let (start, end) = (delivered + ahead + unseen, delivered + (ahead + payload.len() as i64).min(0));
    let (sequence, length) = (sequence.wrapping_add(unseen as u32), (end - start).max(0) as usize);
    match length {
        0 => false,
        _ if start < 0 || sender.stream.has_gap_in(start as u64..end as u64) => {
            !sent_bytes.holds(sequence, length)
        }
        _ => !sent_bytes.accounts_for(sequence, length),
    }
}

impl Tracker {
    pub fn normalizer(&mut self) -> &mut Normalizer {
        self.normalizer.as_mut().expect("the settings are for inline")
    }

    /// Leaves a note for a packet.
    pub(super) fn add_note(
        &mut self,
        layer: &Layer<'_>,
        slot: Option<Slot>,
        bytes: Range<i64>,
        action: Option<PacketAction>,
    ) {
        let &Layer { packet: Packet { ip, .. }, meta, side, order, .. } = layer;
        let flow = slot.and_then(|slot| Some((self.flows.peek(slot)?.id, slot)));
        let fragment = DatagramKey::of(ip).map(|key| FragmentNote {
            key,
            hop_limit: ip.hop_limit(),
            overlaps: meta.overlaps,
        });
        let drop_context = self.normalizer().logs_drops.then(|| self.drop_context(layer, slot));
        let state = &mut self.normalizer().state;
        state.drop_contexts.extend(drop_context);
        state.notes.push(PacketNote { order, flow, side, bytes, action, fragment });
    }

    /// For a packet that needs a new flow. Says whether it was turned away.
    pub(super) fn refuses_new_flow(&mut self, layer: &Layer<'_>) -> bool {
        let policies = self.normalizer().policies;
        let is_full = !self.has_room_for_a_flow();
        let action = is_full.then(|| policies.apply(Exception::FlowTable, &mut self.counters)).flatten();
        action.inspect(|_| self.add_note(layer, None, 0..0, action)).is_some()
    }

    /// For an ICMP error about the flow with this key. Says whether it is dropped with that flow.
    pub(super) fn drops_with(&mut self, layer: &Layer<'_>, key: &FlowKey) -> bool {
        let slot = self.flows.find(key);
        let id = slot.and_then(|slot| self.flows.peek(slot)).map(|flow| flow.id);
        let is_blocked = id.and_then(|id| self.normalizer().state.flow_actions.get(&id)?.blocked).is_some();
        if is_blocked {
            self.add_note(layer, slot, 0..0, None);
        }
        is_blocked
    }

    /// Call it before the packet goes through its flow. Says whether it may.
    #[inline(never)]
    pub(super) fn before_packet(&mut self, layer: &Layer<'_>, slot: Slot) -> bool {
        let (mut bytes, mut action) = (0..0, None);
        let Self { normalizer: Some(normalizer), flows, counters, memory, .. } = self else { return true };
        let (key, flow) = flows.get_mut(slot);
        let (is_new, is_successor) =
            (flow.sides.iter().all(|side| side.packets == 0), std::mem::take(&mut normalizer.is_successor));
        (normalizer.is_kept, normalizer.before) =
            (false, LIMIT_COUNTERS.map(|(counter, _)| counters[counter]));
        normalizer.was_established = flow.is_established;
        if let (Transport::Tcp(tcp), true) = (layer.packet.transport, is_new) {
            match (normalizer.state.recall(key, layer.order.time), tcp.flags() & (SYN | ACK) == SYN) {
                (Some(_), true) => normalizer.connection(slot, memory).awaits_answer = true,
                (None, true) if is_successor => normalizer.connection(slot, memory).awaits_answer = true,
                (Some(reason), false) if !is_syn_ack(&tcp) => normalizer
                    .state
                    .flow_actions
                    .entry(flow.id)
                    .or_default()
                    .apply(PacketAction::new(reason, Scope::Flow), None),
                _ => {}
            }
        }
        let flow_action = normalizer.state.flow_actions.get(&flow.id);
        let (mut goes_on, is_passed) =
            flow_action.map_or((true, false), |it| (it.blocked.is_none(), it.is_passed));
        if let (Transport::Tcp(tcp), true) = (layer.packet.transport, goes_on && !is_passed) {
            match self.check_segment(tcp, layer, slot) {
                Ok(outcome) => (bytes, action) = outcome,
                Err(refusal) => (goes_on, action) = (false, Some(refusal)),
            }
        }
        self.add_note(layer, Some(slot), bytes, action);
        goes_on
    }

    /// The segment's offsets and what is against it so far, or why it is kept from its flow.
    fn check_segment(
        &mut self,
        tcp: Tcp<'_>,
        &Layer { packet: &Packet { payload, .. }, side, .. }: &Layer<'_>,
        slot: Slot,
    ) -> Result<(Range<i64>, Option<PacketAction>), PacketAction> {
        let Self { normalizer: Some(normalizer), flows, counters, memory, settings, .. } = self else {
            return Ok((0..0, None));
        };
        let (flow, flags, sequence, policies) =
            (&*flows.get_mut(slot).1, tcp.flags(), first_byte(tcp), normalizer.policies);
        let is_midstream = !flow.saw_handshake && flags & SYN == 0;
        let is_due = policies.midstream.drops() || flow.sides.iter().all(|side| side.packets == 0);
        let mut action = None;
        for (applies, exception) in
            [(is_midstream && is_due, Exception::Midstream), (tcp.urgent_at().is_some(), Exception::Urgent)]
        {
            action = applies.then(|| policies.apply(exception, counters)).flatten().or(action);
            action.filter(|it| !it.verdict.forwards()).map_or(Ok(()), Err)?;
        }
        if let Some(connection) = normalizer.connections.get_mut(slot.index()).and_then(Option::as_mut) {
            connection.awaits_answer &= !(is_syn_ack(&tcp) && side != flow.client_side());
            if flags & (ACK | RST) == ACK {
                let (sent_bytes, receiver) = (&mut connection.sent[1 - side], &flow.sides[1 - side]);
                *memory -= sent_bytes.memory();
                sent_bytes.acknowledge(tcp.acknowledgement(), !receiver.is_bypassed && !receiver.sent_fin);
                *memory += sent_bytes.memory();
            }
        }
        // Hosts discard a reset's payload.
        if payload.is_empty() || flags & RST != 0 || (is_midstream && !settings.midstream) {
            return Ok((0..0, action));
        }

        let (connection, sender) = (normalizer.connection(slot, memory), &flow.sides[side]);
        let (sent_bytes, ahead) = (&connection.sent[side], sender.stream.ahead_by(sequence));
        let may_be_keep_alive = ahead == -1 || sender.stream.origin().is_none();
        if payload.len() == 1
            && flags & (PSH | SYN) == 0
            && may_be_keep_alive
            && sent_bytes.is_acknowledged(sequence)
        {
            return Ok((0..0, action));
        }
        if connection.awaits_answer && flags & SYN == 0 {
            return Err(PacketAction::new(DropReason::Stream, Scope::Frame));
        }
        // Other flows may have used the memory up, and the sender will try again.
        if ahead > 0
            && policies.memory.drops()
            && self.stream_memory + payload.len() + STORING_OVERHEAD > settings.stream_memory
        {
            counters[Counter::MemoryExceptions] += 1;
            return Err(PacketAction::new(DropReason::Memory, Scope::Frame));
        }
        connection.has_sent_urgent_data[side] |= tcp.urgent_at().is_some();
        // Its other bytes are inspected all the same, and stand for any later copy.
        let is_unverifiable = is_unverifiable(sent_bytes, flow, side, sequence, payload);
        if is_unverifiable || sent_bytes.differs(sequence, payload) {
            action = Some(PacketAction::new(DropReason::Stream, Scope::Frame));
        }
        normalizer.is_kept = !sender.is_bypassed && !is_unverifiable;
        // Rules have taken the stream for ended, but its receiver may have ignored the FIN or the reset.
        if (flow.was_reset || sender.sent_fin)
            && sender.stream.delivered() > 0
            && ahead + payload.len() as i64 > 0
        {
            action = Some(PacketAction::new(DropReason::Stream, Scope::Bytes));
        }
        let start = sender.stream.delivered() as i64 + ahead;
        Ok((start..start + payload.len() as i64, action))
    }

    /// Call it once the packet has been through its flow.
    #[inline(never)]
    pub(super) fn after_packet(&mut self, layer: &Layer<'_>, slot: Slot) {
        let Self { normalizer: Some(normalizer), flows, counters, memory, settings, jobs, planner, .. } =
            self
        else {
            return;
        };
        if let Some((action, note)) =
            normalizer.limit_action(settings, counters).zip(normalizer.state.notes.last_mut())
            && note.action.is_none_or(|_| !action.verdict.forwards())
        {
            note.action = Some(action);
        }
        // Rules that forbid what no `pass` rule allows count on the handshake's last segment getting through.
        if !normalizer.was_established
            && layer.packet.payload.is_empty()
            && matches!(layer.packet.transport, Transport::Tcp(_))
        {
            jobs.last_of(layer.order).into_iter().for_each(|job| job.facts.is_established = false);
        }
        let (Transport::Tcp(tcp), true) = (layer.packet.transport, normalizer.is_kept) else { return };
        let (&Layer { packet, side, order, .. }, (key, flow)) = (layer, flows.get_mut(slot));
        let (stream, sequence, length) = (&flow.sides[side].stream, first_byte(tcp), packet.payload.len());
        let (ahead, can_drop) = (stream.ahead_by(sequence), normalizer.can_drop);
        let Connection { sent, has_sent_urgent_data, .. } = normalizer.connection(slot, memory);
        let sent_bytes = &mut sent[side];
        *memory -= sent_bytes.memory();
        sent_bytes.add(sequence, packet.payload);
        let most = if flow.sides[1 - side].packets == 0 { MOST_KEPT_UNANSWERED } else { MOST_KEPT };
        sent_bytes.limit(sequence.wrapping_sub(ahead as u32), most);
        *memory += sent_bytes.memory();

        // The stream has not seen these bytes yet, never will, or may have seen them otherwise than the receiver.
        let is_apart = ahead > 0 || -ahead > stream.delivered() as i64 || has_sent_urgent_data[side];
        if can_drop
            && is_apart
            && let bytes = sent_bytes.run_around(sequence, length, STRETCH_REACH)
            && !bytes.is_empty()
        {
            let mut stretch = *packet;
            stretch.payload = &bytes;
            let job = jobs.packet_job(
                &planner.rules,
                flow.plan,
                &stretch,
                flow.direction_of(side),
                Place::Alone,
                None,
            );
            jobs.add_stretch();
            jobs.push(|| Job { packet: Some(job), ..flow.job(key, slot, order) });
        }
    }

    /// Applies the policy to a flow that is about to be shed for its memory.
    pub(super) fn note_shedding(&mut self, slot: Slot) {
        let Self { normalizer: Some(normalizer), flows, counters, .. } = self else { return };
        let (key, flow) = flows.get_mut(slot);
        let closes =
            normalizer.policies.apply(Exception::Memory, counters).is_some_and(|it| !it.verdict.forwards());
        let is_passed =
            normalizer.state.flow_actions.get(&flow.id).is_some_and(|flow_action| flow_action.is_passed);
        if closes && !is_passed && key.protocol() == ip_protocol::TCP {
            normalizer.state.remember(*key, DropReason::ClosedFlow, flow.last_seen());
        }
    }

    /// Call it before the flow ends.
    #[inline(never)]
    pub(super) fn release(&mut self, slot: Slot, reason: EndReason) {
        let Self { normalizer: Some(normalizer), flows, memory, .. } = self else { return };
        let (key, flow) = flows.get_mut(slot);
        let connection = (key.protocol() == ip_protocol::TCP).then(|| (*key, flow.last_seen()));
        *memory -= normalizer.memory_of(slot);
        normalizer.connections.get_mut(slot.index()).and_then(Option::take);
        normalizer.state.end(flow.id, connection.filter(|_| reason != EndReason::Reused));
    }
}
