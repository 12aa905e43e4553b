//! The link types of firewalls, switches, taps and older networks, by their numbers in the pcap registry.

use nidsd_types::LinkType;

use crate::bytes::{u16_at, u32_at};
use crate::ether_type::{ETHERNET, IP, LLC, NOT_IP, PPP, WIFI};
use crate::undecoded::Undecoded;

/// The Ethernet type of what follows the link's header, and those bytes.
#[cold]
pub(crate) fn first_header(link: LinkType, frame: &[u8]) -> Result<(u16, &[u8]), Undecoded> {
    let after = |length: usize, ether_type| Some((ether_type, frame.get(length..)?));
    let typed = |type_at, length| after(length, u16_at(frame, type_at)?);
    let little = |at| u32_at(frame, at).map(|length| length.swap_bytes() as usize);
    let header = || {
        Ok(match link.0 {
            6 => frame.get(8).and_then(|source| match source & 0x80 {
                // Token Ring, where a bit of the source announces a route.
                0 => after(14, LLC),
                _ => after(14 + usize::from(frame.get(14)? & 0x1f), LLC),
            }),
            8 => after(16, IP),                                             // SLIP
            10 => after(13, LLC),                                           // FDDI
            99 => typed(6, 44),                                             // Symantec's firewall
            100 | 106 if frame.starts_with(&[0xaa, 0xaa]) => after(0, LLC), // IP over ATM
            106 => after(0, IP),
            107 => frame_relay(frame),
            109 => after(12, IP), // OpenBSD's enc, after decryption
            117 => frame.first().and_then(|&length| after(usize::from(length).next_multiple_of(4), IP)), // pflog
            // Prism's header may be an AVS one, which is big-endian.
            119 | 163 if frame.starts_with(&[0x80, 0x21, 0x10]) => {
                u32_at(frame, 4).and_then(|length| after(length as usize, WIFI))
            }
            119 => little(4).and_then(|length| after(length, WIFI)),
            123 => after(4, LLC), // SunATM
            // Apple's pktap gives its length, and the link type that follows.
            149 | 258 => little(0).zip(little(8)).and_then(|(length, link)| match link {
                0 => after(length.checked_add(4)?, IP),
                1 => after(length, ETHERNET),
                12 => after(length, IP),
                _ => after(0, NOT_IP),
            }),
            178 => juniper(frame),
            197 => endace(frame),
            204 => after(1, PPP),
            205 => typed(3, 5),         // Cisco HDLC after a direction
            226 => after(24, IP),       // Solaris's ipnet
            240 => after(4, ETHERNET),  // netANALYZER
            241 => after(12, ETHERNET), // the same, with the preamble
            274 => after(8, ETHERNET),  // 802.3br, with the preamble
            281 | 284 => typed(16, 18), // a Broadcom or Marvell switch's tag, after the addresses
            282 => after(4, ETHERNET),  // Broadcom's, before them
            285 => typed(20, 22),       // Marvell's long one
            _ => return Err(Undecoded::UnknownLink(link)),
        })
    };
    header()?.ok_or(Undecoded::Malformed)
}

/// RFC 2427, or Cisco's form with an Ethernet type.
fn frame_relay(frame: &[u8]) -> Option<(u16, &[u8])> {
    match frame.get(2..)? {
        [3, 0xcc | 0x8e, packet @ ..] => Some((IP, packet)),
        [3, 0, 0x80, 0, 0, 0, rest @ ..] | rest => Some((u16_at(rest, 0)?, &rest[2..])),
    }
}

/// A magic number, flags and extensions. A frame that has lost its link header has a protocol number instead.
fn juniper(frame: &[u8]) -> Option<(u16, &[u8])> {
    let [b'M', b'G', b'C', flags, rest @ ..] = frame else { return None };
    let rest = if flags & 0x80 == 0 { rest } else { rest.get(2 + usize::from(u16_at(rest, 0)?)..)? };
    Some(if flags & 2 == 0 { (ETHERNET, rest) } else { (IP, rest.get(4..)?) })
}

/// An ERF record. The highest bit of its type, and of each extension header, announces an extension header.
fn endace(record: &[u8]) -> Option<(u16, &[u8])> {
    let (kind, mut rest) = (*record.get(8)?, record.get(16..)?);
    let mut has_more = kind & 0x80 != 0;
    while has_more {
        (has_more, rest) = (rest.first()? & 0x80 != 0, rest.get(8..)?);
    }
    Some(match kind & 0x7f {
        2 | 11 | 16 | 20 => (ETHERNET, rest.get(2..)?),
        22 | 23 => (IP, rest),
        _ => (NOT_IP, rest),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Packet;
    use crate::test_packets::*;

    #[test]
    fn each_link_leads_to_its_packet() {
        let ip = ipv4(17, &udp(53, b"inner"));
        let (frame, snap) = (ethernet(0x0800, &ip), join(&[0xaa, 0xaa, 3, 0, 0, 0, 8, 0], &ip));
        let wifi = join(&patched(&[0; 24], 0, &[8]), &snap);
        let header = |length, at, bytes: &[u8]| patched(&vec![0; length], at, bytes);
        for (link, header, rest) in [
            (6, header(16, 8, &[0x80, 0, 0, 0, 0, 0, 2]), &snap),
            (8, vec![0; 16], &ip),
            (10, vec![0; 13], &snap),
            (99, header(44, 6, &[8]), &ip),
            (100, vec![], &snap),
            (107, vec![4, 1, 3, 0xcc], &ip),
            (107, vec![4, 1, 8, 0], &ip),
            (109, vec![0; 12], &ip),
            (117, header(64, 0, &[61]), &ip),
            (119, header(144, 4, &[144]), &wifi),
            (163, header(64, 0, &[0x80, 0x21, 0x10, 1, 0, 0, 0, 64]), &wifi),
            (178, b"MGC\x80\0\x02ab".to_vec(), &frame),
            (197, header(26, 8, &[0x82]), &frame),
            (204, vec![1, 0xff, 3, 0, 0x21], &ip),
            (226, vec![0; 24], &ip),
            (258, header(108, 0, &[108, 0, 0, 0, 1, 0, 0, 0, 1]), &frame),
            (274, vec![0x55; 8], &frame),
            (284, header(18, 16, &[8]), &ip),
        ] {
            let frame = join(&header, rest);
            assert_eq!(
                Packet::parse(LinkType(link), &frame).map(|it| it.payload),
                Ok(&b"inner"[..]),
                "{link}"
            );
            assert!((0..header.len()).all(|length| Packet::parse(LinkType(link), &frame[..length]).is_err()));
        }
    }
}
