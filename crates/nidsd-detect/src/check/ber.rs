//! As much of ASN.1's Basic Encoding Rules as `ber_data`, `ber_skip` and `asn1` need.

use nidsd_rules::Asn1;

const BIT_STRING: u8 = 3;
const REAL: u8 = 9;
const CONSTRUCTED: u8 = 0x20;
const MOST_ELEMENTS: usize = 256;

/// An element's tag, the length of its header, and the length that it claims for its contents.
fn header(bytes: &[u8]) -> Option<(u8, usize, u64)> {
    let (&tag, rest) = bytes.split_first()?;
    let long_tag = if tag & 0x1f == 0x1f { rest.iter().position(|byte| byte & 0x80 == 0)? + 1 } else { 0 };
    let (&first, rest) = rest[long_tag..].split_first()?;
    if first < 0x80 {
        return Some((tag, long_tag + 2, first.into()));
    }
    let digits = rest.get(..usize::from(first & 0x7f))?;
    let length =
        digits.iter().fold(0u64, |length, &byte| length.saturating_mul(256).saturating_add(byte.into()));
    Some((tag, long_tag + 2 + digits.len(), length))
}

/// How far it is into, or past, the element that `bytes` start with.
pub(super) fn advance(bytes: &[u8], wanted: u8, enter: bool, optional: bool) -> Option<usize> {
    match header(bytes)? {
        (tag, ..) if tag != wanted => optional.then_some(0),
        (_, header, _) if enter => Some(header),
        (_, header, length) => header.checked_add(length.try_into().ok()?).filter(|&end| end <= bytes.len()),
    }
}

pub(super) fn is_malformed(test: &Asn1, mut bytes: &[u8]) -> bool {
    for _ in 0..MOST_ELEMENTS {
        let Some((tag, header, length)) = header(bytes) else { return false };
        let contents = &bytes[header..];
        let first = contents.first().copied().filter(|_| length > 0);
        // A bit string's first byte counts its unused bits; a real's says whether it is written in decimal.
        if test.oversize_length.is_some_and(|limit| length > limit)
            || (test.bitstring_overflow
                && tag == BIT_STRING
                && first.is_some_and(|unused| u64::from(unused) > length.saturating_mul(8)))
            || (test.double_overflow
                && tag == REAL
                && length > 256
                && first.is_some_and(|form| form & 0xc0 == 0))
        {
            return true;
        }
        let skipped = if tag & CONSTRUCTED == 0 { usize::try_from(length).unwrap_or(usize::MAX) } else { 0 };
        bytes = contents.get(skipped..).unwrap_or_default();
    }
    false
}
