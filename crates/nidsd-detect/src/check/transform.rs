//! The transforms, each applied in place.

use std::io::Read;
use std::ops::Range;

use flate2::bufread::{GzDecoder, ZlibDecoder};
use nidsd_packet::gtp_element;
use nidsd_rules::Transform;
use sha2::Digest;

use super::http;
use crate::regex::{LimitReached, Regexes};

/// `None` if the value lacks the part that the transform picks.
pub(super) fn apply(
    transform: &Transform,
    bytes: &mut Vec<u8>,
    regexes: &mut Regexes,
) -> Option<Result<(), LimitReached>> {
    let is_space = |byte: &u8| matches!(byte, b' ' | b'\t'..=b'\r');
    match transform {
        Transform::DotPrefix => bytes.insert(0, b'.'),
        Transform::Lowercase => bytes.make_ascii_lowercase(),
        Transform::Uppercase => bytes.make_ascii_uppercase(),
        Transform::StripWhitespace => bytes.retain(|byte| !is_space(byte)),
        Transform::CompressWhitespace => {
            bytes.dedup_by(|later, earlier| is_space(later) && is_space(earlier))
        }
        Transform::UrlDecode => url_decode(bytes, b' '),
        Transform::Md5 => *bytes = md5::Md5::digest(&bytes).to_vec(),
        Transform::Sha1 => *bytes = sha1::Sha1::digest(&bytes).to_vec(),
        Transform::Sha256 => *bytes = sha2::Sha256::digest(&bytes).to_vec(),
        Transform::HeaderLowercase => {
            for line in bytes.split_mut(|&byte| byte == b'\n') {
                let name_length = memchr::memchr(b':', line).unwrap_or(line.len());
                line[..name_length].make_ascii_lowercase();
            }
        }
        Transform::StripPseudoHeaders => {
            *bytes = lines(bytes).filter(|line| !line.starts_with(b":")).flatten().copied().collect()
        }
        Transform::Xor(key) => bytes.iter_mut().zip(key.iter().cycle()).for_each(|(byte, key)| *byte ^= key),
        Transform::FromBase64 { offset, length, skip_foreign, strict } => {
            let (text, mut decoded) = (span(bytes, *offset, *length), Vec::new());
            let is_clean = decode_base64(text, *skip_foreign, &mut decoded) && text.len().is_multiple_of(4);
            // What can't be decoded is left as it was.
            if !decoded.is_empty() && (is_clean || !strict) {
                *bytes = decoded;
            }
        }
        &Transform::Inflate { is_gzip, most } => {
            let mut inflated = Vec::new();
            // What comes out before a cut or a fault is kept.
            let _ = match is_gzip {
                true => GzDecoder::new(&bytes[..]).take(most as u64).read_to_end(&mut inflated),
                false => ZlibDecoder::new(&bytes[..]).take(most as u64).read_to_end(&mut inflated),
            };
            *bytes = inflated;
        }
        Transform::Capture(source) => {
            return Some(
                regexes
                    .first_group(source, bytes)
                    .map(|group| group.into_iter().for_each(|it| keep(bytes, it))),
            );
        }
        Transform::Domain => keep_last(bytes, |name| psl::domain(name).map(|domain| domain.as_bytes().len())),
        Transform::Tld => keep_last(bytes, |name| psl::suffix(name).map(|suffix| suffix.as_bytes().len())),
        Transform::HeaderField(name) => {
            let values = Vec::from_iter(http::values(bytes, name));
            *bytes = Some(values.join(&b',')).filter(|_| !values.is_empty())?;
        }
        &Transform::UriPart(part) => {
            let range = http::uri_part(bytes, part)?;
            keep(bytes, range);
        }
        Transform::PercentDecode => url_decode(bytes, b'+'),
        Transform::After { prefix, nocase } => {
            let start = bytes.len() - after(bytes, prefix, *nocase)?.len();
            bytes.drain(..start);
        }
        &Transform::Slice { start, end } => {
            let range = Some(start..end.min(bytes.len())).filter(|it| !it.is_empty())?;
            keep(bytes, range);
        }
        Transform::TrueClient => *bytes = http::true_client(bytes)?.into(),
        &Transform::GtpElement(kind) => {
            let range = gtp_element(bytes, kind)?;
            keep(bytes, range);
        }
        &Transform::Measure(measure) => *bytes = (http::measure(bytes, measure) as u64).to_be_bytes().into(),
        Transform::Decimal => {
            let digits = Some(&bytes[..]).filter(|it| it.iter().all(u8::is_ascii_digit))?;
            *bytes = std::str::from_utf8(digits).ok()?.parse::<u64>().ok()?.to_be_bytes().into();
        }
        &Transform::Byte(at) => *bytes = u64::from(*bytes.get(at)?).to_be_bytes().into(),
    }
    Some(Ok(()))
}

pub(super) fn after<'a>(bytes: &'a [u8], prefix: &[u8], nocase: bool) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(prefix.len())?;
    (start == prefix || (nocase && start.eq_ignore_ascii_case(prefix))).then_some(rest)
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn keep(bytes: &mut Vec<u8>, range: Range<usize>) {
    bytes.truncate(range.end);
    bytes.drain(..range.start);
}

fn keep_last(bytes: &mut Vec<u8>, length: impl Fn(&[u8]) -> Option<usize>) {
    let end = bytes.len();
    let length = length(bytes).unwrap_or(end);
    keep(bytes, end - length..end);
}

/// `plus` is what a `+` becomes.
fn url_decode(bytes: &mut Vec<u8>, plus: u8) {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (mut read, mut written) = (0, 0);
    while read < bytes.len() {
        let (byte, used) = match bytes[read..] {
            [b'%', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                (high << 4 | low, 3)
            }
            [b'+', ..] => (plus, 1),
            _ => (bytes[read], 1),
        };
        bytes[written] = byte;
        (read, written) = (read + used, written + 1);
    }
    bytes.truncate(written);
}

/// `length` bytes from `offset`, or as many as there are. A length of 0 means all.
pub(super) fn span(bytes: &[u8], offset: usize, length: usize) -> &[u8] {
    let rest = bytes.get(offset..).unwrap_or_default();
    rest.get(..length).filter(|_| length > 0).unwrap_or(rest)
}

/// Decodes up to the first foreign byte, or past them all. Libraries refuse such input, and rules rely on
/// its decodable start. Returns whether there was none.
pub(super) fn decode_base64(text: &[u8], skip_foreign: bool, decoded: &mut Vec<u8>) -> bool {
    let (mut pending, mut bits) = (0u32, 0);
    for &byte in text {
        let digit = match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' => {
                bits = 0;
                continue;
            }
            _ if skip_foreign => continue,
            _ => return false,
        };
        (pending, bits) = (pending << 6 | u32::from(digit), bits + 6);
        if bits >= 8 {
            bits -= 8;
            decoded.push((pending >> bits) as u8);
        }
    }
    true
}
