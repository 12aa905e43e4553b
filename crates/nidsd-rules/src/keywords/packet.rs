//! Keywords on one packet's headers.

use std::sync::Arc;

use nidsd_types::RangeSet;
use nidsd_types::grammar::{choice, comparison, list, signed, unsigned};
use nidsd_types::ip_protocol::{GRE, ICMP, ICMPV6, IPV6, SCTP, TCP, UDP};

use super::content::lengths;
use super::header_fields::{FRAGMENT_BITS, TYPE_OF_SERVICE};
use super::keyword::{Keyword, Role};
use crate::builder::{Builder, Lowered};
use crate::check::{Check, Content, Value};
use crate::dialect::{Dialect, Dialects};
use crate::header::protocols;
use crate::rule::{Fact, Input};

pub(super) fn keywords() -> Vec<Keyword> {
    vec![
        Keyword::new(&["dsize"], "Compares the packet's payload size.", |rule, value| {
            // Suricata takes `!9` to be about packets that have a payload.
            let least = u64::from(rule.dialect() == Dialect::Suricata && value.starts_with('!'));
            let sizes = lengths(value, rule.dialect())?.intersection(&RangeSet::range(least, u64::MAX));
            rule.require(Fact::PayloadSize, sizes)
        }),
        Keyword::new(&["tos"], "Compares the IPv4 type of service.", |rule, value| {
            let number = |text: &str| {
                text.strip_prefix(['x', 'X'])
                    .map_or_else(|| unsigned(text), |hex| unsigned(&format!("0x{hex}")))
            };
            rule.require(Fact::Header(&TYPE_OF_SERVICE), comparison(value, false, number)?)
        }),
        Keyword::new(
            &["fragbits"],
            "Tests the IPv4 bits R, D and M, with `+`, `*` or `!`.",
            |rule, value| {
                rule.require(
                    Fact::Header(&FRAGMENT_BITS),
                    bit_test(value, &[('M', 1), ('D', 2), ('R', 4)], true)?,
                )
            },
        ),
        Keyword::new(&["ipopts"], "The packet has this IPv4 option.", ip_option),
        Keyword::new(&["ip_proto"], "Compares the IP protocol, by number or name.", ip_protocol),
        Keyword::flag(&["sameip"], "Source and destination are one address.", |rule| {
            rule.require(Fact::SameAddresses, RangeSet::one(1))
        }),
        Keyword::new(
            &["flags", "tcp.flags"],
            "Tests the TCP flags, with `+`, `*` or `!`, and flags to ignore after a comma.",
            |rule, value| {
                let letters = [
                    ('F', 1),
                    ('S', 2),
                    ('R', 4),
                    ('P', 8),
                    ('A', 16),
                    ('U', 32),
                    ('E', 64),
                    ('2', 64),
                    ('C', 128),
                    ('1', 128),
                    ('0', 0),
                ];
                rule.require(Fact::TcpFlags, bit_test(value, &letters, rule.dialect() == Dialect::Suricata)?)
            },
        ),
        Keyword::number(&["vlan.layers"], "the number of VLAN tags", Fact::VlanLayers),
        Keyword::new(
            &["vlan.id"],
            "Compares the id of any VLAN tag, or of the layer after a comma.",
            vlan_id,
        ),
        header(&["ipv4.hdr"], Input::IpHeader, Some(4), None),
        header(&["ipv6.hdr"], Input::IpHeader, Some(6), None),
        header(&["tcp.hdr"], Input::TransportHeader, None, Some(TCP)),
        header(&["udp.hdr"], Input::TransportHeader, None, Some(UDP)),
        header(&["icmpv4.hdr"], Input::TransportHeader, None, Some(ICMP)),
        header(&["icmpv6.hdr"], Input::TransportHeader, None, Some(ICMPV6)),
        header(&["ip.src"], Input::SourceAddress, None, None),
        header(&["ip.dst"], Input::DestinationAddress, None, None),
        checksum(&["ipv4-csum"], 4, None),
        checksum(&["tcpv4-csum"], 4, Some(TCP)),
        checksum(&["tcpv6-csum"], 6, Some(TCP)),
        checksum(&["udpv4-csum"], 4, Some(UDP)),
        checksum(&["udpv6-csum"], 6, Some(UDP)),
        checksum(&["icmpv4-csum"], 4, Some(ICMP)),
        checksum(&["icmpv6-csum"], 6, Some(ICMPV6)),
        Keyword::new(&["l3_proto"], "The IP version is `ipv4` or `ipv6`.", |rule, value| {
            restrict(rule, Some(choice(value, &[("ipv4", 4), ("ip4", 4), ("ipv6", 6), ("ip6", 6)])?), None)
        })
        .only(Dialects::SURICATA),
        Keyword::number(&["pkt_num"], "the packet's number in its input", Fact::PacketNumber)
            .only(Dialects::SNORT3),
        Keyword::new(
            &["rpc"],
            "The packet is a Sun RPC call of this program, version and procedure; `*` is any.",
            rpc,
        )
        .role(Role::OtherTest),
    ]
}

fn restrict_protocols(rule: &mut Builder<'_>, allowed: &RangeSet<u16>) -> Lowered {
    let header = Arc::make_mut(&mut rule.rule.header);
    header.ip_protocols = header.ip_protocols.intersection(allowed);
    if header.ip_protocols.is_empty() { Err("it rules out the header's protocol".into()) } else { Ok(()) }
}

fn restrict(rule: &mut Builder<'_>, ip_version: Option<u64>, protocol: Option<u8>) -> Lowered {
    ip_version.map_or(Ok(()), |version| rule.require(Fact::IpVersion, RangeSet::one(version)))?;
    protocol.map_or(Ok(()), |protocol| restrict_protocols(rule, &protocols(&[protocol])))
}

fn header(
    names: &'static [&'static str],
    input: Input,
    ip_version: Option<u64>,
    protocol: Option<u8>,
) -> Keyword {
    Keyword::flag(names, "Selects these bytes of the packet's headers.", move |rule| {
        rule.select(input);
        restrict(rule, ip_version, protocol)
    })
}

fn checksum(names: &'static [&'static str], ip_version: u64, protocol: Option<u8>) -> Keyword {
    Keyword::new(names, "The checksum is `valid` or `invalid`.", move |rule, value| {
        let fact = if protocol.is_some() { Fact::TransportChecksumIsRight } else { Fact::IpChecksumIsRight };
        rule.require(fact, RangeSet::one(choice(value, &[("valid", 1), ("invalid", 0)])?))?;
        restrict(rule, Some(ip_version), protocol)
    })
    .only(Dialects::SURICATA)
}

/// The byte values that pass a test such as `SA+` or `S,12`.
/// With `!`, Suricata and `fragbits` want any of the bits clear; Snort wants all of them clear.
fn bit_test(value: &str, letters: &[(char, u8)], any_clear: bool) -> Lowered<RangeSet<u64>> {
    let bits = |text: &str| {
        text.chars().filter(|c| !"+*! \"".contains(*c)).try_fold(0, |bits, c| {
            let bit = letters.iter().find(|(letter, _)| letter.eq_ignore_ascii_case(&c));
            bit.map(|(_, bit)| bits | bit).ok_or_else(|| format!("`{c}` is no flag"))
        })
    };
    let (tested, ignored) = value.split_once(',').unwrap_or((value, ""));
    if tested.trim().is_empty() {
        return Err("expected flags".into());
    }
    let (wanted, ignored) = (bits(tested)?, bits(ignored)?);
    let passes = |byte: &u8| match (tested.chars().find(|c| "+*!".contains(*c)), byte & !ignored) {
        (Some('+'), seen) => seen & wanted == wanted,
        (Some('*'), seen) => seen & wanted != 0,
        (Some(_), seen) if any_clear => seen & wanted != wanted,
        (Some(_), seen) => seen & wanted == 0,
        (None, seen) => seen == wanted,
    };
    Ok((0..=u8::MAX).filter(passes).map(|byte| (byte.into(), byte.into())).collect())
}

fn ip_option(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let kinds = [
        ("eol", 0),
        ("nop", 1),
        ("rr", 7),
        ("ts", 68),
        ("sec", 130),
        ("lsrr", 131),
        ("lsrre", 132),
        ("esec", 133),
        ("satid", 136),
        ("ssrr", 137),
    ];
    let kind = if value == "any" { None } else { Some(choice(value, &kinds)?) };
    rule.require(Fact::HasIpOption(kind), RangeSet::one(1))
}

fn ip_protocol(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let names = [
        ("icmp", ICMP),
        ("igmp", 2),
        ("tcp", TCP),
        ("udp", UDP),
        ("ipv6", IPV6),
        ("gre", GRE),
        ("esp", 50),
        ("ah", 51),
        ("ipv6-icmp", ICMPV6),
        ("ospf", 89),
        ("pim", 103),
        ("sctp", SCTP),
    ];
    let numbers =
        comparison(value, false, |text| unsigned(text).or_else(|_| choice(text, &names).map(u64::from)))?;
    let within_a_byte = numbers.intersection(&RangeSet::range(0, 255));
    // The header picks the rule's group; the condition keeps it a rule on single packets.
    restrict_protocols(
        rule,
        &within_a_byte.ranges().iter().map(|&(low, high)| (low as u16, high as u16)).collect(),
    )?;
    rule.require(Fact::PayloadSize, RangeSet::all())
}

/// RFC 5531, 9: a transaction id, the type and RPC's version come first. Over TCP a record mark goes before them.
fn rpc(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let start = match &rule.rule.header.ip_protocols {
        named if *named == protocols(&[UDP]) => 0,
        named if *named == protocols(&[TCP]) => 4,
        _ => return Err("only `tcp` and `udp` rules can have it; others are not supported".into()),
    };
    let numbers = Vec::from_iter(list(value));
    if !(1..=3).contains(&numbers.len()) {
        return Err("expected a program's number, and perhaps a version and a procedure".into());
    }
    for (number, offset) in ["0"].into_iter().chain(numbers).zip([4, 12, 16, 20]).filter(|it| it.0 != "*") {
        let (start, length) = (Value::Constant(start + offset), Some(Value::Constant(4)));
        let content = Content::anywhere(unsigned::<u32>(number)?.to_be_bytes().to_vec());
        rule.add_payload_section(Check::Content(Content { start, length, ..content }));
    }
    rule.require(Fact::PayloadSize, RangeSet::all())
}

fn vlan_id(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (ids, layer) = match list(value).collect::<Vec<_>>()[..] {
        [ids] | [ids, "any"] => (ids, None),
        [ids, layer] => (ids, Some(i8::try_from(signed(layer)?).map_err(|_| "there is no such layer")?)),
        _ => return Err("expected a comparison and perhaps a layer".into()),
    };
    rule.require(Fact::VlanId(layer), comparison(ids, false, unsigned)?)
}
