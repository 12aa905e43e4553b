//! Finishes a checksum that its sender left to a card.
//!
//! A virtual link passes such a frame on with a note that says so. XDP loses the note, and the receiver would then
//! take the frame for corrupt.

use nidsd_packet::{Packet, Transport, internet_checksum};
use nidsd_types::LinkType;

/// Where in the frame the checksum lies, and its value, if it now holds just the pseudo-header's sum.
#[inline]
pub fn finished_checksum(frame: &[u8]) -> Option<(usize, [u8; 2])> {
    let link = LinkType::ETHERNET;
    let Packet { ip, transport, .. } =
        Packet::parse_common(link, frame).or_else(|| Packet::parse(link, frame).ok())?;
    let at = match transport {
        Transport::Tcp(_) if ip.missing == 0 => 16,
        Transport::Udp(_) if ip.missing == 0 => 6,
        _ => return None,
    };
    let addresses = &ip.header()[if ip.is_v6() { 8..40 } else { 12..20 }];
    let pseudo_header =
        !internet_checksum(&[addresses, &[0, ip.protocol], &(ip.body.len() as u32).to_be_bytes()]);
    if ip.body.get(at..at + 2)? != pseudo_header.to_be_bytes() {
        return None;
    }
    // In UDP, zero would mean that there is none.
    let checksum = match internet_checksum(&[ip.body]) {
        0 if matches!(transport, Transport::Udp(_)) => u16::MAX,
        checksum => checksum,
    };
    Some((ip.body.as_ptr().addr() - frame.as_ptr().addr() + at, checksum.to_be_bytes()))
}

#[cfg(test)]
mod tests {
    use nidsd_testkit::traffic::end;
    use nidsd_testkit::wire::{self, ACK, ethernet, tagged};

    use super::*;

    #[test]
    fn only_the_pseudo_headers_sum_is_replaced_and_by_the_right_checksum() {
        let segment = ethernet(&wire::tcp(end("10.0.0.1:1"), end("10.0.0.2:2"), [1, 2], ACK, b"data"));
        let datagram = tagged(&ethernet(&wire::udp(end("[::1]:1"), end("[::2]:2"), b"odd")), 7);
        for (right, at, pseudo_header) in [(segment, 50, 0x1421_u16), (datagram, 64, 1 + 2 + 17 + 11)] {
            let with = |checksum: u16| [&right[..at], &checksum.to_be_bytes(), &right[at + 2..]].concat();
            assert_eq!(finished_checksum(&with(pseudo_header)), Some((at, [right[at], right[at + 1]])));
            assert_eq!([&right, &with(pseudo_header + 1)].map(|frame| finished_checksum(frame)), [None; 2]);
        }
    }
}
