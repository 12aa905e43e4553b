use crate::Timestamp;

/// What a frame starts with, by its number in the pcap link-type registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkType(pub u16);

impl LinkType {
    /// BSD loopback, with the address family in the capturing host's byte order.
    pub const NULL: Self = Self(0);
    /// Ethernet II or 802.3.
    pub const ETHERNET: Self = Self(1);
    /// PPP, with or without HDLC framing.
    pub const PPP: Self = Self(9);
    /// PPP or Cisco HDLC on a serial line.
    pub const PPP_HDLC: Self = Self(50);
    /// A PPPoE header with no Ethernet header before it.
    pub const PPPOE: Self = Self(51);
    /// IPv4 or IPv6 with no link header.
    pub const RAW: Self = Self(101);
    /// Cisco HDLC.
    pub const CISCO_HDLC: Self = Self(104);
    /// IEEE 802.11.
    pub const WIFI: Self = Self(105);
    /// OpenBSD loopback.
    pub const LOOP: Self = Self(108);
    /// Linux cooked capture.
    pub const LINUX_SLL: Self = Self(113);
    /// 802.11 behind a radiotap header.
    pub const RADIOTAP: Self = Self(127);
    /// Per-packet information, which names the link type that follows.
    pub const PPI: Self = Self(192);
    /// IPv4 with no link header.
    pub const IPV4: Self = Self(228);
    /// IPv6 with no link header.
    pub const IPV6: Self = Self(229);
    /// Linux netfilter log messages.
    pub const NFLOG: Self = Self(239);
    /// Linux cooked capture, version 2.
    pub const LINUX_SLL2: Self = Self(276);
}

/// One captured frame.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The captured bytes.
    pub bytes: &'a [u8],
    /// What `bytes` starts with.
    pub link: LinkType,
    /// When it was captured.
    pub time: Timestamp,
    /// Its length on the wire, which exceeds `bytes.len()` when a snap length cut it.
    pub wire_length: u32,
    /// The caller's number for the interface that it came from. Alerts repeat it.
    pub input: u16,
}

impl<'a> Frame<'a> {
    /// A frame that was captured whole.
    pub fn new(link: LinkType, time: Timestamp, bytes: &'a [u8]) -> Self {
        Self { bytes, link, time, wire_length: bytes.len() as u32, input: 0 }
    }

    /// The same frame, cut from one of `wire_length` bytes.
    #[must_use]
    pub fn with_wire_length(self, wire_length: u32) -> Self {
        Self { wire_length, ..self }
    }

    /// The same frame, from the interface that the caller numbers `input`.
    #[must_use]
    pub fn with_input(self, input: u16) -> Self {
        Self { input, ..self }
    }
}
