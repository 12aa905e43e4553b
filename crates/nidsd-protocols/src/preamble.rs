//! What a proxy puts before a stream's own protocol: a PROXY header, or a SOCKS handshake (RFC 1928 and 1929).

use nidsd_types::Direction::{ToClient, ToServer};

use crate::parser::{Opening, Verdict};

const PROXY_V2: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
const LONGEST_PROXY_LINE: usize = 107;
/// A long DNS message starts as SOCKS does.
const DNS_PORT: u16 = 53;

/// The message that a direction is due to send.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Due {
    #[default]
    Any,
    Socks4Reply,
    Socks5Choice,
    /// A request or its reply, or a password exchange before it.
    Socks5Request,
    Nothing,
}

pub(crate) enum Preamble {
    None,
    NeedMore,
    /// A message of this length, and then what the client and the server are due to send.
    Message(usize, [Due; 2]),
}

#[inline]
pub(crate) fn probe(opening: Opening<'_>, due: [Due; 2]) -> Preamble {
    if due == [Due::Any; 2] && !matches!(opening.bytes, [4 | 5 | b'\r' | b'P', ..]) {
        return Preamble::None;
    }
    match measure(opening, due) {
        Some(Preamble::Message(length, _)) if length > opening.bytes.len() => Preamble::NeedMore,
        Some(preamble) => preamble,
        None => Preamble::NeedMore,
    }
}

/// `None` if more bytes are needed to tell.
fn measure(Opening { bytes, direction, server_port }: Opening<'_>, mut due: [Due; 2]) -> Option<Preamble> {
    let byte = |at: usize| bytes.get(at).copied().map(usize::from);
    let past_zero = |from: usize| Some(from + memchr::memchr(0, bytes.get(from..)?)? + 1);
    let (length, next) = match (direction, due[direction.index()], byte(0)?) {
        (ToServer, Due::Any, 0x0d) if PROXY_V2.starts_with(&bytes[..bytes.len().min(PROXY_V2.len())]) => {
            (16 + (byte(14)? << 8 | byte(15)?), Due::Any)
        }
        (ToServer, Due::Any, 0x50)
            if Verdict::from_prefixes(bytes, &["PROXY TCP", "PROXY UNKNOWN"]) != Verdict::No =>
        {
            match memchr::memchr(b'\n', &bytes[..bytes.len().min(LONGEST_PROXY_LINE)]) {
                Some(end) => (end + 1, Due::Any),
                None => return (bytes.len() >= LONGEST_PROXY_LINE).then_some(Preamble::None),
            }
        }
        (ToServer, Due::Any, 4) if server_port != DNS_PORT && byte(1)? == 1 => {
            // SOCKS 4a has a host name after the user's.
            let (user_end, has_name) = (past_zero(8)?, bytes[4..7] == [0; 3]);
            due[ToClient.index()] = Due::Socks4Reply;
            (if has_name { past_zero(user_end)? } else { user_end }, Due::Nothing)
        }
        (ToServer, Due::Any, 5) if server_port != DNS_PORT && matches!(byte(1)?, 1..=8) => {
            due[ToClient.index()] = Due::Socks5Choice;
            (2 + byte(1)?, Due::Socks5Request)
        }
        (ToClient, Due::Socks4Reply, 0) => (8, Due::Nothing),
        (ToClient, Due::Socks5Choice, 5) => (2, Due::Socks5Request),
        (ToServer, Due::Socks5Request, 1) => (3 + byte(1)? + byte(2 + byte(1)?)?, Due::Socks5Request),
        (ToClient, Due::Socks5Request, 1) => (2, Due::Socks5Request),
        (_, Due::Socks5Request, 5) => match byte(3)? {
            1 => (10, Due::Nothing),
            3 => (7 + byte(4)?, Due::Nothing),
            4 => (22, Due::Nothing),
            _ => return Some(Preamble::None),
        },
        _ => return Some(Preamble::None),
    };
    due[direction.index()] = next;
    Some(Preamble::Message(length, due))
}
