//! Where and when an event happened, and what its flow had shown by then.

use std::net::SocketAddr;

use crate::{AppProtocol, Buffer, Direction, Timestamp};

/// The packet, flow and transaction that an event is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Context {
    /// The time of the packet that completed the match.
    pub time: Timestamp,
    /// That packet's place in the input, from 1.
    pub packet_number: u64,
    /// That packet's length, from its IP header on.
    pub packet_length: u32,
    /// Whether the match was in a TCP stream, rather than in that packet alone.
    pub is_reassembled: bool,
    /// That packet's [`Frame::input`](crate::Frame::input).
    pub input: u16,
    /// The same for all events of a flow, and below 2^51 so that JavaScript keeps it whole.
    pub flow_id: u64,
    /// The IP protocol number.
    pub protocol: u8,
    /// The sender. The port is 0 for protocols that have none.
    pub source: SocketAddr,
    /// The receiver.
    pub destination: SocketAddr,
    /// Which way the matching bytes travelled.
    pub direction: Direction,
    /// The flow's application protocol, if it was recognised.
    pub app_protocol: Option<AppProtocol>,
    /// The transaction's place in its flow, from 0, for rules on protocol buffers.
    pub transaction: Option<u64>,
    /// The ICMP type and code.
    pub icmp: Option<(u8, u8)>,
    /// The packet's VLAN ids, outermost first.
    pub vlan: Vec<u16>,
    /// The flow so far.
    pub flow: FlowTotals,
    #[doc(hidden)]
    pub fields: Fields,
}

impl Context {
    /// Knows only the endpoints. The engine fills in the rest.
    #[doc(hidden)]
    pub fn new(protocol: u8, source: SocketAddr, destination: SocketAddr) -> Self {
        Self {
            time: Timestamp::default(),
            packet_number: 0,
            packet_length: 0,
            is_reassembled: false,
            input: 0,
            flow_id: 0,
            protocol,
            source,
            destination,
            direction: Direction::ToServer,
            app_protocol: None,
            transaction: None,
            icmp: None,
            vlan: Vec::new(),
            flow: FlowTotals::default(),
            fields: Fields::default(),
        }
    }

    /// One of the buffers that describe an HTTP or TLS transaction, by its keyword, such as `http.host`,
    /// `http.uri.raw`, `tls.sni` or `ja3.hash`.
    pub fn buffer(&self, keyword: &str) -> Option<&[u8]> {
        self.fields.get(Buffer::from_name(keyword)?)
    }
}

/// How much a flow has carried. The arrays are by [`Direction::index`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlowTotals {
    /// The time of its first packet.
    pub start: Timestamp,
    /// Its packets.
    pub packets: [u32; 2],
    /// Their lengths on the wire.
    pub bytes: [u64; 2],
}

/// Copies of a few buffers, in one allocation: each is its index, a two-byte length, and its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(Vec<u8>);

impl Fields {
    const HEADER: usize = 3;

    /// Makes room for values of these lengths.
    #[inline]
    pub fn reserve(&mut self, lengths: impl Iterator<Item = usize>) {
        self.0.reserve_exact(lengths.map(|length| Self::HEADER + length).sum());
    }

    /// Keeps up to 65,535 bytes of the value.
    #[inline]
    pub fn push(&mut self, buffer: Buffer, value: &[u8]) {
        const { assert!(Buffer::ALL.len() <= 256) };
        let length = u16::try_from(value.len()).unwrap_or(u16::MAX);
        let [low, high] = length.to_le_bytes();
        self.0.extend_from_slice(&[buffer.index() as u8, low, high]);
        self.0.extend_from_slice(&value[..length.into()]);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Buffer, &[u8])> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (&[index, low, high], tail) = rest.split_first_chunk()?;
            let value;
            (value, rest) = tail.split_at(u16::from_le_bytes([low, high]).into());
            Some((Buffer::ALL[usize::from(index)], value))
        })
    }

    /// The buffer's latest value.
    pub fn get(&self, wanted: Buffer) -> Option<&[u8]> {
        self.iter().filter(|&(buffer, _)| buffer == wanted).map(|(_, value)| value).last()
    }

    /// The protocol that the buffers are from.
    pub fn protocol(&self) -> Option<AppProtocol> {
        self.iter().next().and_then(|(buffer, _)| buffer.protocols().first().copied())
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.0.capacity()
    }
}
