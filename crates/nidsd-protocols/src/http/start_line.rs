//! Request lines and status lines: recognising, finding and splitting them.

use nidsd_types::Direction;

use crate::parser::{Opening, Verdict};
use crate::text::{after, chomp, is, is_blank, split_word};

#[rustfmt::skip]
const METHODS: &[&str] = &[
    "GET", "POST", "HEAD", "PUT", "OPTIONS", "CONNECT", "DELETE", "PATCH", "TRACE", "PROPFIND", "PROPPATCH",
    "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "CHECKOUT", "UNCHECKOUT", "CHECKIN", "UPDATE", "LABEL",
    "REPORT", "MKWORKSPACE", "MKACTIVITY", "BASELINE-CONTROL", "MERGE", "INVALID", "VERSION-CONTROL",
];
pub(super) const PORT: u16 = 80;
const METHOD_LIMIT: usize = 24;
const LONGEST_PROBED_LINE: usize = 2048;

fn is_known_method(word: &[u8]) -> bool {
    METHODS.iter().any(|method| is(word, method))
}

pub(crate) fn probe(opening: Opening<'_>) -> Verdict {
    if opening.direction == Direction::ToClient {
        return Verdict::from_prefixes(opening.bytes, &["HTTP/1.", "HTTP/0.9"]);
    }
    let window = &opening.bytes[..opening.bytes.len().min(METHOD_LIMIT)];
    let text = window.trim_ascii_start();
    match text.iter().position(|byte| !byte.is_ascii_graphic()) {
        Some(end) if is_blank(text[end]) && is_known_method(&text[..end]) => Verdict::Yes,
        Some(end) if text[end].is_ascii_whitespace() => {
            let rest = &opening.bytes.trim_ascii_start()[end..];
            let is_word = text[..end].iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte));
            // Any method will do, on a whole line with a path and a version.
            match memchr::memchr(b'\n', &rest[..rest.len().min(LONGEST_PROBED_LINE)]) {
                _ if !is_word || !matches!(rest, [b' '] | [b' ', b'/' | b'*', ..]) => Verdict::IfPeerAgrees,
                Some(length) if ends_with_version(chomp(&rest[..length])) => Verdict::Yes,
                None if rest.len() < LONGEST_PROBED_LINE => Verdict::NeedMore,
                _ => Verdict::IfPeerAgrees,
            }
        }
        None if window.len() < METHOD_LIMIT => Verdict::NeedMore,
        _ if opening.server_port == PORT => Verdict::IfPeerAgrees,
        _ => Verdict::No,
    }
}

/// Whether `line`, met where a message is due, starts one.
pub(super) fn is_start(direction: Direction, line: &[u8]) -> bool {
    let line = line.trim_ascii();
    match direction {
        Direction::ToServer => is_known_method(split_word(line).0) || ends_with_version(line),
        Direction::ToClient => after(line, "HTTP").is_some(),
    }
}

fn ends_with_version(line: &[u8]) -> bool {
    matches!(line.last_chunk(), Some([b' ', b'H', b'T', b'T', b'P', b'/', _, b'.', _]))
}

/// Where a message starts in a line that may begin with the end of a body.
pub(super) fn find_start(direction: Direction, line: &[u8]) -> Option<usize> {
    match direction {
        Direction::ToServer if ends_with_version(chomp(line)) => {
            let target =
                line[..chomp(line).len() - " HTTP/1.1".len()].iter().rposition(|&byte| byte == b' ')?;
            let methods = METHODS.iter().filter(|method| line[..target].ends_with(method.as_bytes()));
            methods.map(|method| target - method.len()).min()
        }
        Direction::ToServer => None,
        Direction::ToClient => memchr::memchr_iter(b'H', line).find(|&at| {
            line[at..].starts_with(b"HTTP/1.")
                && matches!(line[at + 7..], [_, b' ', b'1'..=b'5', b'0'..=b'9', b'0'..=b'9', ..])
        }),
    }
}

pub(crate) struct RequestLine<'a> {
    pub method: &'a [u8],
    pub target: &'a [u8],
    /// Empty if the line has none.
    pub protocol: &'a [u8],
}

impl<'a> RequestLine<'a> {
    /// The protocol is the last word, so that a target with spaces in it stays whole.
    pub fn parse(line: &'a [u8]) -> Self {
        let (method, rest) = split_word(line.trim_ascii());
        let (target, protocol) = match rest.iter().rposition(u8::is_ascii_whitespace) {
            Some(at) => (rest[..at].trim_ascii_end(), &rest[at + 1..]),
            None => (rest, &rest[..0]),
        };
        Self { method, target, protocol }
    }
}

pub(crate) struct StatusLine<'a> {
    pub protocol: &'a [u8],
    pub code: &'a [u8],
    pub message: &'a [u8],
}

impl<'a> StatusLine<'a> {
    pub fn parse(line: &'a [u8]) -> Self {
        let (protocol, rest) = split_word(line.trim_ascii_start());
        let (code, message) = split_word(rest);
        Self { protocol, code, message }
    }
}
