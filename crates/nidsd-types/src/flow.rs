use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// IP protocol numbers.
pub mod ip_protocol {
    pub const ICMP: u8 = 1;
    pub const IPV4: u8 = 4;
    pub const TCP: u8 = 6;
    pub const UDP: u8 = 17;
    pub const IPV6: u8 = 41;
    pub const GRE: u8 = 47;
    pub const ICMPV6: u8 = 58;
    pub const SCTP: u8 = 132;
}

/// An IP address as one number, so that both families share ranges and keys.
/// IPv4 takes its place in `::ffff:0:0/96`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u128);

impl Address {
    const V4_PREFIX: u128 = 0xffff << 32;

    pub const fn v4(bits: u32) -> Self {
        Self(Self::V4_PREFIX | bits as u128)
    }

    pub const fn as_v4(self) -> Option<u32> {
        if self.0 >> 32 == 0xffff { Some(self.0 as u32) } else { None }
    }
}

impl From<IpAddr> for Address {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(v4) => Self::v4(v4.to_bits()),
            IpAddr::V6(v6) => Self(v6.to_bits()),
        }
    }
}

impl From<Address> for IpAddr {
    fn from(address: Address) -> Self {
        match address.as_v4() {
            Some(bits) => Ipv4Addr::from_bits(bits).into(),
            None => Ipv6Addr::from_bits(address.0).into(),
        }
    }
}

/// One end of a flow. The port is 0 for protocols that have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    pub address: Address,
    pub port: u16,
}

/// A flow's identity, the same for both of its directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FlowKey {
    addresses: [Address; 2],
    /// Both ports, the protocol and the scope, packed so that comparing takes one word.
    rest: u64,
}

impl FlowKey {
    /// The key, and which of its two sides (0 or 1) is `source`.
    ///
    /// Flows with different `scope`s (24 bits) are distinct. A tunnel's outer flow is scoped by the
    /// address pair inside it, since that pair decides which worker sees the packet.
    #[inline(always)]
    pub fn new(protocol: u8, source: Endpoint, destination: Endpoint, scope: u32) -> (Self, usize) {
        // A packet's direction is anyone's guess, so nothing branches on it.
        let is_tied = source.address == destination.address;
        let is_swapped =
            (source.address > destination.address) | (is_tied & (source.port > destination.port));
        let (side, ends) = (usize::from(is_swapped), [source, destination]);
        let (low, high) = (ends[side], ends[1 - side]);
        let rest = u64::from(low.port)
            | u64::from(high.port) << 16
            | u64::from(protocol) << 32
            | u64::from(scope) << 40;
        (Self { addresses: [low.address, high.address], rest }, side)
    }

    #[inline]
    pub fn endpoint(&self, side: usize) -> Endpoint {
        Endpoint { address: self.addresses[side], port: (self.rest >> (16 * side)) as u16 }
    }

    #[inline]
    pub fn protocol(&self) -> u8 {
        (self.rest >> 32) as u8
    }

    #[inline]
    pub fn scope(&self) -> u32 {
        (self.rest >> 40) as u32
    }

    /// Only the low 24 bits of `scope` count.
    #[must_use]
    pub fn with_scope(self, scope: u32) -> Self {
        Self { rest: self.rest & ((1 << 40) - 1) | u64::from(scope) << 40, ..self }
    }
}

/// Which way a packet travels within its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// From the side that opened the flow.
    ToServer,
    /// Toward the side that opened the flow.
    ToClient,
}

impl Direction {
    /// Both directions, in the order of [`index`](Self::index).
    pub const BOTH: [Self; 2] = [Self::ToServer, Self::ToClient];

    /// 0 or 1, for per-direction arrays.
    pub const fn index(self) -> usize {
        self as usize
    }

    /// The other way.
    #[must_use]
    pub const fn reverse(self) -> Self {
        match self {
            Self::ToServer => Self::ToClient,
            Self::ToClient => Self::ToServer,
        }
    }
}

/// A set of directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Directions(u8);

impl Directions {
    pub const NONE: Self = Self(0);
    pub const TO_SERVER: Self = Self(1);
    pub const TO_CLIENT: Self = Self(2);
    pub const BOTH: Self = Self(3);

    pub const fn contains(self, direction: Direction) -> bool {
        self.0 >> direction.index() & 1 != 0
    }

    #[must_use]
    pub const fn with(self, direction: Direction) -> Self {
        Self(self.0 | 1 << direction.index())
    }

    #[must_use]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Direction> {
        Direction::BOTH.into_iter().filter(move |&direction| self.contains(direction))
    }
}
