//! Inline, keeps from a flow the packets that must not reach it, and notes what each packet costs it.
//!
//! A receiver must end up with no bytes but those that were inspected, in the order in which they were.

use std::ops::Range;

use nidsd_detect::{Job, Order, Place};
use nidsd_packet::tcp_flag::{ACK, PSH, RST, SYN};
use nidsd_packet::{Packet, Tcp, Transport};
use nidsd_reassembly::{DatagramKey, FURTHEST_AHEAD, Ledger, Slot};
use nidsd_types::{Counter, Counters, DropReason, EndReason, ip_protocol, reserve_slots};

use super::flow::{Flow, is_syn_ack};
use super::tracker::Tracker;
use crate::inline::{Docket, Exception, FragmentNote, Inline, Passage, Penalty, Scope};
use crate::{PacketMeta, Settings};

/// The unacknowledged bytes that are kept of a direction, and of one whose receiver is never heard.
const MOST_KEPT: usize = 64 << 20;
const MOST_KEPT_UNANSWERED: usize = 1 << 20;
/// How far around a segment that is out of order the rules that drop look.
const STRETCH_REACH: u64 = 8 << 10;
/// More than storing a segment takes besides its bytes.
const STORING_OVERHEAD: usize = 1024;

/// The counters that grow while a packet is tracked if its flow meets a case, the gravest first.
const SIGNS: [(Counter, Exception); 9] = [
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
    ledgers: [Ledger; 2],
    has_sent_urgent_data: [bool; 2],
    /// It took the ports of one that the server may still have, and the server has yet to accept it.
    awaits_answer: bool,
}

impl Connection {
    fn memory(&self) -> usize {
        size_of::<Self>() + self.ledgers[0].memory() + self.ledgers[1].memory()
    }
}

pub(crate) struct Guard {
    policies: Inline,
    logs_drops: bool,
    pub can_drop: bool,
    pub docket: Docket,
    /// By slot.
    connections: Vec<Option<Box<Connection>>>,
    /// The counters of [`SIGNS`] before the packet at hand.
    before: [u64; SIGNS.len()],
    /// Its payload goes in its ledger.
    is_kept: bool,
    /// It takes the place of a connection whose server was heard.
    pub(super) is_successor: bool,
}

impl Guard {
    pub fn new(settings: &Settings) -> Option<Box<Self>> {
        Some(Box::new(Self {
            policies: settings.inline?,
            logs_drops: settings.reporting.logs.contains("drop"),
            can_drop: false,
            docket: Docket::new(settings.host_table_capacity()),
            connections: Vec::new(),
            before: [0; _],
            is_kept: false,
            is_successor: false,
        }))
    }

    pub fn memory_of(&self, slot: Slot) -> usize {
        self.connections.get(slot.index()).and_then(Option::as_deref).map_or(0, Connection::memory)
    }

    /// Whether this segment opens a new connection on the ports of a blocked one.
    pub(super) fn reopens(&self, flow: &Flow, tcp: Tcp<'_>, side: usize) -> bool {
        tcp.flags() & (SYN | ACK) == SYN
            && flow.sides[side].stream.origin() != Some(first_byte(tcp))
            && self.docket.rulings.get(&flow.id).is_some_and(|ruling| ruling.blocked.is_some())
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

    /// The gravest penalty for the counters that have grown since `self.before`.
    fn read_signs(&self, settings: &Settings, counters: &mut Counters) -> Option<Penalty> {
        let (mut gravest, mut last) = (None::<Penalty>, None);
        for ((counter, mut exception), before) in SIGNS.into_iter().zip(self.before) {
            // A user who sets a limit on bodies expects longer ones.
            if counter == Counter::DecompressionLimit && settings.body_limit > 0 {
                exception = Exception::Depth;
            }
            if counters[counter] > before && last.replace(exception) != Some(exception) {
                let penalty = self.policies.meet(exception, counters);
                gravest = gravest.filter(|it| !it.verdict.forwards()).or(penalty).or(gravest);
            }
        }
        gravest
    }
}

fn first_byte(tcp: Tcp<'_>) -> u32 {
    tcp.sequence().wrapping_add(u32::from(tcp.flags() & SYN != 0))
}

/// Whether a segment could give its receiver bytes other than those that the stream has had or will have.
fn is_false(ledger: &Ledger, flow: &Flow, side: usize, sequence: u32, payload: &[u8]) -> bool {
    let sender = &flow.sides[side];
    let (ahead, delivered) = (sender.stream.ahead_by(sequence), sender.stream.delivered() as i64);
    if ledger.differs(sequence, payload) {
        return true;
    } else if sender.is_bypassed || ahead >= 0 {
        return !sender.is_bypassed && ahead > FURTHEST_AHEAD;
    }
    // A flow that was joined late may well repeat what came before.
    let unseen = if flow.saw_handshake { 0 } else { (-ahead - delivered).max(0) };
    let (start, end) = (delivered + ahead + unseen, delivered + (ahead + payload.len() as i64).min(0));
    let (sequence, length) = (sequence.wrapping_add(unseen as u32), (end - start).max(0) as usize);
    match length {
        0 => false,
        _ if start < 0 || sender.stream.has_gap_in(start as u64..end as u64) => {
            !ledger.holds(sequence, length)
        }
        _ => !ledger.accounts_for(sequence, length),
    }
}

impl Tracker {
    pub fn guard(&mut self) -> &mut Guard {
        self.guard.as_mut().expect("the settings are for inline")
    }

    /// Leaves a passage for a packet.
    pub(super) fn file(
        &mut self,
        layer: &Layer<'_>,
        slot: Option<Slot>,
        bytes: Range<i64>,
        penalty: Option<Penalty>,
    ) {
        let &Layer { packet: Packet { ip, .. }, meta, side, order, .. } = layer;
        let flow = slot.and_then(|slot| Some((self.flows.peek(slot)?.id, slot)));
        let fragment = DatagramKey::of(ip).map(|key| FragmentNote {
            key,
            hop_limit: ip.hop_limit(),
            overlaps: meta.overlaps,
        });
        let sighting = self.guard().logs_drops.then(|| self.sighting(layer, slot));
        let docket = &mut self.guard().docket;
        docket.sightings.extend(sighting);
        docket.passages.push(Passage { order, flow, side, bytes, penalty, fragment });
    }

    /// For a packet that needs a new flow. Says whether it was turned away.
    pub(super) fn turns_away(&mut self, layer: &Layer<'_>) -> bool {
        let policies = self.guard().policies;
        let is_full = !self.has_room_for_a_flow();
        let penalty = is_full.then(|| policies.meet(Exception::FlowTable, &mut self.counters)).flatten();
        penalty.inspect(|_| self.file(layer, None, 0..0, penalty)).is_some()
    }

    /// Call it before the packet goes through its flow. Says whether it may.
    #[inline(never)]
    pub(super) fn screen(&mut self, layer: &Layer<'_>, slot: Slot) -> bool {
        let (mut bytes, mut penalty) = (0..0, None);
        let Self { guard: Some(guard), flows, counters, memory, .. } = self else { return true };
        let (key, flow) = flows.get_mut(slot);
        let (is_new, is_successor) =
            (flow.sides.iter().all(|side| side.packets == 0), std::mem::take(&mut guard.is_successor));
        (guard.is_kept, guard.before) = (false, SIGNS.map(|(counter, _)| counters[counter]));
        if let (Transport::Tcp(tcp), true) = (layer.packet.transport, is_new) {
            match (guard.docket.recall(key, layer.order.time), tcp.flags() & (SYN | ACK) == SYN) {
                (Some(_), true) => guard.connection(slot, memory).awaits_answer = true,
                (None, true) if is_successor => guard.connection(slot, memory).awaits_answer = true,
                (Some(reason), false) if !is_syn_ack(&tcp) => guard
                    .docket
                    .rulings
                    .entry(flow.id)
                    .or_default()
                    .apply(Penalty::new(reason, Scope::Flow), None),
                _ => {}
            }
        }
        let ruling = guard.docket.rulings.get(&flow.id);
        let (mut goes_on, is_passed) =
            ruling.map_or((true, false), |it| (it.blocked.is_none(), it.is_passed));
        if let (Transport::Tcp(tcp), true) = (layer.packet.transport, goes_on && !is_passed) {
            match self.screen_segment(tcp, layer, slot) {
                Ok(outcome) => (bytes, penalty) = outcome,
                Err(refusal) => (goes_on, penalty) = (false, Some(refusal)),
            }
        }
        self.file(layer, Some(slot), bytes, penalty);
        goes_on
    }

    /// The segment's offsets and what is against it so far, or why it is kept from its flow.
    fn screen_segment(
        &mut self,
        tcp: Tcp<'_>,
        &Layer { packet: &Packet { payload, .. }, side, .. }: &Layer<'_>,
        slot: Slot,
    ) -> Result<(Range<i64>, Option<Penalty>), Penalty> {
        let Self { guard: Some(guard), flows, counters, memory, settings, .. } = self else {
            return Ok((0..0, None));
        };
        let (flow, flags, sequence, policies) =
            (&*flows.get_mut(slot).1, tcp.flags(), first_byte(tcp), guard.policies);
        let is_midstream = !flow.saw_handshake && flags & SYN == 0;
        let is_due = policies.midstream.drops() || flow.sides.iter().all(|side| side.packets == 0);
        let mut penalty = None;
        for (applies, exception) in
            [(is_midstream && is_due, Exception::Midstream), (tcp.urgent_at().is_some(), Exception::Urgent)]
        {
            penalty = applies.then(|| policies.meet(exception, counters)).flatten().or(penalty);
            penalty.filter(|it| !it.verdict.forwards()).map_or(Ok(()), Err)?;
        }
        if let Some(connection) = guard.connections.get_mut(slot.index()).and_then(Option::as_mut) {
            connection.awaits_answer &= !(is_syn_ack(&tcp) && side != flow.client_side());
            if flags & (ACK | RST) == ACK {
                let (ledger, receiver) = (&mut connection.ledgers[1 - side], &flow.sides[1 - side]);
                *memory -= ledger.memory();
                ledger.acknowledge(tcp.acknowledgement(), !receiver.is_bypassed && !receiver.sent_fin);
                *memory += ledger.memory();
            }
        }
        // Hosts discard a reset's payload.
        if payload.is_empty() || flags & RST != 0 || (is_midstream && !settings.midstream) {
            return Ok((0..0, penalty));
        }

        let (connection, sender) = (guard.connection(slot, memory), &flow.sides[side]);
        let (ledger, ahead) = (&connection.ledgers[side], sender.stream.ahead_by(sequence));
        let may_be_keep_alive = ahead == -1 || sender.stream.origin().is_none();
        if payload.len() == 1
            && flags & (PSH | SYN) == 0
            && may_be_keep_alive
            && ledger.is_acknowledged(sequence)
        {
            return Ok((0..0, penalty));
        }
        if (connection.awaits_answer && flags & SYN == 0) || is_false(ledger, flow, side, sequence, payload) {
            return Err(Penalty::new(DropReason::Stream, Scope::Frame));
        }
        // Other flows may have used the memory up, and the sender will try again.
        if ahead > 0
            && policies.memory.drops()
            && self.stream_memory + payload.len() + STORING_OVERHEAD > settings.stream_memory
        {
            counters[Counter::MemoryExceptions] += 1;
            return Err(Penalty::new(DropReason::Memory, Scope::Frame));
        }
        connection.has_sent_urgent_data[side] |= tcp.urgent_at().is_some();
        guard.is_kept = !sender.is_bypassed;
        // Rules have taken the stream for ended, but its receiver may have ignored the FIN or the reset.
        if (flow.was_reset || sender.sent_fin)
            && sender.stream.delivered() > 0
            && ahead + payload.len() as i64 > 0
        {
            penalty = Some(Penalty::new(DropReason::Stream, Scope::Bytes));
        }
        let start = sender.stream.delivered() as i64 + ahead;
        Ok((start..start + payload.len() as i64, penalty))
    }

    /// Call it once the packet has been through its flow.
    #[inline(never)]
    pub(super) fn review(&mut self, layer: &Layer<'_>, slot: Slot) {
        let Self { guard: Some(guard), flows, counters, memory, settings, jobs, planner, .. } = self else {
            return;
        };
        if let Some((penalty, passage)) =
            guard.read_signs(settings, counters).zip(guard.docket.passages.last_mut())
            && passage.penalty.is_none_or(|_| !penalty.verdict.forwards())
        {
            passage.penalty = Some(penalty);
        }
        let (Transport::Tcp(tcp), true) = (layer.packet.transport, guard.is_kept) else { return };
        let (&Layer { packet, side, order, .. }, (key, flow)) = (layer, flows.get_mut(slot));
        let (stream, sequence, length) = (&flow.sides[side].stream, first_byte(tcp), packet.payload.len());
        let (ahead, can_drop) = (stream.ahead_by(sequence), guard.can_drop);
        let Connection { ledgers, has_sent_urgent_data, .. } = guard.connection(slot, memory);
        let ledger = &mut ledgers[side];
        *memory -= ledger.memory();
        ledger.add(sequence, packet.payload);
        let most = if flow.sides[1 - side].packets == 0 { MOST_KEPT_UNANSWERED } else { MOST_KEPT };
        ledger.limit(sequence.wrapping_sub(ahead as u32), most);
        *memory += ledger.memory();

        // The stream has not seen these bytes yet, never will, or may have seen them otherwise than the receiver.
        let is_apart = ahead > 0 || -ahead > stream.delivered() as i64 || has_sent_urgent_data[side];
        if can_drop
            && is_apart
            && let bytes = ledger.run_around(sequence, length, STRETCH_REACH)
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
        let Self { guard: Some(guard), flows, counters, .. } = self else { return };
        let (key, flow) = flows.get_mut(slot);
        let closes =
            guard.policies.meet(Exception::Memory, counters).is_some_and(|it| !it.verdict.forwards());
        let is_passed = guard.docket.rulings.get(&flow.id).is_some_and(|ruling| ruling.is_passed);
        if closes && !is_passed && key.protocol() == ip_protocol::TCP {
            guard.docket.remember(*key, DropReason::ClosedFlow, flow.last_seen());
        }
    }

    /// Call it before the flow ends.
    #[inline(never)]
    pub(super) fn release(&mut self, slot: Slot, reason: EndReason) {
        let Self { guard: Some(guard), flows, memory, .. } = self else { return };
        let (key, flow) = flows.get_mut(slot);
        let connection = (key.protocol() == ip_protocol::TCP).then(|| (*key, flow.last_seen()));
        *memory -= guard.memory_of(slot);
        guard.connections.get_mut(slot.index()).and_then(Option::take);
        guard.docket.end(flow.id, connection.filter(|_| reason != EndReason::Reused));
    }
}
