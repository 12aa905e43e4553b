//! The one's complement sum that IPv4, TCP and UDP share.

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_summed_with_their_carries_however_they_are_cut() {
        let bytes = [0xff, 0xf0, 0x00, 0x20, 0x12, 0x34, 0x56];
        // 0xfff0 + 0x0020 + 0x1234 + 0x5600 is 0x1_6844.
        for at in [0, 2, 4, 6] {
            assert_eq!(internet_checksum(&[&bytes[..at], &bytes[at..]]), !0x6845);
        }
        assert_eq!(internet_checksum(&[]), 0xffff);
    }
}
