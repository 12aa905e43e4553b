//! One packet's work. A job holds copies of all the facts that it needs, so it can be verified after tracking has
//! moved on.

use std::ops::Range;

use nidsd_packet::Vlans;
use nidsd_protocols::{ProtocolId, Unrecognised};
use nidsd_types::{Direction, Endpoint, PacketEvents, Timestamp};

/// A bit for each zone that an address is in.
pub(crate) type ZoneSet = u16;

/// Which rules apply to a flow, worked out once from its addresses and ports.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    pub(crate) groups: [u16; 2],
    /// The client's, then the server's.
    pub(crate) zones: [ZoneSet; 2],
    /// A rule lists one of its addresses.
    pub(crate) is_listed: bool,
    /// Some rule reads its reassembled bytes.
    pub reads_stream: bool,
}

impl Plan {
    /// For a frame that has no addresses for a rule to list.
    #[must_use]
    pub fn without_addresses(self) -> Self {
        Self { is_listed: false, ..self }
    }
}

/// A job's place in the output. It follows from the input alone, never from which worker ran the job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    /// As in [`Stamp::clock`].
    pub time: Timestamp,
    /// The packet's number times 256, plus its depth in tunnels and fragments. 0 for a timeout.
    pub packet: u64,
    /// For a flow's end, its last packet, which tells flows apart that end together.
    pub tie_break: u64,
}

impl Order {
    /// After every job.
    pub const END: Self = Self { time: Timestamp::MAX, packet: u64::MAX, tie_break: u64::MAX };
}

/// The packet that an alert is put down to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub time: Timestamp,
    /// The engine's own time at this packet, by which all state expires. It never goes back.
    pub clock: Timestamp,
    pub packet_number: u64,
    /// From the IP header on. Tracking fills it in.
    pub length: u32,
    pub vlans: Vlans,
    pub input: u16,
}

/// A flow's progress. The arrays are by direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlowFacts {
    pub app: Option<ProtocolId>,
    /// That before any change of protocol.
    pub first_app: Option<ProtocolId>,
    pub unrecognised: Unrecognised,
    pub is_established: bool,
    /// It has had a FIN or a reset.
    pub is_closing: bool,
    /// Its payloads are no longer inspected.
    pub is_encrypted: bool,
    /// The addresses can't tell, since IPv6 packets may carry IPv4-mapped ones.
    pub is_ipv6: bool,
    /// The type and code of its first packet, if that is ICMP. They stand for the ports in its `flow` event.
    pub first_icmp: Option<(u8, u8)>,
    pub is_elephant: [bool; 2],
    pub age_seconds: u32,
    pub packets: [u32; 2],
    pub bytes: [u64; 2],
    pub stream_sizes: [u32; 2],
}

/// How a packet's payload stands to its flow's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In no stream, so stream rules are checked on it singly.
    Alone,
    /// At this offset of the stream, which sees it through [`Jobs::add_stream_bytes`].
    Stream(u64),
    /// Not to be inspected: encrypted, or a fragment that is inspected when whole.
    Hidden,
}

#[derive(Clone, Debug)]
pub struct PacketJob {
    pub direction: Direction,
    pub is_first: bool,
    pub is_defragmented: bool,
    /// Whether the IP header's and the segment's checksums are right, if any rule asks.
    pub checksums: [bool; 2],
    pub events: PacketEvents,
    pub place: Place,
    pub(crate) class: usize,
    /// The payload's length as it was sent.
    pub(crate) size: u32,
    /// The capture lacks the payload's end.
    pub(crate) is_cut: bool,
    /// The IP header, then from `transport_at` the transport header.
    pub(crate) headers: Range<u32>,
    pub(crate) transport_at: u32,
    pub(crate) payload: Span,
}

impl PacketJob {
    /// The class of a frame with no packet, which comes after all others.
    pub(crate) const NO_CLASS: usize = 64;
}

/// Bytes of the batch, and the search that covers them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Span {
    pub bytes: Range<u32>,
    pub search: Option<u32>,
}

/// One packet's work, or a flow's end.
#[derive(Clone, Debug)]
pub struct Job {
    pub order: Order,
    /// The flow's slot. Jobs are verified in order, so its reuse after an end is safe.
    pub slot: u32,
    pub flow_id: u64,
    pub flow_start: Timestamp,
    pub protocol: u8,
    /// The senders by direction: the client, then the server.
    pub senders: [Endpoint; 2],
    pub plan: Plan,
    pub facts: FlowFacts,
    pub stamp: Stamp,
    pub packet: Option<PacketJob>,
    /// The end of its steps, which start where the previous job's end.
    pub steps_end: u32,
}
