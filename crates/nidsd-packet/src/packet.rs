//! A frame decoded down to its transport header.

use nidsd_types::{Endpoint, LinkType, ip_protocol};

use crate::bytes::u16_at;
use crate::ether_type::WIFI;
use crate::ip::Ip;
use crate::link::{self, Vlans};
use crate::transport::{Tcp, Transport};
use crate::undecoded::Undecoded;

/// One IP layer of a frame, with the transport header above it.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    pub vlans: Vlans,
    pub ip: Ip<'a>,
    pub transport: Transport<'a>,
    /// What rules call the payload: the bytes after the transport header.
    pub payload: &'a [u8],
}

/// What follows a bare Ethernet header that announces IPv4.
#[inline(always)]
fn plain_ipv4(link: LinkType, frame: &[u8]) -> Option<&[u8]> {
    let (header, rest) = frame.split_first_chunk::<14>()?;
    (link == LinkType::ETHERNET && matches!(header, [.., 8, 0])).then_some(rest)
}

impl<'a> Packet<'a> {
    /// Stands for the packet of a frame that has none. Its IPv4 header is all zeros.
    pub fn none() -> Self {
        Self { vlans: Vlans::default(), ip: Ip::NONE, transport: Transport::Other, payload: &[] }
    }

    /// Decodes a frame down to its outermost IP layer.
    pub fn parse(link: LinkType, frame: &'a [u8]) -> Result<Self, Undecoded> {
        let (ether_type, rest) = link::first_header(link, frame)?;
        match Self::from_ether_type(ether_type, rest, Vlans::default()) {
            Err(reason) if link == LinkType::ETHERNET => Self::from_mislabelled_wifi(frame).ok_or(reason),
            outcome => outcome,
        }
    }

    /// Windows' pktmon saves 802.11 frames as Ethernet.
    #[cold]
    fn from_mislabelled_wifi(frame: &'a [u8]) -> Option<Self> {
        Self::from_ether_type(WIFI, frame, Vlans::default()).ok()
    }

    /// What [`Self::parse`] gives for the commonest frame: whole TCP over IPv4 without options, over bare Ethernet.
    /// In a caller that inlines it, the compiler can drop the branches for every other kind of packet.
    #[inline(always)]
    pub fn parse_common(link: LinkType, frame: &'a [u8]) -> Option<Self> {
        let ip = Ip::common(plain_ipv4(link, frame)?, ip_protocol::TCP)?;
        let (tcp, payload) = Tcp::parse(ip.body)?;
        Some(Self { vlans: Vlans::default(), ip, transport: Transport::Tcp(tcp), payload })
    }

    /// The same for UDP.
    #[inline(always)]
    pub fn parse_common_datagram(link: LinkType, frame: &'a [u8]) -> Option<Self> {
        let ip = Ip::common(plain_ipv4(link, frame)?, ip_protocol::UDP)?;
        let (transport @ Transport::Udp(_), payload) = Transport::parse(&ip) else { return None };
        Some(Self { vlans: Vlans::default(), ip, transport, payload })
    }

    #[inline(always)]
    pub(crate) fn from_ether_type(
        ether_type: u16,
        bytes: &'a [u8],
        mut vlans: Vlans,
    ) -> Result<Self, Undecoded> {
        let ip = Ip::parse(link::find_ip(ether_type, bytes, &mut vlans)?)?;
        let (transport, payload) = Transport::parse(&ip);
        Ok(Self { vlans, ip, transport, payload })
    }

    /// How many bytes of the payload the headers state and the capture lacks.
    #[inline(always)]
    pub fn missing_payload(&self) -> usize {
        let missing = usize::from(self.ip.missing);
        match self.transport {
            _ if missing == 0 => 0,
            Transport::Tcp(tcp) => missing - tcp.missing(),
            Transport::Udp(header) => {
                let stated = usize::from(u16::from_be_bytes([header[4], header[5]]));
                stated.checked_sub(8 + self.payload.len()).map_or(missing, |stated| stated.min(missing))
            }
            _ => missing,
        }
    }

    /// The payload's length as it was sent.
    #[inline(always)]
    pub fn payload_size(&self) -> usize {
        self.payload.len() + self.missing_payload()
    }

    /// For an ICMP error about a packet with ports: that packet's protocol, sender and receiver.
    #[inline(always)]
    pub fn quoted(&self) -> Option<(u8, Endpoint, Endpoint)> {
        let Transport::Icmp(icmp) = self.transport else { return None };
        icmp.is_error()
            .then(|| quoted_in(self.payload))
            .flatten()
            .filter(|it| it.1.address == self.ip.destination())
    }

    /// The sender and the receiver.
    #[inline(always)]
    pub fn endpoints(&self) -> (Endpoint, Endpoint) {
        let (source, destination) = self.transport.ports();
        (
            Endpoint { address: self.ip.source(), port: source },
            Endpoint { address: self.ip.destination(), port: destination },
        )
    }
}

fn quoted_in(bytes: &[u8]) -> Option<(u8, Endpoint, Endpoint)> {
    let ip = Ip::parse(bytes).ok().filter(|ip| ip.fragment.is_none_or(|fragment| fragment.offset == 0))?;
    let has_ports = matches!(ip.protocol, ip_protocol::TCP | ip_protocol::UDP | ip_protocol::SCTP);
    let end = |address, at| u16_at(ip.body, at).filter(|_| has_ports).map(|port| Endpoint { address, port });
    Some((ip.protocol, end(ip.source(), 0)?, end(ip.destination(), 2)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_packets::*;

    #[test]
    fn a_cut_packet_keeps_its_ports_and_its_payloads_size() {
        let (segment, datagram) = (ipv4(6, &tcp(&[1; 8], b"12345678")), ipv4(17, &udp(80, b"12345678")));
        for (bytes, payload) in [
            (&segment[..], "12345678"),
            (&segment[..51], "123"),
            (&segment[..44], ""),
            (&segment[..36], ""),
            (&datagram[..31], "123"),
        ] {
            let packet = Packet::parse(LinkType::RAW, bytes).unwrap();
            assert_eq!(
                (packet.payload, packet.payload_size(), packet.endpoints().1.port),
                (payload.as_bytes(), 8, 80)
            );
        }
        assert!(matches!(
            Packet::parse(LinkType::RAW, &segment[..35]).unwrap().transport,
            Transport::Malformed
        ));
    }

    #[test]
    fn the_fast_paths_decode_as_the_general_one_does() {
        fn parse(link: LinkType, frame: &[u8]) -> Option<Packet<'_>> {
            Packet::parse_common(link, frame).or_else(|| Packet::parse_common_datagram(link, frame))
        }
        for ip in [ipv4(6, &tcp(&[], b"data")), ipv4(17, &udp(53, b"data"))] {
            let common = ethernet(0x0800, &join(&ip, b"padding"));
            assert_eq!(parse(LinkType::ETHERNET, &common).unwrap().payload, b"data");
            assert!(parse(LinkType::RAW, &common).is_none());

            let changes = (0..common.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte)));
            let changed = changes.map(|(at, byte)| [&common[..at], &[byte], &common[at + 1..]].concat());
            for frame in changed.chain((0..common.len()).map(|length| common[..length].to_vec())) {
                let Some(short) = parse(LinkType::ETHERNET, &frame) else { continue };
                let long = Packet::parse(LinkType::ETHERNET, &frame).unwrap();
                assert_eq!(format!("{short:?}"), format!("{long:?}"));
            }
        }
    }
}
