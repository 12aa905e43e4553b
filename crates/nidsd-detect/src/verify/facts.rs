//! Reads the numbers that conditions compare.

use nidsd_packet::{Transport, options};
use nidsd_protocols::{ProtocolId, Unrecognised};
use nidsd_rules::{Condition, Fact};
use nidsd_types::{Directions, ip_protocol};

use super::match_context::MatchContext;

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
        Fact::TcpPhase => (context.job.protocol == ip_protocol::TCP).then_some(if flow.is_closing {
            2
        } else {
            flow.is_established.into()
        }),
        Fact::PayloadSize => context.packet.map(|packet| packet.size.into()),
        Fact::FlowPackets(directions) => return either(directions, flow.packets.map(u64::from)),
        Fact::FlowBytes(directions) => return either(directions, flow.bytes),
        Fact::StreamSize(directions) => {
            return context.job.protocol == ip_protocol::TCP
                && either(directions, flow.stream_sizes.map(u64::from));
        }
        Fact::IsElephant(directions) => return either(directions, flow.is_elephant.map(u64::from)),
        Fact::UdpPort => {
            return context.job.protocol == ip_protocol::UDP
                && either(Directions::BOTH, context.job.senders.map(|end| end.port.into()));
        }
        Fact::PacketNumber => context.packet.map(|_| context.stamp.packet_number),
        Fact::FlowAge => Some(flow.age_seconds.into()),
        Fact::AppProtocol => Some(protocol(flow.app, flow.unrecognised)),
        Fact::FirstAppProtocol => Some(protocol(flow.first_app, flow.unrecognised)),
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

fn protocol(app: Option<ProtocolId>, unrecognised: Unrecognised) -> u64 {
    match (app, unrecognised) {
        (Some(app), _) => app.index() as u64,
        (None, Unrecognised::Undecided) => Fact::UNDECIDED,
        (None, Unrecognised::Failed) => Fact::UNRECOGNISED,
    }
}

fn of_packet(fact: Fact, context: &MatchContext<'_>) -> Option<u64> {
    let packet = context.packet?;
    Some(match (fact, context.transport(), context.ip_header()) {
        (Fact::Event(event), ..) => packet.events.contains(event).into(),
        (_, _, []) => return None,
        (Fact::TcpFlags, Transport::Tcp(tcp), _) => tcp.flags().into(),
        (Fact::Header(field), transport, ip) => (field.read)(ip, transport)?,
        (Fact::HasIpOption(wanted), _, ip) if !context.facts.is_ipv6 => {
            options(&ip[20..]).any(|(kind, _)| wanted.is_none_or(|wanted| wanted == kind)).into()
        }
        (Fact::IsDefragmented, ..) => packet.is_defragmented.into(),
        (Fact::SameAddresses, ..) => (context.source().address == context.destination().address).into(),
        (Fact::IpChecksumIsRight, ..) => packet.checksums[0].into(),
        (Fact::TransportChecksumIsRight, ..) => packet.checksums[1].into(),
        _ => return None,
    })
}
