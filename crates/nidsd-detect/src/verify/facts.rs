//! Reads the numbers that conditions compare.

use nidsd_packet::{Icmp, Ip, Tcp, Transport};
use nidsd_rules::{Condition, Fact};
use nidsd_types::{Directions, ip_protocol};

use super::evaluator::MatchContext;

pub(super) fn ip_header<'a>(context: &MatchContext<'a>) -> &'a [u8] {
    context.packet.map_or(&[], |packet| context.jobs.bytes(&(packet.headers.start..packet.transport_at)))
}

pub(super) fn transport_header<'a>(context: &MatchContext<'a>) -> &'a [u8] {
    context.packet.map_or(&[], |packet| context.jobs.bytes(&(packet.transport_at..packet.headers.end)))
}

/// The TCP or ICMP header, if the context has one.
pub(super) fn transport<'a>(context: &MatchContext<'a>) -> Transport<'a> {
    let header = transport_header(context);
    match context.job.protocol {
        ip_protocol::TCP => Tcp::of_cut_header(header, u16::MAX).map(Transport::Tcp),
        protocol @ (ip_protocol::ICMP | ip_protocol::ICMPV6) => {
            Icmp::parse(header, protocol == ip_protocol::ICMPV6).map(|(icmp, _)| Transport::Icmp(icmp))
        }
        _ => None,
    }
    .unwrap_or(Transport::Other)
}

#[inline]
pub(super) fn holds(Condition { fact, values }: &Condition, context: &MatchContext<'_>) -> bool {
    any_value(*fact, context, |value| values.contains(value))
}

/// Whether `test` accepts the fact's value, or one of them where it has several.
#[inline]
pub(super) fn any_value(fact: Fact, context: &MatchContext<'_>, mut test: impl FnMut(u64) -> bool) -> bool {
    let (flow, vlans) = (context.facts, context.stamp.vlans.ids());
    let mut either = |directions: Directions, values: [u64; 2]| {
        directions.iter().any(|direction| test(values[direction.index()]))
    };
    let value = match fact {
        Fact::Established => Some(flow.is_established.into()),
        Fact::PayloadSize => context.packet.map(|packet| packet.size.into()),
        Fact::FlowPackets(directions) => return either(directions, flow.packets.map(u64::from)),
        Fact::FlowBytes(directions) => return either(directions, flow.bytes),
        Fact::StreamSize(directions) => {
            return context.job.protocol == ip_protocol::TCP
                && either(directions, flow.stream_sizes.map(u64::from));
        }
        Fact::FlowAge => Some(flow.age_seconds.into()),
        Fact::AppProtocol => {
            flow.app.map(|app| app as u64).or((!flow.app_is_undecided).then_some(Fact::UNRECOGNISED))
        }
        Fact::IpVersion => Some(if flow.is_ipv6 { 6 } else { 4 }),
        Fact::VlanLayers => Some(context.stamp.vlans.layers().into()),
        Fact::VlanId(None) => return vlans.iter().any(|&id| test(id.into())),
        Fact::VlanId(Some(layer)) => {
            let at = (if layer < 0 { vlans.len() } else { 0 }).checked_add_signed(layer.into());
            at.and_then(|at| vlans.get(at)).map(|&id| id.into())
        }
        _ => of_packet(fact, context),
    };
    value.is_some_and(test)
}

fn of_packet(fact: Fact, context: &MatchContext<'_>) -> Option<u64> {
    let packet = context.packet?;
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let is_v4 = !context.facts.is_ipv6;
    Some(match (fact, transport(context), ip_header(context)) {
        (Fact::TcpFlags, Transport::Tcp(tcp), _) => tcp.flags().into(),
        (Fact::TcpSequence, Transport::Tcp(tcp), _) => tcp.sequence().into(),
        (Fact::TcpAcknowledgement, Transport::Tcp(tcp), _) => tcp.acknowledgement().into(),
        (Fact::TcpWindow, Transport::Tcp(tcp), _) => tcp.window().into(),
        (Fact::TcpMaximumSegment, Transport::Tcp(tcp), _) => number(tcp.option(2)?),
        (Fact::TcpWindowScale, Transport::Tcp(tcp), _) => number(tcp.option(3)?),
        (Fact::IcmpType, Transport::Icmp(icmp), _) => icmp.kind().into(),
        (Fact::IcmpCode, Transport::Icmp(icmp), _) => icmp.code().into(),
        (Fact::IcmpId, Transport::Icmp(icmp), _) => icmp.id_and_sequence()?.0.into(),
        (Fact::IcmpSequence, Transport::Icmp(icmp), _) => icmp.id_and_sequence()?.1.into(),
        (Fact::IcmpV6Mtu, Transport::Icmp(icmp), _) if !is_v4 && icmp.kind() == 2 => {
            number(&transport_header(context)[4..8])
        }
        (Fact::TimeToLive, _, ip) => ip[if is_v4 { 8 } else { 7 }].into(),
        (Fact::TypeOfService, _, ip) if is_v4 => ip[1].into(),
        (Fact::IpId, _, ip) if is_v4 => number(&ip[4..6]),
        (Fact::FragmentBits, _, ip) if is_v4 => (ip[6] >> 5).into(),
        (Fact::HasIpOption(kind), _, ip) if is_v4 => has_option(&ip[20..], kind).into(),
        (Fact::FragmentOffset, _, ip) => {
            Ip::parse(ip).ok()?.fragment.map_or(0, |fragment| fragment.offset.into())
        }
        (Fact::IsDefragmented, ..) => packet.is_defragmented.into(),
        (Fact::SameAddresses, ..) => (context.source().address == context.destination().address).into(),
        (Fact::IpChecksumIsRight, ..) => packet.checksums[0].into(),
        (Fact::TransportChecksumIsRight, ..) => packet.checksums[1].into(),
        (Fact::Event(event), ..) => packet.events.contains(event).into(),
        _ => return None,
    })
}

fn has_option(mut options: &[u8], wanted: Option<u8>) -> bool {
    loop {
        options = match *options {
            [kind, ..] if wanted.is_none_or(|wanted| wanted == kind) => return true,
            [1, ref rest @ ..] => rest,
            [2..=255, length @ 2..=255, ..] => options.get(length.into()..).unwrap_or_default(),
            _ => return false,
        };
    }
}
