//! The neutral form in words, for `nidsd explain`.

use std::fmt::{self, Display, Formatter};

use nidsd_types::Directions;

use crate::check::{Check, Content, Value};
use crate::rule::{Bits, Condition, Fact, FlowTest, Input, RateKind, RateLimit, Track};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => value.fmt(f),
            Self::Variable(_) => f.write_str("(extracted)"),
        }
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Payload => "the payload",
            Self::IpHeader => "the IP header",
            Self::TransportHeader => "the transport header",
            Self::SourceAddress => "the source address",
            Self::DestinationAddress => "the destination address",
            Self::Buffer(buffer) => buffer.name(),
        })
    }
}

fn not(negated: bool) -> &'static str {
    if negated { "!" } else { "" }
}

impl Display for Content {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "content:{}\"{}\"", not(self.negated), self.bytes.escape_ascii())?;
        let (start, length) = if self.relative { ("distance", "within") } else { ("offset", "depth") };
        if self.relative || self.start != Value::ZERO {
            write!(f, " {start} {}", self.start)?;
        }
        self.length.map_or(Ok(()), |value| write!(f, " {length} {value}"))?;
        write!(
            f,
            "{}{}",
            if self.nocase { " nocase" } else { "" },
            if self.at_end { " endswith" } else { "" }
        )
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Content(content) => content.fmt(f),
            Self::Regex { source, negated, .. } => {
                write!(f, "pcre:{}\"/{}/\"", not(*negated), String::from_utf8_lossy(&source.pattern))
            }
            Self::BytesLeft { count, negated, .. } => write!(f, "isdataat:{}{count}", not(*negated)),
            Self::Length { lengths, .. } => write!(f, "the test for a length in {lengths}"),
            Self::ByteTest { read, value, .. } => {
                write!(f, "byte_test of {} bytes at {} against {value}", read.length, read.offset)
            }
            Self::ByteJump { read, .. } => write!(f, "byte_jump by {} bytes at {}", read.length, read.offset),
            Self::ByteExtract { read, .. } => {
                write!(f, "byte_extract of {} bytes at {}", read.length, read.offset)
            }
            Self::ByteMath { read, .. } => write!(f, "byte_math on {} bytes at {}", read.length, read.offset),
            Self::Base64 { .. } => f.write_str("base64_decode or a test of base64_data"),
            Self::Number(values) => write!(f, "the test for a value in {values}"),
            Self::IsPast(_) => f.write_str("the comparison with the packet's time"),
            Self::Member { .. } => f.write_str("the test against a list of values"),
            Self::Dataset(test) => write!(f, "the test against the dataset `{}`", test.set.name),
            Self::Ber { tag, .. } => write!(f, "the search for the BER tag {tag:#04x}"),
            Self::Asn1(_) => f.write_str("asn1"),
            Self::Digest(test) => {
                write!(f, "the test of the hash of {} bytes at {}", test.length, test.offset)
            }
            Self::Count(test) => write!(f, "sd_pattern with a threshold of {}", test.least),
            Self::Entropy { .. } => f.write_str("entropy"),
            Self::Address(test) => test.fmt(f),
            Self::FtpBounce => f.write_str("ftpbounce"),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let compares =
            |f: &mut Formatter<'_>, what: &str| write!(f, "the test for {what} in {}", self.values);
        let whose = |way| match way {
            Directions::TO_SERVER => "the client's",
            Directions::TO_CLIENT => "the server's",
            _ => "either end's",
        };
        match self.fact {
            Fact::Established => {
                write!(f, "flow:{}established", if self.values.contains(1) { "" } else { "not_" })
            }
            Fact::PayloadSize => compares(f, "a dsize"),
            Fact::Header(field) => compares(f, field.what),
            Fact::Event(event) => write!(f, "the test for the event {}", event.name()),
            Fact::IpVersion => compares(f, "the IP version"),
            Fact::VlanId(_) => compares(f, "a VLAN id"),
            Fact::VlanLayers => compares(f, "the number of VLAN tags"),
            Fact::UdpPort => compares(f, "a UDP port"),
            Fact::PacketNumber => compares(f, "the packet's number"),
            Fact::IsElephant(_) => f.write_str("flow.elephant"),
            Fact::FlowAge => compares(f, "the flow's age"),
            Fact::FlowPackets(way) => compares(f, &format!("{} packet count", whose(way))),
            Fact::FlowBytes(way) => compares(f, &format!("{} byte count", whose(way))),
            Fact::StreamSize(way) => compares(f, &format!("{} stream_size", whose(way))),
            Fact::IsDefragmented => {
                f.write_str(if self.values.contains(1) { "flow:only_frag" } else { "flow:no_frag" })
            }
            Fact::SameAddresses => f.write_str("sameip"),
            Fact::HasIpOption(_) => f.write_str("ipopts"),
            Fact::IpChecksumIsRight | Fact::TransportChecksumIsRight => {
                f.write_str("the test of the checksum")
            }
            Fact::TcpFlags => f.write_str("the test of the TCP flags"),
            Fact::TcpPhase => f.write_str("tcp.session"),
            Fact::AppProtocol | Fact::FirstAppProtocol => f.write_str("app-layer-protocol"),
        }
    }
}

impl Display for FlowTest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bits { bits, set, any } => {
                let names = match bits {
                    Bits::Named(names) => names.join(if *any { "|" } else { "&" }),
                    Bits::Group(group) => format!("{},{group}", if *any { "any" } else { "all" }),
                    Bits::All => "all".into(),
                };
                write!(f, "flowbits:{},{names}", if *set { "isset" } else { "isnotset" })
            }
            Self::IntIsSet { name, .. } | Self::Int { name, .. } => write!(f, "the flowint test of {name}"),
        }
    }
}

impl Display for RateLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { count, seconds, .. } = self;
        match self.kind {
            RateKind::Limit => write!(f, "at most {count} in {seconds} s"),
            RateKind::Threshold => write!(f, "one for every {count} matches in {seconds} s"),
            RateKind::Both => write!(f, "one in {seconds} s, after {count} matches"),
            RateKind::Backoff { multiplier } => {
                write!(f, "at match {count}, then each {multiplier} times as late")
            }
            RateKind::DetectionFilter => write!(f, "only after {count} matches in {seconds} s"),
        }?;
        f.write_str(match self.track {
            Track::Source => ", by source",
            Track::Destination => ", by destination",
            Track::Pair => ", by pair of hosts",
            Track::Flow => ", by flow",
            Track::Transaction => ", by transaction",
            Track::Rule => "",
        })
    }
}
