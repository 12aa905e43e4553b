//! The information elements of GTP's control messages: GSM 09.60, and 3GPP's TS 29.060 and TS 29.274.

use std::ops::Range;

use crate::bytes::u16_at;

/// Where a message's first element of this type lies, with its type and length.
pub fn gtp_element(message: &[u8], wanted: u8) -> Option<Range<usize>> {
    let &flags = message.first()?;
    let version = flags >> 5;
    let mut at = match version {
        0 => 20,
        1 => gtp1_header_length(message)?,
        2 if flags & 0x08 == 0 => 8,
        2 => 12,
        _ => return None,
    };
    loop {
        let &kind = message.get(at)?;
        let stated = || u16_at(message, at + 1).map(usize::from);
        let length = match (version, kind) {
            (2, _) => 4 + stated()?,
            (_, 128..) => 3 + stated()?,
            _ => 1 + fixed_length(version, kind)?,
        };
        if kind == wanted {
            return Some(at..message.len().min(at + length));
        }
        at += length;
    }
}

pub(crate) fn gtp1_header_length(message: &[u8]) -> Option<usize> {
    let &flags = message.first()?;
    let mut at = if flags & 0x07 == 0 { 8 } else { 12 };
    // Each extension header starts with its length in words and ends with the next one's type.
    while flags & 0x04 != 0 && *message.get(at - 1)? != 0 {
        at += 4 * usize::from(*message.get(at).filter(|&&words| words != 0)?);
    }
    Some(at)
}

/// Before version 2, an element below 128 doesn't state its length.
fn fixed_length(version: u8, kind: u8) -> Option<usize> {
    Some(match (version, kind) {
        (_, 1 | 8 | 11 | 13..=15 | 19) | (1, 20 | 21 | 23 | 24 | 29) => 1,
        (0, 16 | 17) | (1, 25..=28) => 2,
        (_, 12) | (0, 6 | 18) => 3,
        (_, 4 | 5 | 127) | (1, 16 | 17) => 4,
        (1, 18) => 5,
        (_, 3) => 6,
        (_, 2) => 8,
        (1, 22) => 9,
        (_, 9) => 28,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_has_its_own_header_and_elements() {
        let first = b"\x32\x10\0\x0c\0\0\0\0\0\x01\0\0\x0e\x07\x83\0\x03apn";
        assert_eq!([14, 0x83, 2].map(|kind| gtp_element(first, kind)), [Some(12..14), Some(14..20), None]);
        let second = b"\x48\x20\0\x14\0\0\0\0\0\0\x01\0\x03\0\x01\0\x07\x47\0\x09\0cut";
        assert_eq!([3, 0x47].map(|kind| gtp_element(second, kind)), [Some(12..17), Some(17..24)]);
    }
}
