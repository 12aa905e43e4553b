//! What tracking remembers of a flow.

use nidsd_detect::{FlowFacts, Job, Order, Plan, Stamp, Tail};
use nidsd_packet::tcp_flag::{ACK, FIN, RST, SYN, URG};
use nidsd_packet::{Packet, Tcp};
use nidsd_protocols::{Config, ProtocolId, Session, Transport};
use nidsd_reassembly::{Slot, Stream};
use nidsd_types::{Direction, FlowKey, FlowStage, Timestamp, ip_protocol};

use super::hash::mix;
use super::network::Network;
use super::planner::Planner;
use crate::{PacketMeta, Timeouts};

/// JavaScript's numbers hold 53 bits; EVE's consumers expect 51.
const FLOW_ID_BITS: u32 = 51;

/// What one end has sent.
#[derive(Default)]
pub(super) struct Side {
    pub stream: Stream,
    pub tail: Tail,
    pub bytes: u64,
    pub packets: u32,
    /// The sequence number of its FIN, until the stream reaches it.
    pub fin_at: Option<u32>,
    /// The sequence number of the byte that it last marked as urgent, until the stream reaches it.
    pub urgent_at: Option<u32>,
    pub sent_fin: bool,
    /// Its segments are no longer reassembled.
    pub is_bypassed: bool,
    pub had_right_checksum: bool,
    pub is_elephant: bool,
    /// Those of its first packet.
    pub network: Network,
    pub hop_limit: u8,
}

impl Side {
    /// Has its stream start at `origin`, unless bytes have come.
    pub fn restart_if_untouched(&mut self, origin: u32) {
        if self.stream.is_untouched() {
            self.stream = Stream::default();
            self.stream.start_at(origin);
        }
    }
}

/// The state that few TCP connections need.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Irregular {
    /// The first sequence number of a new connection that a SYN proposed in the midst of this one.
    pub proposed_origin: Option<u32>,
    /// The server has sent SYN-ACKs that differ, and the client has yet to take one.
    pub has_rival_syn_acks: bool,
    /// By side, a first byte that was left out of the stream, since it may be a keep-alive's.
    pub keep_alives: [Option<u8>; 2],
    pub early: Option<EarlyReply>,
    /// A reply has waited in vain for this side, which has sent nothing since.
    pub silent_side: Option<usize>,
}

/// Bytes that the parser gets only after the other side's, which they acknowledge and which may be about to come.
#[derive(PartialEq, Eq)]
pub(super) struct EarlyReply {
    pub side: usize,
    pub acknowledged: u32,
    pub bytes: Vec<u8>,
    pub deliveries: u8,
}

pub(super) struct Flow {
    /// In the order of the key's sides, since which is the client may turn out late.
    pub sides: [Side; 2],
    pub session: Session,
    /// What it spoke before any change of protocol.
    pub first_protocol: Option<ProtocolId>,
    pub plan: Plan,
    /// The tracker's generation when `plan` was made.
    pub generation: u16,
    /// Its part of the tracker's `memory`.
    pub charged: u32,
    pub id: u64,
    started: Timestamp,
    stamp: Stamp,
    /// The last packet's place in the order.
    pub last_packet: u64,
    /// It is among the tracker's `unsettled`.
    pub is_unsettled: bool,
    pub irregular: Option<Box<Irregular>>,
    /// While it has no protocol: how often it may still be probed for one, and the side that sent bytes last.
    pub probes_left: u8,
    pub last_sender: u8,
    pub is_counted_one_sided: bool,
    client_side: u8,
    pub is_ipv6: bool,
    /// The type and code of its first packet, if that is ICMP.
    pub first_icmp: Option<(u8, u8)>,
    pub saw_handshake: bool,
    pub has_payload: bool,
    pub is_established: bool,
    pub is_encrypted: bool,
    pub was_reset: bool,
    /// Another tenant has, or had, a connection with the same addresses and ports.
    pub shares_endpoints: bool,
}

const _: () = assert!(size_of::<Flow>() <= 312, "with its key and deadline it should fit six cache lines");

#[inline(always)]
pub(super) fn is_syn_ack(tcp: &Tcp<'_>) -> bool {
    tcp.flags() & (SYN | ACK) == SYN | ACK
}

impl Flow {
    pub fn new(key: &FlowKey, client_side: usize, meta: &PacketMeta, rules: &Planner) -> Self {
        let (client, server) = (key.endpoint(client_side), key.endpoint(1 - client_side));
        let ports = u128::from(client.port) << 24 | u128::from(server.port) << 8 | u128::from(key.protocol());
        let id = [client.address.0, server.address.0, ports].into_iter().fold(meta.stamp.time.nanos(), mix);
        Self {
            sides: Default::default(),
            session: Session::new(Transport::Tcp, server.port),
            first_protocol: None,
            plan: rules.plan(key, client_side),
            generation: rules.generation,
            charged: 0,
            id: id >> (64 - FLOW_ID_BITS),
            started: meta.stamp.time,
            stamp: meta.stamp,
            last_packet: 0,
            is_unsettled: false,
            irregular: None,
            probes_left: 0,
            last_sender: 0,
            is_counted_one_sided: false,
            client_side: client_side as u8,
            is_ipv6: false,
            first_icmp: None,
            saw_handshake: false,
            has_payload: false,
            is_established: false,
            is_encrypted: false,
            was_reset: false,
            shares_endpoints: false,
        }
    }

    #[inline]
    pub fn client_side(&self) -> usize {
        usize::from(self.client_side & 1)
    }

    pub fn set_client(&mut self, key: &FlowKey, side: usize, rules: &Planner) {
        if side != self.client_side() {
            self.client_side = side as u8;
            self.plan = rules.plan(key, side);
        }
    }

    #[inline]
    pub fn direction_of(&self, side: usize) -> Direction {
        if side == self.client_side() { Direction::ToServer } else { Direction::ToClient }
    }

    #[inline(always)]
    pub fn note_packet(
        &mut self,
        packet: &Packet<'_>,
        meta: &PacketMeta,
        side: usize,
        network: Network,
        order: Order,
        outer_bytes: u32,
    ) {
        let length = (packet.ip.header().len() + packet.ip.body.len()) as u32;
        (self.stamp, self.last_packet) = (Stamp { length, ..meta.stamp }, order.packet);
        let side = &mut self.sides[side];
        if side.packets == 0 {
            (side.network, side.hop_limit) = (network, packet.ip.hop_limit());
        }
        side.packets = side.packets.saturating_add(1);
        side.bytes += u64::from(meta.wire_length.saturating_sub(outer_bytes));
    }

    /// Whether a segment can change nothing but counts: a bare ACK or ciphertext, with no stream waiting on it.
    #[inline(always)]
    pub fn only_counts(&self, packet: &Packet<'_>, tcp: &Tcp<'_>, side: usize) -> bool {
        let (own, peer) = (&self.sides[side], &self.sides[1 - side]);
        tcp.flags() & (FIN | SYN | RST | ACK | URG) == ACK
            && (packet.payload.is_empty() || self.is_encrypted)
            && packet.ip.missing == 0
            && self.is_established
            && self.irregular.is_none()
            && own.fin_at.is_none()
            && own.packets > 0
            && peer.packets > 0
            && !peer.stream.has_stored_bytes()
    }

    /// Whether this segment opens a new connection on the same ports.
    #[inline]
    pub fn is_replaced_by(&self, tcp: Tcp<'_>, side: usize) -> bool {
        (tcp.flags() & SYN != 0 || self.irregular.is_some()) && self.is_followed_by(tcp, side)
    }

    /// Whether this datagram shows that the flow only seemed to begin with a reply. A server ignores such a one, so it
    /// must not hide the requests that follow it.
    #[inline]
    pub fn had_false_reply(&self, parsing: &Config, port: u16, payload: &[u8], side: usize) -> bool {
        self.sides[self.client_side()].packets == 0
            && side != self.client_side()
            && self.session.is_request_in_other_protocol(parsing, port, payload)
    }

    fn is_followed_by(&self, tcp: Tcp<'_>, side: usize) -> bool {
        let proposed = self.irregular.as_ref().and_then(|irregular| irregular.proposed_origin);
        // Mid-connection, only the server's answer shows that a SYN was real. If a tap lacks one direction, what the
        // other sends next must do.
        let is_one_sided = self.has_payload && self.sides[1 - side].packets == 0;
        if tcp.flags() & SYN == 0 {
            return is_one_sided && proposed == Some(tcp.sequence());
        }
        let is_new = self.sides[side].stream.origin() != Some(tcp.sequence().wrapping_add(1));
        is_new
            && (self.is_closed()
                || (is_syn_ack(&tcp) && (is_one_sided || proposed == Some(tcp.acknowledgement())))
                || (is_one_sided && self.sides[side].sent_fin))
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.was_reset || (self.sides[0].sent_fin && self.sides[1].sent_fin)
    }

    #[inline]
    pub fn timeout(&self, protocol: u8, timeouts: &Timeouts) -> u32 {
        match (protocol == ip_protocol::TCP, self.is_established && !self.is_closed()) {
            (true, true) => timeouts.tcp_established,
            (true, false) => timeouts.tcp_unestablished,
            (false, true) => timeouts.answered,
            (false, false) => timeouts.unanswered,
        }
    }

    pub fn stage(&self) -> FlowStage {
        match (self.is_closed(), self.is_established) {
            (true, _) => FlowStage::Closed,
            (false, true) => FlowStage::Established,
            (false, false) => FlowStage::New,
        }
    }

    /// The engine's time at its last packet.
    pub fn last_seen(&self) -> Timestamp {
        self.stamp.clock
    }

    pub fn idle_seconds(&self, now: Timestamp) -> u64 {
        now.since(self.stamp.clock).as_secs()
    }

    #[inline]
    pub fn prefetch(&self) {
        self.session.prefetch();
    }

    /// Heap bytes held.
    #[inline]
    pub fn measure(&self) -> u32 {
        let early =
            |it: &Irregular| size_of_val(it) + it.early.as_ref().map_or(0, |early| early.bytes.capacity());
        (self.irregular.as_deref().map_or(0, early)
            + self.session.memory()
            + self.sides[0].stream.memory()
            + self.sides[1].stream.memory()) as u32
    }

    /// A job with the flow's facts as they stand, and no packet.
    #[inline(always)]
    pub fn job(&self, key: &FlowKey, slot: Slot, order: Order) -> Job {
        let by_direction = [self.client_side(), 1 - self.client_side()];
        let sides = [&self.sides[by_direction[0]], &self.sides[by_direction[1]]];
        let facts = FlowFacts {
            app: self.session.protocol(),
            first_app: self.first_protocol,
            unrecognised: self.session.unrecognised(),
            is_established: self.is_established,
            is_closing: self.was_reset | sides[0].sent_fin | sides[1].sent_fin,
            is_encrypted: self.is_encrypted,
            is_ipv6: self.is_ipv6,
            first_icmp: self.first_icmp,
            is_elephant: sides.map(|side| side.is_elephant),
            age_seconds: self.stamp.time.seconds().saturating_sub(self.started.seconds()) as u32,
            packets: sides.map(|side| side.packets),
            bytes: sides.map(|side| side.bytes),
            stream_sizes: sides.map(|side| (side.stream.delivered() + 1).min(u32::MAX.into()) as u32),
        };
        Job {
            order,
            slot: slot.index() as u32,
            flow_id: self.id,
            flow_start: self.started,
            protocol: key.protocol(),
            senders: [key.endpoint(by_direction[0]), key.endpoint(by_direction[1])],
            plan: self.plan,
            facts,
            stamp: self.stamp,
            packet: None,
            steps_end: 0,
        }
    }
}
