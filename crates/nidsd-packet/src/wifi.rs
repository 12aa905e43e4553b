//! Unencrypted IEEE 802.11 data frames, and the headers that radios put before them.

use nidsd_types::LinkType;

use crate::bytes::u16_at;
use crate::ether_type::{ETHERNET, NOT_IP, PROTECTED_WIFI, WIFI};

const SHORTEST_HEADER: usize = 24;
/// RFC 1042, and 802.1H.
const SNAP: [[u8; 6]; 2] = [[0xaa, 0xaa, 3, 0, 0, 0], [0xaa, 0xaa, 3, 0, 0, 0xf8]];

/// The Ethernet type of what a frame carries, and those bytes.
pub(crate) fn data(frame: &[u8]) -> (u16, &[u8]) {
    let carried = || {
        let [kind, flags] = *frame.first_chunk()?;
        let has_qos = kind & 0x80 != 0;
        let (has_fourth_address, has_ht_control) = (flags & 3 == 3, has_qos && flags & 0x80 != 0);
        let length = SHORTEST_HEADER
            + 6 * usize::from(has_fourth_address)
            + 2 * usize::from(has_qos)
            + 4 * usize::from(has_ht_control);
        // Some drivers pad the header to four bytes. Others decrypt, and leave the flag and CCMP's header.
        let is_snap =
            |&at: &usize| frame.get(at..at + 6).is_some_and(|it| SNAP.iter().any(|snap| snap == it));
        let at = [length, length.next_multiple_of(4), length + 8]
            .into_iter()
            .find(is_snap)
            .filter(|_| kind & 0x0f == 8)?;
        Some((u16_at(frame, at + 6)?, &frame[at + 8..]))
    };
    let is_protected = frame.get(1).is_some_and(|flags| flags & 0x40 != 0);
    carried().unwrap_or((if is_protected { PROTECTED_WIFI } else { NOT_IP }, frame))
}

/// Radiotap and PPI both start with their length, little-endian.
pub(crate) fn after_radio_header(link: LinkType, frame: &[u8]) -> Option<(u16, &[u8])> {
    let ether_type = match LinkType(u16_at(frame, 4)?.swap_bytes()) {
        _ if link == LinkType::RADIOTAP => WIFI,
        LinkType::WIFI => WIFI,
        LinkType::ETHERNET => ETHERNET,
        _ => NOT_IP,
    };
    Some((ether_type, frame.get(u16_at(frame, 2)?.swap_bytes().into()..)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_packets::*;

    fn frame(control: [u8; 2], header_length: usize) -> Vec<u8> {
        [&control[..], &vec![0; header_length - 2], &SNAP[0], &[8, 0], b"ip"].concat()
    }

    #[test]
    fn the_frame_control_field_gives_the_header_length() {
        // Plain, four addresses, QoS, QoS padded, QoS with HT control, and decrypted by the driver.
        for (control, length) in [
            ([8, 1], 24),
            ([8, 3], 30),
            ([0x88, 1], 26),
            ([0x88, 1], 28),
            ([0x88, 0x81], 30),
            ([8, 0x41], 32),
        ] {
            assert_eq!(data(&frame(control, length)), (0x0800, &b"ip"[..]), "{control:x?}");
        }
        let beacon = frame([0x80, 0], 26);
        assert_eq!(data(&beacon).0, NOT_IP);
    }

    #[test]
    fn a_radio_header_is_skipped_by_its_stated_length() {
        let after = |link, inner| {
            after_radio_header(link, &join(&[0, 0, 8, 0, inner, 0, 0, 0], b"rest"))
                .map(|(kind, rest)| (kind, rest.len()))
        };
        assert_eq!(after(LinkType::RADIOTAP, 1), Some((WIFI, 4)));
        assert_eq!(
            [105, 1, 9].map(|inner| after(LinkType::PPI, inner)),
            [WIFI, ETHERNET, NOT_IP].map(|kind| Some((kind, 4)))
        );
        assert_eq!(after_radio_header(LinkType::RADIOTAP, &[0, 0, 9, 0, 0, 0, 0, 0]), None);
    }
}
