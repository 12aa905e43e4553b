//! Tunnels above IP. Each is reduced to an Ethernet type and the bytes that it describes.

use nidsd_types::{LinkType, ip_protocol};

use crate::bytes::{u16_at, u32_at};
use crate::ether_type::{ERSPAN, ETHERNET, IP, MPLS, PPP, WIFI};
use crate::gtp::gtp1_header_length;
use crate::link;
use crate::packet::Packet;
use crate::transport::Transport;
use crate::tunnel_ports::{Kind, Tunnels};
use gre_flag::{ACKNOWLEDGEMENT, CHECKSUM, KEY, ROUTING, SEQUENCE};

const ESP: u8 = 50;
const ETHER_IP: u8 = 97;
const MPLS_IN_IP: u8 = 137;

/// The flags in GRE's first two bytes.
pub(crate) mod gre_flag {
    pub const CHECKSUM: u16 = 0x8000;
    pub const ROUTING: u16 = 0x4000;
    pub const KEY: u16 = 0x2000;
    pub const SEQUENCE: u16 = 0x1000;
    pub const STRICT_ROUTE: u16 = 0x0800;
    pub const RECURSION: u16 = 0x0700;
    pub const ACKNOWLEDGEMENT: u16 = 0x0080;
    pub const RESERVED: u16 = 0x0078;
}

type Contents<'a> = Option<(u16, &'a [u8])>;

impl<'a> Packet<'a> {
    /// False for most packets that have no [`Self::inner`].
    #[inline(always)]
    pub fn may_be_tunnel(&self, tunnels: &Tunnels) -> bool {
        match self.transport {
            Transport::Tcp(_) => false,
            Transport::Udp(_) => {
                let (source, destination) = self.transport.ports();
                tunnels.may_have(source) || tunnels.may_have(destination) || is_exactly_ipv6(self.payload)
            }
            _ => true,
        }
    }

    /// The packet that this one carries, if it is a tunnel.
    pub fn inner(&self, tunnels: &Tunnels) -> Option<Packet<'a>> {
        let Some((ether_type, bytes)) = contents(self, tunnels) else {
            let ip = self.ip.after_authentication()?;
            let (transport, payload) = Transport::parse(&ip);
            return Some(Self { vlans: self.vlans, ip, transport, payload });
        };
        let mut vlans = self.vlans;
        mirrored_vlan(self).into_iter().for_each(|tag| vlans.push(tag));
        Self::from_ether_type(ether_type, bytes, vlans).ok()
    }

    /// The length of what this one carries, as it was sent. As in Suricata, ERSPAN II's header is part of that.
    pub fn inner_length(&self, tunnels: &Tunnels) -> Option<usize> {
        let mirror_header = erspan_header(self).map_or(0, |header| header.len());
        Some(mirror_header + contents(self, tunnels)?.1.len() + self.missing_payload())
    }

    /// The frame that this one carries, if that has a link header.
    pub fn inner_frame(&self, tunnels: &Tunnels) -> Option<(LinkType, &'a [u8])> {
        match contents(self, tunnels)? {
            (ETHERNET, frame) => Some((LinkType::ETHERNET, frame)),
            (PPP, frame) => Some((LinkType::PPP, frame)),
            _ => None,
        }
    }

    /// The ARP or RARP message that this one carries, if it is a tunnel.
    pub fn inner_arp(&self, tunnels: &Tunnels) -> Option<&'a [u8]> {
        contents(self, tunnels).and_then(|(ether_type, bytes)| link::find_arp(ether_type, bytes))
    }

    /// For ESP, the security parameters index.
    #[inline(always)]
    pub fn spi(&self) -> Option<u32> {
        let is_esp = matches!(self.transport, Transport::Other)
            && self.ip.protocol == ESP
            && self.ip.fragment.is_none();
        if is_esp { u32_at(self.ip.body, 0) } else { None }
    }

    /// For a tunnel into a virtual network, that network's number, such as a VNI.
    pub fn network_id(&self, tunnels: &Tunnels) -> Option<u32> {
        network_id(self, tunnels)
    }

    /// This packet, and each one inside it in turn.
    pub fn layers(self, tunnels: &Tunnels) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |packet| packet.inner(tunnels))
    }
}

#[inline]
fn contents<'a>(packet: &Packet<'a>, tunnels: &Tunnels) -> Contents<'a> {
    let bytes = packet.payload;
    match packet.transport {
        Transport::Udp(_) => match tunnels.kind(packet.transport.ports()) {
            Some(Kind::Vxlan) => vxlan(bytes),
            Some(Kind::Geneve) => geneve(bytes),
            Some(Kind::Gre) => gre(bytes),
            Some(Kind::Mpls) => Some((MPLS, bytes)),
            Some(Kind::Tzsp) => tzsp(bytes),
            Some(Kind::Gtp) => gtp(bytes),
            Some(Kind::Teredo) => teredo(bytes).filter(|_| tunnels.all_teredo || !bytes.starts_with(&[0, 1])),
            Some(Kind::Capwap) => capwap(bytes),
            Some(Kind::L2tp) => l2tp(bytes),
            None => teredo_from_relay(bytes).filter(|_| tunnels.all_teredo),
        },
        Transport::Other if packet.ip.fragment.is_none() => match packet.ip.protocol {
            ip_protocol::IPV4 | ip_protocol::IPV6 => Some((IP, bytes)),
            ip_protocol::GRE => gre(bytes),
            ETHER_IP => Some((ETHERNET, bytes.strip_prefix(&[0x30, 0])?)),
            MPLS_IN_IP => Some((MPLS, bytes)),
            _ => None,
        },
        _ => None,
    }
}

fn erspan_header(packet: &Packet<'_>) -> Option<[u8; 8]> {
    let after_gre = packet.payload.strip_prefix(&[0x10, 0, 0x88, 0xbe])?.get(4..)?;
    after_gre.first_chunk().copied().filter(|_| packet.ip.protocol == ip_protocol::GRE)
}

/// The VLAN that ERSPAN II says a frame was in, unless the frame has kept its tag.
fn mirrored_vlan(packet: &Packet<'_>) -> Option<u16> {
    const KEPT_TAG: u8 = 0x18;
    let [high, low, encapsulation, ..] = erspan_header(packet)?;
    Some(u16::from_be_bytes([high & 0x0f, low]))
        .filter(|&vlan| vlan != 0 && encapsulation & KEPT_TAG != KEPT_TAG)
}

/// The VNI of VXLAN and Geneve, or the subnet in NVGRE's key (RFC 7637).
fn network_id(packet: &Packet<'_>, tunnels: &Tunnels) -> Option<u32> {
    let is_nvgre = packet.ip.protocol == ip_protocol::GRE
        && u32_at(packet.payload, 0)? == u32::from(KEY) << 16 | u32::from(ETHERNET);
    let is_overlay = matches!(packet.transport, Transport::Udp(_))
        && matches!(tunnels.kind(packet.transport.ports()), Some(Kind::Vxlan | Kind::Geneve));
    Some(u32_at(packet.payload, 4).filter(|_| is_nvgre || is_overlay)? >> 8)
}

/// What follows GRE's fixed header and the words that its flags announce.
pub(crate) fn after_gre_words(flags: u16, bytes: &[u8]) -> Option<&[u8]> {
    let words =
        [CHECKSUM | ROUTING, KEY, SEQUENCE, ACKNOWLEDGEMENT].iter().filter(|&&bit| flags & bit != 0).count();
    bytes.get(4 + 4 * words..)
}

/// Source route entries end with an empty one (RFC 1701).
pub(crate) fn after_gre_routes(flags: u16, mut rest: &[u8]) -> Option<&[u8]> {
    let mut in_routes = flags & ROUTING != 0;
    while in_routes {
        let length = usize::from(*rest.get(3)?);
        (rest, in_routes) = (rest.get(4 + length..)?, length != 0);
    }
    Some(rest)
}

pub(crate) fn gre(bytes: &[u8]) -> Contents<'_> {
    let (flags, ether_type) = (u16_at(bytes, 0)?, u16_at(bytes, 2)?);
    let rest = after_gre_routes(flags, after_gre_words(flags, bytes)?)?;
    match ether_type {
        // ERSPAN I has no header and no sequence number; II has both.
        ERSPAN => Some((ETHERNET, rest.get(if flags & SEQUENCE == 0 { 0 } else { 8 }..)?)),
        // ERSPAN III, whose last bit announces a platform sub-header.
        0x22eb => Some((ETHERNET, rest.get(12 + 8 * usize::from(rest.get(11)? & 1)..)?)),
        // WCCP, whose second version has a header of its own.
        0x883e => Some((IP, rest.get(if rest.first()? >> 4 == 4 { 0 } else { 4 }..)?)),
        _ => Some((ether_type, rest)),
    }
}

fn vxlan(bytes: &[u8]) -> Contents<'_> {
    let (header, rest) = bytes.split_first_chunk::<8>()?;
    // In VXLAN-GPE, a flag says that the fourth byte names what follows.
    let is_ip = header[0] & 0x04 != 0 && matches!(header[3], 1 | 2);
    (header[0] & 0x08 != 0).then_some((if is_ip { IP } else { ETHERNET }, rest))
}

fn geneve(bytes: &[u8]) -> Contents<'_> {
    let option_words = bytes.first().filter(|&first| first >> 6 == 0)?;
    Some((u16_at(bytes, 2)?, bytes.get(8 + 4 * usize::from(*option_words)..)?))
}

/// RFC 5415, 4.3. DTLS, fragments and keep-alives hold no whole frame.
fn capwap(bytes: &[u8]) -> Contents<'_> {
    let [0, length, radio, flags] = *bytes.first_chunk()? else { return None };
    let frame = bytes.get(4 * usize::from(length >> 3).max(2)..).filter(|_| flags & 0x88 == 0)?;
    Some((if radio & 1 == 0 { ETHERNET } else { WIFI }, frame))
}

/// The TaZmen Sniffer Protocol, in which MikroTik's routers mirror frames: a header, tags, and the frame.
fn tzsp(bytes: &[u8]) -> Contents<'_> {
    let (ether_type, mut tags) = match bytes.split_first_chunk()? {
        ([1, 0 | 1, 0, 1], tags) => (ETHERNET, tags),
        ([1, 0 | 1, 0, 18], tags) => (WIFI, tags),
        _ => return None,
    };
    loop {
        tags = match tags {
            [1, frame @ ..] => return Some((ether_type, frame)),
            [0, rest @ ..] => rest,
            [_, length, rest @ ..] => rest.get(usize::from(*length)..)?,
            _ => return None,
        }
    }
}

/// A data message of RFC 2661, whose flags announce a length, sequence numbers and padding.
fn l2tp(bytes: &[u8]) -> Contents<'_> {
    let flags = u16_at(bytes, 0).filter(|flags| flags & 0x800f == 2)?;
    let rest =
        bytes.get(6 + 2 * usize::from(flags & 0x4000 != 0) + 4 * usize::from(flags & 0x0800 != 0)..)?;
    Some((PPP, if flags & 0x0200 == 0 { rest } else { rest.get(2 + usize::from(u16_at(rest, 0)?)..)? }))
}

fn gtp(bytes: &[u8]) -> Contents<'_> {
    const USER_DATA: u8 = 0xff;
    let [0x30..=0x3f, USER_DATA, ..] = *bytes else { return None };
    Some((IP, bytes.get(gtp1_header_length(bytes)?..)?))
}

/// RFC 4380, 5.1.1: optional authentication and origin indications, then an IPv6 packet.
fn teredo(mut bytes: &[u8]) -> Contents<'_> {
    if let [0, 1, id_length, value_length, ..] = *bytes {
        bytes = bytes.get(13 + usize::from(id_length) + usize::from(value_length)..)?;
    }
    if let [0, 0, ..] = *bytes {
        bytes = bytes.get(8..)?;
    }
    is_exactly_ipv6(bytes).then_some((IP, bytes))
}

/// Relays use any port, so the Teredo prefix, 2001::/32, on either address is the only sign.
#[inline]
fn teredo_from_relay(bytes: &[u8]) -> Contents<'_> {
    let is_teredo = |at| u32_at(bytes, at) == Some(0x2001_0000);
    (is_exactly_ipv6(bytes) && (is_teredo(8) || is_teredo(24))).then_some((IP, bytes))
}

#[inline]
fn is_exactly_ipv6(bytes: &[u8]) -> bool {
    bytes.len() >= 40 && bytes[0] >> 4 == 6 && u16_at(bytes, 4).map(usize::from) == Some(bytes.len() - 40)
}

#[cfg(test)]
mod tests {
    use nidsd_types::LinkType;

    use super::*;
    use crate::test_packets::*;

    fn over_udp(port: u16, header: &[u8], inner: &[u8]) -> Vec<u8> {
        ipv4(17, &udp(port, &join(header, inner)))
    }

    fn over_ip(protocol: u8, header: &[u8], inner: &[u8]) -> Vec<u8> {
        ipv4(protocol, &join(header, inner))
    }

    #[test]
    fn each_tunnel_gives_its_inner_packet_and_its_network() {
        let (v4, v6) = (ipv4(17, &udp(53, b"inner")), ipv6(17, &udp(53, b"inner")));
        let frame = ethernet(0x0800, &v4);
        for (name, outer, network) in [
            ("IP in IP", ipv4(4, &v4), None),
            ("6in4", ipv4(41, &v6), None),
            ("AH", over_ip(51, &join(&[17, 1], &[0; 10]), &udp(53, b"inner")), None),
            ("GRE", over_ip(47, &[0, 0, 8, 0], &v4), None),
            ("GRE with every field", over_ip(47, &join(&[0xb0, 0, 8, 0], &[9; 12]), &v4), None),
            ("NVGRE", over_ip(47, &[0x20, 0, 0x65, 0x58, 0, 0, 5, 1], &frame), Some(5)),
            ("ERSPAN I", over_ip(47, &[0, 0, 0x88, 0xbe], &frame), None),
            ("ERSPAN II", over_ip(47, &join(&[0x10, 0, 0x88, 0xbe], &[0; 12]), &frame), None),
            ("ERSPAN III", over_ip(47, &join(&[0, 0, 0x22, 0xeb], &[1; 20]), &frame), None),
            ("EtherIP", over_ip(97, &[0x30, 0], &frame), None),
            ("VXLAN", over_udp(4789, &[8, 0, 0, 0, 1, 0, 2, 0], &frame), Some(0x01_0002)),
            ("VXLAN-GPE", over_udp(4790, &[12, 0, 0, 1, 0, 0, 3, 0], &v4), Some(3)),
            ("Geneve", over_udp(6081, &[1, 0, 0x65, 0x58, 0, 0, 4, 0, 9, 9, 9, 9], &frame), Some(4)),
            ("GTP-U", over_udp(2152, &[0x30, 0xff, 0, 0, 0, 0, 0, 1], &v4), None),
            (
                "GTP-U extended",
                over_udp(2152, &[0x34, 0xff, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x85, 1, 9, 9, 0], &v4),
                None,
            ),
            ("Teredo", over_udp(3544, &[0; 8], &v6), None),
            ("Teredo from a relay", over_udp(9, &[], &patched(&v6, 8, &[0x20, 1])), None),
            ("MPLS", over_udp(6635, &[0, 1, 1, 64], &v4), None),
            ("CAPWAP", over_udp(5247, &[0, 0x10, 0, 0, 0, 0, 0, 0], &frame), None),
            ("L2TP", over_udp(1701, &[0x40, 2, 0, 0, 0, 1, 0, 1, 0xff, 3, 0, 0x21], &v4), None),
            ("WCCP", over_ip(47, &[0, 0, 0x88, 0x3e, 0, 0, 0, 0], &v4), None),
            ("TZSP", over_udp(37008, &[1, 0, 0, 1, 0, 10, 1, 9, 1], &frame), None),
        ] {
            let outer = Packet::parse(LinkType::RAW, &outer).unwrap();
            let payload = outer.inner(&Tunnels::default()).map(|inner| inner.payload);
            assert_eq!(
                (payload, outer.network_id(&Tunnels::default())),
                (Some(&b"inner"[..]), network),
                "{name}"
            );
        }
    }

    #[test]
    fn what_only_resembles_a_tunnel_has_no_inner_packet() {
        let (v4, v6) = (ipv4(17, &udp(53, b"inner")), ipv6(17, &udp(53, b"inner")));
        for (name, outer) in [
            ("a fragment", patched(&ipv4(4, &v4), 6, &[0x20])),
            ("cut GRE", ipv4(47, &[0x20, 0, 8, 0, 0])),
            ("VXLAN without its flag", over_udp(4789, &[0; 8], &ethernet(0x0800, &v4))),
            ("a GTP echo", over_udp(2152, &[0x30, 1, 0, 0, 0, 0, 0, 1], &v4)),
            (
                "an empty GTP extension",
                over_udp(2152, &[0x34, 0xff, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x85, 0], &v4),
            ),
            ("IPv6 without Teredo's prefix", over_udp(9, &[], &v6)),
        ] {
            assert!(
                Packet::parse(LinkType::RAW, &outer).unwrap().inner(&Tunnels::default()).is_none(),
                "{name}"
            );
        }
    }
}
