//! Tunnels above IP. Each is reduced to an Ethernet type and the bytes that it describes.

use nidsd_types::ip_protocol;

use crate::link::{ETHERNET, IP, MPLS, WIFI};
use crate::{Packet, Transport, u16_at, u32_at};

const VXLAN_PORT: u16 = 4789;
const VXLAN_GPE_PORT: u16 = 4790;
/// The default of Linux and of flannel, and Cisco's for OTV.
const OLD_VXLAN_PORT: u16 = 8472;
const GRE_PORT: u16 = 4754;
const MPLS_PORT: u16 = 6635;
const CAPWAP_DATA_PORT: u16 = 5247;
const TZSP_PORT: u16 = 37008;
const GENEVE_PORT: u16 = 6081;
const GTP_U_PORT: u16 = 2152;
const TEREDO_PORT: u16 = 3544;
const ETHER_IP: u8 = 97;
const MPLS_IN_IP: u8 = 137;
/// GRE's flag for a key.
const KEY: u16 = 0x2000;

type Contents<'a> = Option<(u16, &'a [u8])>;

#[inline]
pub(crate) fn contents<'a>(packet: &Packet<'a>) -> Contents<'a> {
    let bytes = packet.payload;
    match packet.transport {
        Transport::Udp(_) => match packet.transport.ports() {
            (_, VXLAN_PORT | VXLAN_GPE_PORT | OLD_VXLAN_PORT) => vxlan(bytes),
            (_, GENEVE_PORT) => geneve(bytes),
            (GTP_U_PORT, _) | (_, GTP_U_PORT) => gtp(bytes),
            (TEREDO_PORT, _) | (_, TEREDO_PORT) => teredo(bytes),
            (_, GRE_PORT) => gre(bytes),
            (_, MPLS_PORT) => Some((MPLS, bytes)),
            (CAPWAP_DATA_PORT, _) | (_, CAPWAP_DATA_PORT) => capwap(bytes),
            (_, TZSP_PORT) => tzsp(bytes),
            _ => teredo_from_relay(bytes),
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

/// The VNI of VXLAN and Geneve, or the subnet in NVGRE's key (RFC 7637).
pub(crate) fn network_id(packet: &Packet<'_>) -> Option<u32> {
    let is_nvgre = packet.ip.protocol == ip_protocol::GRE
        && u32_at(packet.payload, 0)? == u32::from(KEY) << 16 | u32::from(ETHERNET);
    let is_overlay = matches!(packet.transport, Transport::Udp(_))
        && matches!(packet.transport.ports().1, VXLAN_PORT | VXLAN_GPE_PORT | OLD_VXLAN_PORT | GENEVE_PORT);
    Some(u32_at(packet.payload, 4).filter(|_| is_nvgre || is_overlay)? >> 8)
}

fn gre(bytes: &[u8]) -> Contents<'_> {
    const CHECKSUM: u16 = 0x8000;
    const ROUTING: u16 = 0x4000;
    const SEQUENCE: u16 = 0x1000;
    const ACKNOWLEDGEMENT: u16 = 0x0080;
    let (flags, ether_type) = (u16_at(bytes, 0)?, u16_at(bytes, 2)?);
    let words =
        [CHECKSUM | ROUTING, KEY, SEQUENCE, ACKNOWLEDGEMENT].iter().filter(|&&bit| flags & bit != 0).count();
    let mut rest = bytes.get(4 + 4 * words..)?;
    // Source route entries end with an empty one (RFC 1701).
    let mut in_routes = flags & ROUTING != 0;
    while in_routes {
        let length = usize::from(*rest.get(3)?);
        (rest, in_routes) = (rest.get(4 + length..)?, length != 0);
    }
    match ether_type {
        // ERSPAN I has no header and no sequence number; II has both.
        0x88be => Some((ETHERNET, rest.get(if flags & SEQUENCE == 0 { 0 } else { 8 }..)?)),
        // ERSPAN III, whose last bit announces a platform sub-header.
        0x22eb => Some((ETHERNET, rest.get(12 + 8 * usize::from(rest.get(11)? & 1)..)?)),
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

fn gtp(bytes: &[u8]) -> Contents<'_> {
    const USER_DATA: u8 = 0xff;
    let [flags @ 0x30..=0x3f, USER_DATA, ..] = *bytes else { return None };
    let mut at = if flags & 0x07 == 0 { 8 } else { 12 };
    // Each extension header starts with its length in words and ends with the next one's type.
    while flags & 0x04 != 0 && *bytes.get(at - 1)? != 0 {
        at += 4 * usize::from(*bytes.get(at).filter(|&&words| words != 0)?);
    }
    Some((IP, bytes.get(at..)?))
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
