//! Small operations on the ASCII of text protocols.

use memchr::memchr;

pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// The lines of `text`, each with its line ending.
pub(crate) fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        text.split_off(..length).filter(|line| !line.is_empty())
    })
}

/// `line` without its line ending.
pub(crate) fn chomp(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

pub(crate) fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// The first word, and what follows the white space after it.
pub(crate) fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// Whether `text` is `word`, in any case.
pub(crate) fn is(text: &[u8], word: &str) -> bool {
    text.eq_ignore_ascii_case(word.as_bytes())
}

/// What follows `prefix`, in any case.
pub(crate) fn after<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    text.split_at_checked(prefix.len()).filter(|(front, _)| is(front, prefix)).map(|(_, rest)| rest)
}

/// Where `word` first occurs, in any case.
pub(crate) fn find(text: &[u8], word: &str) -> Option<usize> {
    text.windows(word.len()).position(|window| is(window, word))
}

/// The number that `text` starts with, unless it overflows.
pub(crate) fn leading_number(text: &[u8], radix: u32) -> Option<u64> {
    let mut digits = text.iter().map_while(|&byte| char::from(byte).to_digit(radix)).map(u64::from);
    let first = digits.next()?;
    digits.try_fold(first, |number, digit| number.checked_mul(radix.into())?.checked_add(digit))
}

/// The byte that two hexadecimal digits at the start of `text` spell.
pub(crate) fn hex_byte(text: &[u8]) -> Option<u8> {
    let mut byte = [0];
    hex::decode_to_slice(text.first_chunk::<2>()?, &mut byte).ok().map(|()| byte[0])
}

/// The value of a header's parameter, such as `boundary` in `multipart/mixed; boundary="x"`.
pub(crate) fn parameter<'a>(mut header: &'a [u8], name: &str) -> Option<&'a [u8]> {
    loop {
        let (before, rest) = split_once(header, b'=')?;
        let key =
            before.trim_ascii_end().rsplit(|&byte| byte == b';' || byte.is_ascii_whitespace()).next()?;
        let value;
        (value, header) = match rest.trim_ascii_start() {
            [b'"', quoted @ ..] => {
                let is_end = |&at: &usize| quoted[at] == b'"' && !quoted[..at].ends_with(b"\\");
                quoted.split_at((0..quoted.len()).find(is_end).unwrap_or(quoted.len()))
            }
            bare => split_once(bare, b';').unwrap_or((bare, &[])),
        };
        if is(key, name) {
            return Some(value.trim_ascii_end());
        }
    }
}

/// `bytes` with a dot for each that is neither printable nor a line ending.
pub(crate) fn printable(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~' | b'\r' | b'\n') { byte } else { b'.' }).collect()
}

/// Appends `bytes` in lower-case hexadecimal.
pub(crate) fn write_hex(bytes: &[u8], text: &mut Vec<u8>) {
    let start = text.len();
    text.resize(start + 2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, &mut text[start..]).expect("room was just made");
}

/// Hex digits in pairs, as in `0a:ff`.
pub(crate) fn write_with_colons(bytes: &[u8], text: &mut Vec<u8>) {
    for (index, &byte) in bytes.iter().enumerate() {
        if index > 0 {
            text.push(b':');
        }
        write_hex(&[byte], text);
    }
}

/// For a head that lacks its empty line: where its unfinished header starts, or its start line's last word.
/// What ends before that is whole.
pub(crate) fn unfinished_from(head: &[u8]) -> Option<usize> {
    if head.ends_with(b"\n\n") || head.ends_with(b"\n\r\n") {
        return None;
    }
    let after = |byte| memchr::memrchr(byte, head).map(|at| at + 1);
    Some(after(b'\n').or(after(b' ')).unwrap_or(0))
}
