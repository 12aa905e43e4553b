//! Text as editors save it.

/// A whole file's text. What is neither UTF-8 nor UTF-16 is read as Latin-1.
pub fn decode_text(bytes: Vec<u8>) -> String {
    String::from_utf8(normalise(bytes))
        .unwrap_or_else(|other| other.as_bytes().iter().map(|&byte| char::from(byte)).collect())
}

/// Drops a byte-order mark and turns UTF-16 into UTF-8. Other bytes are left for each line to decode.
pub(crate) fn normalise(mut bytes: Vec<u8>) -> Vec<u8> {
    match bytes[..] {
        [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
        [0xff, 0xfe, ..] => bytes = from_utf16(&bytes[2..], u16::from_le_bytes),
        [0xfe, 0xff, ..] => bytes = from_utf16(&bytes[2..], u16::from_be_bytes),
        [1..=0x7f, 0, _, 0, ..] => bytes = from_utf16(&bytes, u16::from_le_bytes),
        [0, 1..=0x7f, 0, ..] => bytes = from_utf16(&bytes, u16::from_be_bytes),
        _ => {}
    }
    // Lone carriage returns end lines only in a file that has no line feed.
    if memchr::memchr(b'\n', &bytes).is_none() {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    bytes
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units)
        .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect::<String>()
        .into_bytes()
}
