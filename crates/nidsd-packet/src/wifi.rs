//! Unencrypted IEEE 802.11 data frames, and the headers that radios put before them.

use nidsd_types::LinkType;

use crate::link::{ETHERNET, NOT_IP, WIFI};
use crate::u16_at;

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
    carried().unwrap_or((NOT_IP, frame))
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
