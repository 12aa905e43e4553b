//! A rule in the neutral form: explicit buffers and inclusive ranges, with no trace of its dialect's syntax.

use std::sync::Arc;

use nidsd_packet::Transport;
use nidsd_protocols::common::{EXTRACT, Extract};
use nidsd_protocols::{Buffer, ProtocolSet};
use nidsd_types::{Direction, Directions, Endpoint, Mark, PacketEvent, RangeSet, Signature};

use crate::blocking::{Blocking, RateFilter};
use crate::check::{Check, Comparison};
use crate::dialect::Dialect;
use crate::report::Location;
use crate::transform::Transform;

#[derive(Clone, Debug)]
pub struct Rule {
    pub signature: Arc<Signature>,
    pub location: Location,
    pub dialect: Dialect,
    pub action: Action,
    /// `None` unless it drops inline.
    pub blocking: Option<Blocking>,
    /// `nfq_set_mark`.
    pub mark: Option<Mark>,
    /// False for `noalert` and `sdrop`, and for `pass` without `alert`.
    pub alerts: bool,
    pub header: Arc<Header>,
    pub directions: Directions,
    /// The flow must have been recognised as one of these.
    pub apps: Option<ProtocolSet>,
    /// Snort 3's `service:`. On a recognised flow these decide, and the header's ports don't.
    pub services: Option<ProtocolSet>,
    pub scope: Scope,
    pub conditions: Vec<Condition>,
    pub sections: Vec<Section>,
    pub flow_tests: Vec<FlowTest>,
    pub flow_updates: Vec<FlowUpdate>,
    pub host_bits: Vec<HostBit>,
    pub rate_limits: Vec<RateLimit>,
    pub rate_filters: Vec<RateFilter>,
    pub suppressions: Vec<Suppression>,
    pub tags: Vec<Tag>,
    pub captures: Vec<Capture>,
    /// A match keeps its transaction out of the protocol's log.
    pub stops_logging: bool,
    /// `filestore`.
    pub file_store: Option<FileStoring>,
}

impl Rule {
    /// Whether it reads a protocol's buffers, and so is checked by transaction.
    pub fn reads_transactions(&self) -> bool {
        self.sections.iter().any(|section| matches!(section.input, Input::Buffer(_)))
    }

    /// The protocols that fill all its buffers.
    pub fn buffer_protocols(&self) -> ProtocolSet {
        let buffers = self.sections.iter().filter_map(|section| section.input.buffer());
        buffers.map(Buffer::protocols).reduce(ProtocolSet::intersection).unwrap_or_default()
    }

    /// Whether it tests a dataset that rules change.
    pub fn tests_changing_dataset(&self) -> bool {
        self.sections.iter().flat_map(|section| &section.checks).any(Check::spans_flows)
    }

    /// An anomaly that a packet must have to match.
    pub fn event(&self) -> Option<PacketEvent> {
        self.conditions
            .iter()
            .find_map(|it| if let Fact::Event(event) = it.fact { Some(event) } else { None })
    }

    /// Whether Suricata would have its action cover a flow, and not only a packet.
    pub fn is_about_flow(&self) -> bool {
        self.apps.is_some() || self.reads_transactions() || self.scope != Scope::Packet
    }

    pub fn reads_payload(&self) -> bool {
        self.sections.iter().any(|section| section.input == Input::Payload)
    }

    pub(crate) fn flow_bits_set(&self) -> impl Iterator<Item = &str> {
        let names = self.flow_updates.iter().flat_map(|update| match update {
            FlowUpdate::Bits {
                bits: Bits::Named(names), change: BitChange::Set | BitChange::Toggle, ..
            } => &names[..],
            _ => &[],
        });
        names.map(|name| &**name)
    }
}

/// In the order in which rules are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    /// Silences the rest of the flow.
    PassFlow,
    PassPacket,
    /// `drop`, `reject` and the like, which only alert in a passive sensor.
    Block,
    Alert,
}

/// What a rule that reads no protocol buffer is checked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The first packet in each direction of a flow.
    FlowStart,
    Packet,
    /// The reassembled stream. Datagrams, and segments that are in no stream, are checked singly.
    Stream,
    /// Each segment, and the stream too, so that splitting a segment hides nothing.
    PacketAndStream,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    pub ip_protocols: RangeSet<u16>,
    pub source: Side,
    pub destination: Side,
    pub either_way: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    pub addresses: Arc<RangeSet<u128>>,
    pub ports: Arc<RangeSet<u16>>,
    /// For messages, such as `$HOME_NET`. A long list is cut short.
    pub addresses_as_written: Arc<str>,
}

impl Header {
    /// Whether a packet between these endpoints fits.
    pub fn admits(&self, source: Endpoint, destination: Endpoint, check_ports: bool) -> bool {
        let fits = |side: &Side, end: Endpoint| {
            (!check_ports || side.ports.contains(end.port)) && side.addresses.contains(end.address.0)
        };
        (fits(&self.destination, destination) && fits(&self.source, source))
            || (self.either_way && fits(&self.source, destination) && fits(&self.destination, source))
    }

    pub fn names_ports(&self) -> bool {
        !(self.source.ports.is_all() && self.destination.ports.is_all())
    }
}

/// A number in a packet's headers. `keywords/header_fields.rs` has them all.
#[derive(Debug)]
pub struct HeaderField {
    pub names: &'static [&'static str],
    /// What it is, as a phrase.
    pub what: &'static str,
    /// Reads it from the IP header and the transport header, if the packet has it.
    pub read: fn(&[u8], Transport<'_>) -> Option<u64>,
}

impl PartialEq for HeaderField {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl Eq for HeaderField {}

/// A number that describes a packet or its flow. Yes and no are 1 and 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    PayloadSize,
    PacketNumber,
    /// Either of a datagram's.
    UdpPort,
    Header(&'static HeaderField),
    IpVersion,

    IsDefragmented,
    SameAddresses,
    /// Has an IPv4 option of this kind, or of any.
    HasIpOption(Option<u8>),
    IpChecksumIsRight,
    TransportChecksumIsRight,
    TcpFlags,

    /// The id of a layer, from the outermost at 0 or the innermost at -1; or of any layer.
    VlanId(Option<i8>),
    VlanLayers,
    Event(PacketEvent),
    Established,
    /// 0 while a TCP connection is set up, 1 once it is established, and 2 from its first FIN or its reset.
    TcpPhase,
    FlowAge,
    /// With both directions, either may satisfy the condition.
    FlowPackets(Directions),
    FlowBytes(Directions),
    IsElephant(Directions),
    /// Sequence numbers used so far, the SYN's included.
    StreamSize(Directions),
    /// The protocol's place in the registry, or one of the three constants here.
    AppProtocol,
    /// The same, before any change of protocol.
    FirstAppProtocol,
}

impl Fact {
    pub const UNRECOGNISED: u64 = u64::MAX;
    pub const UNDECIDED: u64 = u64::MAX - 1;

    /// Whether it describes one packet rather than the flow.
    pub fn is_of_packet(self) -> bool {
        use Fact::*;
        !matches!(
            self,
            Established
                | TcpPhase
                | FlowAge
                | FlowPackets(_)
                | FlowBytes(_)
                | IsElephant(_)
                | StreamSize(_)
                | AppProtocol
                | FirstAppProtocol
                | IpVersion
                | VlanId(_)
                | VlanLayers
        )
    }
}

/// Holds when the packet has the fact and its value is in the set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub fact: Fact,
    pub values: RangeSet<u64>,
}

/// The bytes that a [`Section`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Payload,
    IpHeader,
    TransportHeader,
    SourceAddress,
    DestinationAddress,
    Buffer(Buffer),
}

impl Input {
    #[inline]
    pub fn buffer(self) -> Option<Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }
}

/// Checks on one input. Where a buffer has several values, one value must pass them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub input: Input,
    /// Reads this side of the transaction, whichever way the rule looks.
    pub side: Option<Direction>,
    pub transforms: Vec<Transform>,
    pub checks: Vec<Check>,
    /// Passes when the transaction ends without the buffer.
    pub passes_if_absent: bool,
}

impl Section {
    /// The kind of extracted value that it reads.
    pub fn extract(&self) -> Option<Extract> {
        let Some(Transform::After { prefix, .. }) = self.transforms.first() else { return None };
        let is_extracted = self.input == Input::Buffer(Buffer::common(EXTRACT));
        Extract::ALL.into_iter().find(|&kind| is_extracted && prefix.starts_with(&[kind as u8]))
    }

    pub(crate) fn new(input: Input) -> Self {
        Self { input, side: None, transforms: Vec::new(), checks: Vec::new(), passes_if_absent: false }
    }
}

/// Which flow bits an operation names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bits {
    Named(Vec<Box<str>>),
    Group(Box<str>),
    All,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IntOperand {
    Constant(u32),
    Named(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlowTest {
    /// Every one of the bits, or with `any` at least one, is in this state.
    Bits {
        bits: Bits,
        set: bool,
        any: bool,
    },
    IntIsSet {
        name: Box<str>,
        set: bool,
    },
    Int {
        name: Box<str>,
        comparison: Comparison,
        operand: IntOperand,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitChange {
    Set,
    Unset,
    Toggle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntChange {
    Assign,
    Add,
    Subtract,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlowUpdate {
    /// `group` makes the named bits members of that group.
    Bits {
        bits: Bits,
        change: BitChange,
        group: Option<Box<str>>,
    },
    Int {
        name: Box<str>,
        change: IntChange,
        operand: IntOperand,
    },
}

/// What state that spans flows is kept by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    Source,
    Destination,
    Pair,
    Flow,
    Transaction,
    Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostBitOperation {
    Test { set: bool },
    Change(BitChange),
}

/// One use of `xbits` or `hostbits`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostBit {
    pub name: Arc<str>,
    pub operation: HostBitOperation,
    pub track: Track,
    pub expire_seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RateKind {
    /// The first `count` matches of each period alert.
    Limit,
    /// Every `count`th match alerts.
    Threshold,
    /// The `count`th match of each period alerts.
    Both,
    /// The `count`th match alerts, then the one `multiplier` times as late, and so on.
    Backoff { multiplier: u32 },
    /// Every match after the first `count` of a period alerts.
    DetectionFilter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub kind: RateKind,
    pub track: Track,
    pub count: u32,
    pub seconds: u32,
}

/// Silences a rule's alerts from `sources` and those to `destinations`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suppression {
    pub sources: Arc<RangeSet<u128>>,
    pub destinations: Arc<RangeSet<u128>>,
    /// The lines that say so.
    pub locations: Arc<[Location]>,
}

/// Which files a match has stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStoring {
    /// `None` is the direction of the match.
    pub directions: Option<Directions>,
    /// Those of the rest of the flow, and not only of the transaction.
    pub is_for_flow: bool,
}

/// A regex whose groups a match keeps, for events to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capture {
    pub source: Arc<crate::RegexSource>,
    pub input: Input,
    pub is_relative: bool,
    /// Each group's name, from the first on, and whether the flow keeps it or only the packet.
    pub names: Vec<(Arc<str>, bool)>,
}

impl Capture {
    pub const MOST_NAMES: usize = 8;
}

/// Which packets are logged after a match, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub subject: TagSubject,
    pub count: u32,
    pub unit: TagUnit,
}

/// The matching packet's flow, its sender or its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagSubject {
    Session,
    Source,
    Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagUnit {
    Packets,
    Seconds,
    Bytes,
}
