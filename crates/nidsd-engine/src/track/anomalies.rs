//! Names what is wrong with a packet's headers, for `decode-event`.

use nidsd_packet::{Packet, Transport};
use nidsd_types::{PacketEvent, PacketEvents, ip_protocol};

#[inline(always)]
pub(super) fn of_headers(packet: &Packet<'_>, events: &mut PacketEvents) {
    let (ip, length) = (&packet.ip, packet.ip.body.len());
    let event = match packet.transport {
        _ if ip.missing > 0 && ip.is_v6() => PacketEvent::Ipv6CutOff,
        _ if ip.missing > 0 => PacketEvent::Ipv4CutOff,
        Transport::Udp(header) => match usize::from(u16::from_be_bytes([header[4], header[5]])) {
            stated if stated > length => PacketEvent::UdpTooSmall,
            ..8 => PacketEvent::UdpLength,
            _ => return,
        },
        Transport::Malformed => match ip.protocol {
            ip_protocol::TCP if length >= 20 && ip.body[12] >> 4 < 5 => PacketEvent::TcpHeaderLength,
            ip_protocol::TCP => PacketEvent::TcpTooSmall,
            ip_protocol::UDP => PacketEvent::UdpHeaderTooSmall,
            ip_protocol::ICMP => PacketEvent::Icmpv4TooSmall,
            ip_protocol::ICMPV6 => PacketEvent::Icmpv6TooSmall,
            _ => PacketEvent::SctpTooSmall,
        },
        _ => return,
    };
    events.insert(event);
}
