//! Request targets: their pieces, and each dialect's normal form.
//!
//! Every step shortens the text or keeps its length, so each rewrites the end of the arena in place.

use memchr::{memchr, memchr2, memmem};
use smallvec::SmallVec;

use super::range::decimal;
use super::{buffers, parameters};
use crate::buffer::ValueInfo;
use crate::common::EXTRACT;
use crate::output::{Sink, Span};
use crate::text::{hex_byte, split_once};

/// A request target cut into pieces that borrow from it.
pub(crate) struct Target<'a> {
    /// The host and port of an absolute URI or of a CONNECT.
    pub authority: Option<&'a [u8]>,
    /// The path, query and fragment.
    local: &'a [u8],
    path_length: usize,
}

/// How one dialect normalises a target.
#[derive(Clone, Copy)]
struct Style {
    decodings: usize,
    plus_is_space: bool,
    narrows_utf8: bool,
    /// Backslashes become slashes in the query too, not only in the path.
    slashes_query: bool,
}

const SURICATA: Style =
    Style { decodings: 1, plus_is_space: false, narrows_utf8: true, slashes_query: false };
const SNORT2: Style = Style { decodings: 2, plus_is_space: true, narrows_utf8: false, slashes_query: false };
const SNORT3: Style = Style { slashes_query: true, ..SNORT2 };

impl<'a> Target<'a> {
    pub fn parse(target: &'a [u8], is_connect: bool) -> Self {
        let (authority, local) = match target.first() {
            Some(b'/') | None => (None, target),
            _ if is_connect => (Some(target), &target[..0]),
            Some(_) => split_authority(target),
        };
        Self { authority, local, path_length: memchr2(b'?', b'#', local).unwrap_or(local.len()) }
    }

    /// Adds the normalised buffers. `stored` is a copy of `target`, which this was parsed from.
    pub fn emit(&self, target: &[u8], stored: Span, sink: &mut Sink<'_>) {
        if self.local.is_empty() {
            return;
        }
        if sink.wants(EXTRACT)
            && let [b'?', query @ ..] = &self.local[self.path_length..]
        {
            parameters::emit(split_once(query, b'#').map_or(query, |it| it.0), ValueInfo::WHOLE, sink);
        }
        let is_plain = is_plain_path(&self.local[..self.path_length]) && memchr(b'%', self.local).is_none();
        for (buffer, style) in
            [(buffers::URI, SURICATA), (buffers::SNORT2_URI, SNORT2), (buffers::SNORT3_URI, SNORT3)]
        {
            if !sink.wants(buffer) {
                continue;
            }
            if is_plain && !(style.plus_is_space && memchr2(b'+', b'\\', self.local).is_some()) {
                sink.point(buffer, stored.locate(target, self.local));
            } else {
                sink.build(buffer, |arena| {
                    self.write_path(style, arena);
                    let query = arena.len();
                    write_decoded(&self.local[self.path_length..], style, arena);
                    if style.slashes_query {
                        replace(&mut arena[query..], b'\\', b'/');
                    }
                });
            }
        }
    }

    /// The normalised path, which names a file that has no other name.
    pub fn file_name(&self) -> Vec<u8> {
        let mut name = Vec::new();
        self.write_path(SURICATA, &mut name);
        name
    }

    /// Whether decoding the path leaves an escape in it. A query often holds an encoded URL, so it doesn't count.
    pub(super) fn is_path_encoded_twice(&self) -> bool {
        memmem::find_iter(&self.local[..self.path_length], b"%25")
            .any(|at| hex_byte(&self.local[at + "%25".len()..]).is_some())
    }

    fn write_path(&self, style: Style, text: &mut Vec<u8>) {
        let start = text.len();
        write_decoded(&self.local[..self.path_length], style, text);
        if style.narrows_utf8 {
            narrow_utf8(text, start);
        }
        replace(&mut text[start..], b'\\', b'/');
        simplify_path(text, start);
    }
}

fn split_authority(target: &[u8]) -> (Option<&[u8]>, &[u8]) {
    let is_scheme = |scheme: &[u8]| scheme.iter().all(|byte| !b"/?#".contains(byte));
    let Some((_, [b'/', b'/', rest @ ..])) = split_once(target, b':').filter(|(scheme, _)| is_scheme(scheme))
    else {
        return (None, target);
    };
    let (authority, local) =
        rest.split_at(rest.iter().position(|byte| b"/?#".contains(byte)).unwrap_or(rest.len()));
    (Some(split_once(authority, b'@').map_or(authority, |(_, host)| host)), local)
}

/// The port that `authority` ends with, if it is a valid one.
pub(super) fn port_of(authority: &[u8]) -> Option<u16> {
    let digits = authority[host_of(authority).len()..].trim_ascii().strip_prefix(b":")?;
    u16::try_from(decimal(digits.trim_ascii_start())?).ok().filter(|&port| port > 0)
}

/// `authority` without its port.
pub(crate) fn host_of(authority: &[u8]) -> &[u8] {
    let end = match authority.first() {
        Some(b'[') => memchr(b']', authority).map(|at| at + 1),
        _ => memchr(b':', authority),
    };
    authority[..end.unwrap_or(authority.len())].trim_ascii_end()
}

fn is_plain_path(path: &[u8]) -> bool {
    // No early exit, so that the loop is vectorised.
    let has_oddity = path.iter().zip(path.iter().skip(1)).fold(false, |found, (&byte, &next)| {
        found | (next == b'\\') | (next >= 0x80) | ((byte == b'/') & ((next == b'/') | (next == b'.')))
    });
    !has_oddity && path.first() == Some(&b'/')
}

fn replace(text: &mut [u8], from: u8, to: u8) {
    text.iter_mut().for_each(|byte| *byte = if *byte == from { to } else { *byte });
}

fn write_decoded(piece: &[u8], style: Style, text: &mut Vec<u8>) {
    let start = text.len();
    text.extend_from_slice(piece);
    (0..style.decodings).for_each(|_| percent_decode(text, start));
    if style.plus_is_space {
        replace(&mut text[start..], b'+', b' ');
    }
}

/// What Snort 3 does to headers and cookies.
pub(super) fn percent_decode_twice(text: &mut Vec<u8>, start: usize) {
    (0..SNORT3.decodings).for_each(|_| percent_decode(text, start));
}

/// Percent-decodes a text that comes in pieces.
#[derive(Default)]
pub(super) struct PercentDecoder {
    /// An escape that the last piece left unfinished.
    held: SmallVec<[u8; 8]>,
}

impl PercentDecoder {
    pub fn decode(&mut self, piece: &[u8], is_last: bool) -> Vec<u8> {
        let mut text = [&std::mem::take(&mut self.held), piece].concat();
        let is_unfinished = |&at: &usize| match &text[at..] {
            [b'%', b'u' | b'U', digits @ ..] => digits.len() < 4 && digits.iter().all(u8::is_ascii_hexdigit),
            [b'%', digits @ ..] => digits.len() < 2 && digits.iter().all(u8::is_ascii_hexdigit),
            _ => false,
        };
        if let Some(at) = (text.len().saturating_sub(5)..text.len()).find(is_unfinished).filter(|_| !is_last)
        {
            self.held.extend(text.drain(at..));
        }
        percent_decode(&mut text, 0);
        text
    }
}

/// Decodes `%XX` and `%uXXXX` from `start` on. A malformed escape stays as it is.
fn percent_decode(text: &mut Vec<u8>, start: usize) {
    let Some(first) = memchr(b'%', &text[start..]) else { return };
    rewrite(text, start + first, |rest| match rest {
        [b'%', b'u' | b'U', digits @ ..] => {
            let code = u16::from_be_bytes([hex_byte(digits)?, hex_byte(&digits[2..])?]);
            Some((narrow(code.into()), 6))
        }
        [b'%', digits @ ..] => Some((hex_byte(digits)?, 3)),
        _ => None,
    });
}

/// Turns each UTF-8 sequence, overlong ones too, into the one byte that a lenient server would read.
fn narrow_utf8(text: &mut Vec<u8>, start: usize) {
    rewrite(text, start, |rest| {
        let length = rest[0].leading_ones() as usize;
        if length == 0 {
            return None;
        }
        let tail = rest
            .get(1..length)
            .filter(|tail| (2..=4).contains(&length) && tail.iter().all(|byte| byte >> 6 == 2));
        let Some(tail) = tail else { return Some((b'?', 1)) };
        let lead = u32::from(rest[0] & (0x7f >> length));
        Some((narrow(tail.iter().fold(lead, |code, byte| code << 6 | u32::from(byte & 0x3f))), length))
    });
}

fn narrow(code: u32) -> u8 {
    match code {
        0..=0xff => code as u8,
        // The full-width forms of ASCII.
        0xff01..=0xff5e => (code - 0xfee0) as u8,
        0x2044 | 0x2215 => b'/',
        0x2216 => b'\\',
        _ => b'?',
    }
}

/// Replaces each run that `decode` recognises, given as its byte and its length.
fn rewrite(text: &mut Vec<u8>, start: usize, decode: impl Fn(&[u8]) -> Option<(u8, usize)>) {
    let (mut read, mut write) = (start, start);
    while read < text.len() {
        let (byte, length) = decode(&text[read..]).unwrap_or((text[read], 1));
        text[write] = byte;
        (read, write) = (read + length, write + 1);
    }
    text.truncate(write);
}

/// Removes empty, `.` and `..` segments (RFC 3986, section 5.2.4).
fn simplify_path(text: &mut Vec<u8>, start: usize) {
    let floor = start + usize::from(text.get(start) == Some(&b'/'));
    let (mut read, mut write) = (floor, floor);
    let ends_in_dots = [&b"/."[..], b"/..", b"/../"].iter().any(|end| text[start..].ends_with(end));
    while read < text.len() {
        let end = memchr(b'/', &text[read..]).map_or(text.len(), |at| read + at + 1);
        match &text[read..end] {
            b"/" | b"./" | b"." => {}
            b"../" | b".." => {
                let kept = &text[floor..write.saturating_sub(1).max(floor)];
                write = floor + kept.iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1);
            }
            _ => {
                text.copy_within(read..end, write);
                write += end - read;
            }
        }
        read = end;
    }
    // Unlike the RFC, Suricata leaves no slash where the last segment was.
    text.truncate(write - usize::from(ends_in_dots && write > floor));
}
