//! Builds the TCP reset or the ICMP error that tells one end of a flow that its packet was rejected.

use nidsd_packet::tcp_flag::{ACK, FIN, RST, SYN};
use nidsd_packet::{Packet, Tcp, Transport, Tunnels, internet_checksum};
use nidsd_types::{Frame, LinkType, ip_protocol};

const HOP_LIMIT: u8 = 64;
/// Destination unreachable, since it is administratively prohibited.
const PROHIBITED_V4: [u8; 2] = [3, 10];
const PROHIBITED_V6: [u8; 2] = [1, 1];
/// Of the rejected packet's body (RFC 792).
const QUOTED_BYTES: usize = 8;
const PPPOE_SESSION: [u8; 2] = [0x88, 0x64];

/// An end of the flow, by its part in the rejected frame.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Party {
    Sender,
    Receiver,
}

/// A frame of the same link type for `party`, as if from the other end. `None` where there must be no answer
/// (RFC 1122, 3.2.2), or it would reach a tunnel's end instead of the flow's.
pub(super) fn rejection(frame: &Frame<'_>, party: Party, tunnels: &Tunnels) -> Option<Vec<u8>> {
    let packet = Packet::parse(frame.link, frame.bytes)
        .ok()
        .filter(|it| may_answer(it) && it.inner(tunnels).is_none())?;
    let (header, is_v6) = (packet.ip.header(), packet.ip.is_v6());
    let mut link_header = frame.bytes[..header.as_ptr().addr() - frame.bytes.as_ptr().addr()].to_vec();
    let mut addresses = header[address_range(is_v6)].to_vec();
    let is_group = |address: &[u8]| if is_v6 { address[0] == 0xff } else { address[0] >= 224 };
    if addresses.chunks(addresses.len() / 2).any(is_group)
        || link_header.first().is_some_and(|first| first & 1 != 0)
    {
        return None;
    }
    if party == Party::Sender {
        swap_halves(&mut addresses);
        link_header
            .get_mut(..12)
            .filter(|_| frame.link == LinkType::ETHERNET)
            .into_iter()
            .for_each(swap_halves);
    }
    let datagram = match packet.transport {
        Transport::Tcp(tcp) => datagram(&addresses, ip_protocol::TCP, reset(&packet, tcp, party), 16),
        _ if is_v6 => datagram(&addresses, ip_protocol::ICMPV6, icmp_error(&packet, PROHIBITED_V6, party), 2),
        _ => datagram(&addresses, ip_protocol::ICMP, icmp_error(&packet, PROHIBITED_V4, party), 2),
    };
    if let Some([kind @ .., _, _, _, _, high, low, _, _]) = link_header.last_chunk_mut::<10>()
        && *kind == PPPOE_SESSION
    {
        [*high, *low] = (datagram.len() as u16 + 2).to_be_bytes();
    }
    Some([link_header, datagram].concat())
}

fn may_answer(packet: &Packet<'_>) -> bool {
    match packet.transport {
        Transport::Tcp(tcp) => tcp.flags() & RST == 0,
        Transport::Icmp(icmp) if packet.ip.is_v6() => icmp.kind() >= 128,
        Transport::Icmp(icmp) => !matches!(icmp.kind(), 3..=5 | 11 | 12),
        Transport::Malformed => false,
        _ => packet.ip.fragment.is_none(),
    }
}

fn address_range(is_v6: bool) -> std::ops::Range<usize> {
    if is_v6 { 8..40 } else { 12..20 }
}

fn swap_halves(bytes: &mut [u8]) {
    bytes.rotate_left(bytes.len() / 2);
}

/// Each end takes only a reset with the very number that it expects next (RFC 5961). The receiver has not had the
/// rejected segment.
fn reset(packet: &Packet<'_>, tcp: Tcp<'_>, party: Party) -> Vec<u8> {
    let (has_ack, (source, destination)) = (tcp.flags() & ACK != 0, packet.transport.ports());
    let acknowledged = if has_ack { tcp.acknowledgement() } else { 0 };
    let end =
        tcp.sequence().wrapping_add(packet.payload_size() as u32 + (tcp.flags() & (SYN | FIN)).count_ones());
    let (ports, numbers, flags) = match party {
        Party::Sender => ([destination, source], [acknowledged, end], RST | ACK),
        Party::Receiver => ([source, destination], [tcp.sequence(), acknowledged], RST | tcp.flags() & ACK),
    };
    let rest = [5 << 4, flags, 0, 0, 0, 0, 0, 0];
    [ports.map(u16::to_be_bytes).as_flattened(), numbers.map(u32::to_be_bytes).as_flattened(), &rest].concat()
}

/// A host heeds only an error about a packet of its own, so the receiver's quotes the packet turned round.
fn icmp_error(packet: &Packet<'_>, kind: [u8; 2], party: Party) -> Vec<u8> {
    let (mut header, mut body) =
        (packet.ip.header().to_vec(), packet.ip.body[..QUOTED_BYTES.min(packet.ip.body.len())].to_vec());
    if party == Party::Receiver {
        swap_halves(&mut header[address_range(packet.ip.is_v6())]);
        if matches!(packet.transport, Transport::Udp(_) | Transport::Sctp(_)) {
            swap_halves(&mut body[..4]);
        }
    }
    [&kind[..], &[0; 6], &header, &body].concat()
}

fn datagram(addresses: &[u8], protocol: u8, mut body: Vec<u8>, checksum_at: usize) -> Vec<u8> {
    let length = body.len() as u16;
    let checksum = match protocol {
        ip_protocol::ICMP => internet_checksum(&[&body]),
        _ => internet_checksum(&[addresses, &[0, protocol], &length.to_be_bytes(), &body]),
    };
    body[checksum_at..][..2].copy_from_slice(&checksum.to_be_bytes());
    if addresses.len() == address_range(true).len() {
        return [&[0x60, 0, 0, 0][..], &length.to_be_bytes(), &[protocol, HOP_LIMIT], addresses, &body]
            .concat();
    }
    let start =
        [&[0x45, 0][..], &(20 + length).to_be_bytes(), &[0, 0, 0x40, 0, HOP_LIMIT, protocol]].concat();
    [&start[..], &internet_checksum(&[&start, addresses]).to_be_bytes(), addresses, &body].concat()
}

#[cfg(test)]
mod tests {
    use nidsd_packet::{Checksum, TunnelPorts};
    use nidsd_testkit::traffic::end;
    use nidsd_testkit::wire::{self, ethernet, tagged};
    use nidsd_types::Timestamp;

    use super::*;

    const ENDS: [(&str, &str); 2] =
        [("10.0.0.1:40000", "10.0.0.2:80"), ("[2001:db8::1]:40000", "[2001:db8::2]:80")];

    fn answer(frame: &[u8], party: Party) -> Option<Vec<u8>> {
        rejection(
            &Frame::new(LinkType::ETHERNET, Timestamp::default(), frame),
            party,
            &Tunnels::new(&TunnelPorts::default()),
        )
    }

    fn parse(frame: &[u8]) -> Packet<'_> {
        let packet = Packet::parse(LinkType::ETHERNET, frame).unwrap();
        assert_eq!([packet.ip_checksum(), packet.transport_checksum()], [Checksum::Right; 2]);
        packet
    }

    #[test]
    fn each_end_gets_a_reset_with_the_number_that_it_expects() {
        for (client, server) in ENDS {
            for (flags, payload, party, expected) in [
                (ACK, "data", Party::Sender, (500, 3, RST | ACK)),
                (ACK, "data", Party::Receiver, (u32::MAX, 500, RST | ACK)),
                (SYN, "", Party::Sender, (0, 0, RST | ACK)),
            ] {
                let segment = wire::tcp(end(client), end(server), [u32::MAX, 500], flags, payload.as_bytes());
                let frame = tagged(&ethernet(&segment), 7);
                let reply = answer(&frame, party).unwrap();
                let (sent, reset) = (parse(&frame), parse(&reply));
                let Transport::Tcp(tcp) = reset.transport else { panic!("it is no segment") };
                assert_eq!((tcp.sequence(), tcp.acknowledgement(), tcp.flags()), expected);
                let (to, address) = match party {
                    Party::Sender => (sent.endpoints().0, &frame[6..12]),
                    Party::Receiver => (sent.endpoints().1, &frame[..6]),
                };
                assert_eq!((reset.endpoints().1, &reply[..6], &reply[12..18]), (to, address, &frame[12..18]));
            }
        }
    }

    #[test]
    fn each_end_gets_an_error_about_a_datagram_of_its_own() {
        for (client, server) in ENDS {
            let frame = ethernet(&wire::udp(end(client), end(server), b"a long payload"));
            let (sender, receiver) = parse(&frame).endpoints();
            for (party, from, to) in [(Party::Sender, sender, receiver), (Party::Receiver, receiver, sender)]
            {
                assert_eq!(
                    parse(&answer(&frame, party).unwrap()).quoted(),
                    Some((ip_protocol::UDP, from, to))
                );
            }
        }
    }

    #[test]
    fn resets_errors_groups_fragments_and_tunnels_get_no_answer() {
        let (client, server) = (end(ENDS[0].0), end(ENDS[0].1));
        let datagram = wire::udp(client, server, &[0; 32]);
        for packet in [
            wire::tcp(client, server, [1, 2], RST, b""),
            wire::icmp(client.ip(), server.ip(), [3, 3], &[0; 32]),
            wire::udp(client, end("224.0.0.251:5353"), b"x"),
            wire::fragments(&datagram, 16).remove(1),
            wire::ip(client.ip(), server.ip(), 4, &datagram),
        ] {
            assert_eq!(answer(&ethernet(&packet), Party::Sender), None);
        }
    }
}
