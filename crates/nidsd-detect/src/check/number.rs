//! Reads the numbers of the `byte_*` keywords.

use nidsd_rules::{ByteRead, Encoding};

/// The number of `length` bytes at `at`, and the offset after it.
pub(super) fn read(
    read: &ByteRead,
    bytes: &[u8],
    at: i64,
    length: usize,
    is_big_endian: bool,
) -> Option<(u64, usize)> {
    // A jump that reads nothing needs no bytes, so it may start anywhere.
    if length == 0 && !matches!(read.encoding, Encoding::Text(_)) {
        return Some((0, at.max(0) as usize));
    }
    let at = usize::try_from(at).ok()?;
    let rest = bytes.get(at..)?;
    let shift_in = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
    let (number, used) = match read.encoding {
        Encoding::BigEndian => (rest.get(..length)?.iter().fold(0, shift_in), length),
        Encoding::OfMessage if is_big_endian => (rest.get(..length)?.iter().fold(0, shift_in), length),
        Encoding::LittleEndian | Encoding::OfMessage => {
            (rest.get(..length)?.iter().rev().fold(0, shift_in), length)
        }
        Encoding::Text(base) if length == 0 => digits(rest, base).unwrap_or((0, 0)),
        Encoding::Text(base) => digits(rest.get(..length)?, base)?,
    };
    let masked = (number & read.mask) >> read.mask.trailing_zeros();
    Some((masked.checked_mul(read.multiplier)?.checked_next_multiple_of(read.align)?, at + used))
}

/// As C's `strtoull`, which the peers use: spaces, a sign and a prefix may lead, and any other byte ends it.
fn digits(text: &[u8], base: u32) -> Option<(u64, usize)> {
    let (negative, unsigned) = match text.trim_ascii_start() {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        rest => (false, rest),
    };
    let (base, digits) = match (base, unsigned) {
        (0 | 16, [b'0', b'x' | b'X', rest @ ..]) if rest.first().is_some_and(u8::is_ascii_hexdigit) => {
            (16, rest)
        }
        (0, [b'0', ..]) => (8, unsigned),
        (0, _) => (10, unsigned),
        _ => (base, unsigned),
    };
    let values = digits.iter().map_while(|&byte| char::from(byte).to_digit(base));
    let (number, count) = values.fold((0u64, 0), |(number, count), digit| {
        (number.saturating_mul(base.into()).saturating_add(digit.into()), count + 1)
    });
    (count > 0)
        .then_some((if negative { number.wrapping_neg() } else { number }, text.len() - digits.len() + count))
}
