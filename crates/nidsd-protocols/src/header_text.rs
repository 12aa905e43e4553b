//! Header text as its reader sees it: encoded words (RFC 2047) and extended parameters (RFC 2231 and 6266).
//!
//! The bytes stay in the character set that they were sent in.

use std::borrow::Cow;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use memchr::memmem;

use crate::text::{hex_byte, parameter};

pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// A piece holds about 70 bytes, and each is looked for in the whole header.
const MOST_PIECES: usize = 32;

/// Appends `text`, with each `escape` and two hex digits as the byte that they spell.
pub(crate) fn unescape(mut text: &[u8], escape: u8, plain: &mut Vec<u8>) {
    while let Some(&byte) = text.split_off_first() {
        let escaped = hex_byte(text).filter(|_| byte == escape);
        text = if escaped.is_some() { &text[2..] } else { text };
        plain.push(escaped.unwrap_or(byte));
    }
}

/// A parameter in any of its forms: `name*=`, the pieces `name*0=` and `name*0*=`, or `name=`.
pub(crate) fn file_name<'a>(header: &'a [u8], name: &str) -> Option<Cow<'a, [u8]>> {
    let extended = || {
        let without_language =
            |value: &'a [u8]| value.splitn(3, |&byte| byte == b'\'').last().unwrap_or(value);
        let mut whole = Vec::new();
        if let Some(value) = parameter(header, &format!("{name}*")) {
            unescape(without_language(value), b'%', &mut whole);
            return whole;
        }
        for number in 0..MOST_PIECES {
            match ["*", ""].map(|star| parameter(header, &format!("{name}*{number}{star}"))) {
                [Some(value), _] => {
                    unescape(if number == 0 { without_language(value) } else { value }, b'%', &mut whole)
                }
                [None, Some(value)] => whole.extend_from_slice(value),
                [None, None] => break,
            }
        }
        whole
    };
    let extended = header.contains(&b'*').then(extended).filter(|name| !name.is_empty());
    extended.map(Cow::Owned).or_else(|| parameter(header, name).map(Cow::Borrowed))
}

/// `None` if the text has no encoded word.
pub(crate) fn decode_words(mut text: &[u8]) -> Option<Vec<u8>> {
    let (mut plain, mut follows_word, mut has_word) = (Vec::new(), false, false);
    while let Some(at) = memmem::find(text, b"=?") {
        let (before, rest) = (&text[..at], &text[at + 2..]);
        let word = decode_word(rest);
        // The space between two words only folds the line.
        if !(follows_word && word.is_some() && before.trim_ascii().is_empty()) {
            plain.extend_from_slice(before);
        }
        follows_word = word.is_some();
        has_word |= follows_word;
        let (bytes, rest) = word.unwrap_or_else(|| (b"=?".to_vec(), rest));
        plain.extend(bytes);
        text = rest;
    }
    has_word.then(|| [&plain, text].concat())
}

/// From the character set on. With what follows the word.
fn decode_word(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut parts = text.splitn(4, |&byte| byte == b'?').skip(1);
    let (encoding, encoded, rest) = (parts.next()?, parts.next()?, parts.next()?.strip_prefix(b"=")?);
    let mut plain = Vec::new();
    match encoding {
        b"B" | b"b" => BASE64.decode_vec(encoded, &mut plain).ok()?,
        b"Q" | b"q" => {
            let spaced = Vec::from_iter(encoded.iter().map(|&byte| if byte == b'_' { b' ' } else { byte }));
            unescape(&spaced, b'=', &mut plain)
        }
        _ => return None,
    }
    Some((plain, rest))
}
