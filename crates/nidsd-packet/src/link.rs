//! Everything below IP. Each header is reduced to the Ethernet type of what follows it.

use nidsd_types::LinkType;

use crate::bytes::{u16_at, u32_at};
use crate::ether_type::{
    ARP, BACKBONE, ETHERNET, FABRIC_PATH, IP, IPV6, MACSEC, MPLS, MPLS_MULTICAST, NOT_IP, PPP, PPPOE, RARP,
    SMALLEST_ETHER_TYPE, VN_TAG, WIFI, is_vlan,
};
use crate::undecoded::Undecoded;
use crate::{rare_link, wifi};

/// A frame's VLAN tags, outermost first. Tags beyond the third are counted but not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vlans {
    ids: [u16; 3],
    layers: u8,
}

impl Vlans {
    /// Those of any frame, as far as it can be decoded.
    pub fn of_frame(link: LinkType, frame: &[u8]) -> Self {
        let mut vlans = Self::default();
        let _ =
            first_header(link, frame).and_then(|(ether_type, bytes)| find_ip(ether_type, bytes, &mut vlans));
        vlans
    }

    pub fn ids(&self) -> &[u16] {
        &self.ids[..usize::from(self.layers).min(self.ids.len())]
    }

    pub fn layers(&self) -> u8 {
        self.layers
    }

    pub(crate) fn push(&mut self, tag: u16) {
        if let Some(id) = self.ids.get_mut(usize::from(self.layers)) {
            *id = tag & 0x0fff;
        }
        self.layers = self.layers.saturating_add(1);
    }
}

#[inline(always)]
pub(crate) fn first_header(link: LinkType, frame: &[u8]) -> Result<(u16, &[u8]), Undecoded> {
    match link {
        LinkType::ETHERNET => next_header(frame, 12, 14),
        LinkType::RAW | LinkType::IPV4 | LinkType::IPV6 => Some((IP, frame)),
        LinkType::LINUX_SLL => next_header(frame, 14, 16),
        LinkType::LINUX_SLL2 => next_header(frame, 0, 20),
        LinkType::NULL | LinkType::LOOP => loopback(frame),
        LinkType::CISCO_HDLC => next_header(frame, 2, 4),
        // Cisco's framing is often saved under PPP's link type. Its address byte gives it away.
        LinkType::PPP | LinkType::PPP_HDLC if matches!(frame, [0x0f | 0x8f, 0, ..]) => {
            next_header(frame, 2, 4)
        }
        LinkType::PPP | LinkType::PPP_HDLC => Some((PPP, frame)),
        LinkType::PPPOE => Some((PPPOE, frame)),
        LinkType::NFLOG => nflog(frame),
        LinkType::WIFI => Some((WIFI, frame)),
        LinkType::RADIOTAP | LinkType::PPI => wifi::after_radio_header(link, frame),
        _ => return rare_link::first_header(link, frame),
    }
    .ok_or(Undecoded::Malformed)
}

/// Steps over tags and labels to the IP header. Each step consumes bytes, so the loop ends.
#[inline(always)]
pub(crate) fn find_ip<'a>(
    mut ether_type: u16,
    mut bytes: &'a [u8],
    vlans: &mut Vlans,
) -> Result<&'a [u8], Undecoded> {
    while !matches!(ether_type, IP | IPV6) {
        (ether_type, bytes) = step(ether_type, bytes, vlans)?;
    }
    Ok(bytes)
}

/// The bytes of a frame's ARP or RARP message, if it has one.
pub fn arp_message(link: LinkType, frame: &[u8]) -> Option<&[u8]> {
    first_header(link, frame).ok().and_then(|(ether_type, bytes)| find_arp(ether_type, bytes))
}

pub(crate) fn find_arp(mut ether_type: u16, mut bytes: &[u8]) -> Option<&[u8]> {
    while !matches!(ether_type, ARP | RARP) {
        (ether_type, bytes) = step(ether_type, bytes, &mut Vlans::default()).ok()?;
    }
    Some(bytes)
}

/// Steps over one header.
#[inline(always)]
pub(crate) fn step<'a>(
    ether_type: u16,
    bytes: &'a [u8],
    vlans: &mut Vlans,
) -> Result<(u16, &'a [u8]), Undecoded> {
    match ether_type {
        _ if is_vlan(ether_type) => {
            vlans.push(u16_at(bytes, 0).ok_or(Undecoded::Malformed)?);
            next_header(bytes, 2, 4)
        }
        ETHERNET => next_header(bytes, 12, 14),
        MPLS | MPLS_MULTICAST => mpls(bytes),
        PPPOE => bytes.get(6..).map(|rest| (PPP, rest)),
        PPP => ppp(bytes),
        BACKBONE => bytes.get(4..).map(|rest| (ETHERNET, rest)),
        VN_TAG => next_header(bytes, 4, 6),
        0x893f => next_header(bytes, 6, 8), // 802.1BR E-Tag
        0x894f => service_header(bytes),
        FABRIC_PATH => bytes.get(2..).map(|rest| (ETHERNET, rest)),
        0x8909 | 0x8988 => next_header(bytes, 6, 8), // Cisco's security group tag, and its timestamp tag
        0x892f | 0xf1c1 => next_header(bytes, 4, 6), // HSR, and 802.1CB's redundancy tag
        // Arista's timestamp has 48 or 64 bits.
        0xd28b => bytes.get(3).and_then(|version| match version & 0xf0 {
            0x20 => next_header(bytes, 10, 12),
            _ => next_header(bytes, 12, 14),
        }),
        // TRILL, with its options.
        0x22f3 => {
            u16_at(bytes, 0).and_then(|it| Some((ETHERNET, bytes.get(6 + 4 * usize::from(it >> 6 & 31)..)?)))
        }
        // MACsec that only signs. A flag announces a channel's id.
        MACSEC if bytes.first().is_some_and(|flags| flags & 0x0c == 0) => match bytes[0] & 0x20 {
            0 => next_header(bytes, 6, 8),
            _ => next_header(bytes, 14, 16),
        },
        // Aruba has a type for each of an access point's radios and networks.
        WIFI..=0x8370 if ether_type & 0x0f == 0 => Some(wifi::data(bytes)),
        // LLC with a SNAP header.
        ..SMALLEST_ETHER_TYPE if bytes.starts_with(&[0xaa, 0xaa, 3, 0, 0, 0]) => next_header(bytes, 6, 8),
        _ => return Err(Undecoded::NotIp(ether_type)),
    }
    .ok_or(Undecoded::Malformed)
}

/// Reads a header of `length` bytes that has the next one's type at `type_at`.
#[inline]
fn next_header(bytes: &[u8], type_at: usize, length: usize) -> Option<(u16, &[u8])> {
    Some((u16_at(bytes, type_at)?, bytes.get(length..)?))
}

fn loopback(frame: &[u8]) -> Option<(u16, &[u8])> {
    let family = u32_at(frame, 0)?;
    // AF_INET, then AF_INET6 as Linux, Windows, the BSDs and macOS number it.
    let is_ip = matches!(family.min(family.swap_bytes()), 2 | 10 | 23 | 24 | 28 | 30);
    Some((if is_ip { IP } else { NOT_IP }, &frame[4..]))
}

fn mpls(bytes: &[u8]) -> Option<(u16, &[u8])> {
    let (label, rest) = bytes.split_first_chunk::<4>()?;
    if label[2] & 1 == 0 {
        return Some((MPLS, rest));
    }
    // MPLS doesn't name its payload. A zero nibble is a pseudowire's control word (RFC 4385).
    match rest.first()? >> 4 {
        4 | 6 => Some((IP, rest)),
        0 => Some((ETHERNET, rest.get(4..)?)),
        _ => Some((ETHERNET, rest)),
    }
}

fn ppp(bytes: &[u8]) -> Option<(u16, &[u8])> {
    let (protocol, rest) = ppp_protocol(bytes)?;
    let ether_type = match protocol {
        0x21 | 0x57 => IP,
        0x281 | 0x283 => MPLS,
        _ => NOT_IP,
    };
    Some((ether_type, rest))
}

pub(crate) fn ppp_protocol(bytes: &[u8]) -> Option<(u16, &[u8])> {
    let bytes = bytes.strip_prefix(&[0xff, 0x03]).unwrap_or(bytes);
    // An odd first byte is a compressed protocol field (RFC 1661, 6.5).
    match bytes.split_first()? {
        (&short, rest) if short & 1 == 1 => Some((short.into(), rest)),
        _ => next_header(bytes, 0, 2),
    }
}

/// The Network Service Header of RFC 8300.
fn service_header(bytes: &[u8]) -> Option<(u16, &[u8])> {
    let [_, words, _, next] = *bytes.first_chunk()?;
    let ether_type = match next {
        1 | 2 => IP,
        3 => ETHERNET,
        5 => MPLS,
        _ => NOT_IP,
    };
    Some((ether_type, bytes.get(usize::from(words & 0x3f).max(2) * 4..)?))
}

fn nflog(frame: &[u8]) -> Option<(u16, &[u8])> {
    const PAYLOAD: u16 = 9;
    let mut attributes = frame.get(4..)?;
    // Attributes are in the capturing host's byte order, and their types are small.
    let little_endian = u16_at(attributes, 2)? > 0xff;
    let read = |bytes, at| u16_at(bytes, at).map(|n| if little_endian { n.swap_bytes() } else { n });
    while let (Some(length), Some(kind)) = (read(attributes, 0), read(attributes, 2)) {
        let length = usize::from(length).max(4);
        if kind == PAYLOAD {
            return Some((IP, &attributes[4..length.min(attributes.len())]));
        }
        attributes = attributes.get(length.next_multiple_of(4)..).unwrap_or_default();
    }
    Some((NOT_IP, attributes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_packets::*;

    fn skip_link(link: LinkType, frame: &[u8]) -> Result<(&[u8], Vlans), Undecoded> {
        let (mut vlans, (ether_type, rest)) = (Vlans::default(), first_header(link, frame)?);
        Ok((find_ip(ether_type, rest, &mut vlans)?, vlans))
    }

    #[test]
    fn each_link_header_leads_to_ip_and_none_does_when_cut() {
        let ip = ipv4(17, b"");
        for (link, header) in [
            (LinkType::ETHERNET, ethernet(0x0800, &[])),
            (LinkType::ETHERNET, ethernet(0x86dd, &[])),
            (LinkType::ETHERNET, ethernet(46, &[0xaa, 0xaa, 3, 0, 0, 0, 8, 0])),
            (LinkType::ETHERNET, ethernet(0x8847, &[0, 1, 0, 64, 0, 2, 1, 64])),
            (LinkType::ETHERNET, ethernet(0x8847, &join(&[0, 1, 1, 64, 0, 0, 0, 0], &ethernet(0x0800, &[])))),
            (LinkType::ETHERNET, ethernet(0x8864, &[0x11, 0, 0, 1, 0, 22, 0, 0x21])),
            (LinkType::ETHERNET, ethernet(0x894f, &[0, 2, 2, 1, 0, 0, 0, 0])),
            (LinkType::RAW, vec![]),
            (LinkType::NULL, vec![2, 0, 0, 0]),
            (LinkType::LOOP, vec![0, 0, 0, 24]),
            (LinkType::LINUX_SLL, join(&[0; 14], &[8, 0])),
            (LinkType::LINUX_SLL2, join(&[8, 0], &[0; 18])),
            (LinkType::PPP, vec![0xff, 3, 0, 0x21]),
            (LinkType::PPP, vec![0x21]),
            (LinkType::PPP_HDLC, vec![0x0f, 0, 8, 0]),
            (LinkType::CISCO_HDLC, vec![0x0f, 0, 8, 0]),
            (LinkType::NFLOG, vec![2, 0, 0, 0, 5, 0, 1, 0, 0, 0, 0, 0, 24, 0, 9, 0]),
            (LinkType::NFLOG, vec![2, 0, 0, 0, 0, 24, 0, 9]),
        ] {
            let frame = join(&header, &ip);
            assert_eq!(skip_link(link, &frame), Ok((&ip[..], Vlans::default())), "{link:?} {header:x?}");
            for length in 0..header.len() {
                assert!(skip_link(link, &header[..length]).is_err(), "{link:?} {header:x?} cut to {length}");
            }
        }
    }

    #[test]
    fn a_frame_without_ip_says_why() {
        for (link, frame, reason) in [
            (LinkType(147), ipv4(17, b""), Undecoded::UnknownLink(LinkType(147))),
            (LinkType::ETHERNET, ethernet(0x0806, &[0; 28]), Undecoded::NotIp(0x0806)),
            (LinkType::NULL, vec![7, 0, 0, 0], Undecoded::NotIp(NOT_IP)),
            (LinkType::PPP, vec![0xc0, 0x21, 1], Undecoded::NotIp(NOT_IP)),
            (LinkType::ETHERNET, vec![0; 13], Undecoded::Malformed),
            (LinkType::ETHERNET, ethernet(0x8100, &[0, 5, 8]), Undecoded::Malformed),
        ] {
            assert_eq!(skip_link(link, &frame), Err(reason), "{frame:x?}");
        }
    }

    #[test]
    fn vlan_tags_lose_their_priority_and_only_three_are_kept() {
        let tags = [0xe0, 1, 0x81, 0, 0x0f, 0xff, 0x91, 0, 0, 3, 0x81, 0, 0, 4, 8, 0];
        let (_, vlans) = skip_link(LinkType::ETHERNET, &ethernet(0x88a8, &tags)).unwrap();
        assert_eq!((vlans.ids(), vlans.layers()), (&[1, 4095, 3][..], 4));
    }
}
