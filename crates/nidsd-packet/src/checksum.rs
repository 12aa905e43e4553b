use crate::{Packet, Transport, u16_at};

/// What a packet's checksums say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksum {
    Right,
    /// The sending host left it for its card to finish, and the capture was taken before that.
    Unfinished,
    Wrong,
    /// There is none, or the capture lacks bytes that it covers.
    Unknown,
}

/// The Internet checksum (RFC 1071) of pieces that, but for the last, have even lengths.
pub fn internet_checksum(pieces: &[&[u8]]) -> u16 {
    !fold(pieces.iter().map(|piece| sum(piece)).sum())
}

/// Sums in the machine's byte order, which the compiler vectorises; [`fold`] swaps the result.
fn sum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    words.iter().map(|word| u64::from(u32::from_ne_bytes(*word))).sum::<u64>()
        + u64::from(u32::from_ne_bytes(last))
}

fn fold(mut sum: u64) -> u16 {
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    u16::from_be(sum as u16)
}

impl Packet<'_> {
    /// Checks the IPv4 header and the TCP or UDP segment.
    pub fn checksum(&self) -> Checksum {
        let header = self.ip.header();
        if self.ip.is_v6() || internet_checksum(&[header]) == 0 {
            return self.transport_checksum();
        }
        if u16_at(header, 10) == Some(0) { Checksum::Unfinished } else { Checksum::Wrong }
    }

    /// Checks the TCP or UDP segment alone.
    pub fn transport_checksum(&self) -> Checksum {
        let header = self.transport.header();
        let stated = match self.transport {
            _ if self.ip.missing > 0 => return Checksum::Unknown,
            Transport::Tcp(_) => u16_at(header, 16),
            Transport::Udp(_) if u16_at(header, 6) != Some(0) => u16_at(header, 6),
            _ => return Checksum::Unknown,
        };
        let addresses = &self.ip.header()[if self.ip.is_v6() { 8..40 } else { 12..20 }];
        let protocol = [0, self.ip.protocol];
        let length = ((header.len() + self.payload.len()) as u32).to_be_bytes();
        if internet_checksum(&[addresses, &protocol, &length, header, self.payload]) == 0 {
            return Checksum::Right;
        }
        // Hosts leave the pseudo-header's sum: with the length, or without it for segmentation offload.
        let left_for_card = [
            0,
            !internet_checksum(&[addresses, &protocol, &length]),
            !internet_checksum(&[addresses, &protocol]),
        ];
        if left_for_card.map(Some).contains(&stated) { Checksum::Unfinished } else { Checksum::Wrong }
    }
}
