//! PostgreSQL's messages on the wire, in version 3 of its protocol.

use nidsd_types::Direction;

use crate::parser::by_direction;
use crate::reader::big_endian;
use crate::text::split_once;

/// A tag and a length.
pub(super) const HEADER_SIZE: usize = 5;
/// A client's first messages have no tag, so they start with the first byte of their length.
pub(super) const STARTUP: u8 = 0;
/// As in the server.
const LONGEST_STARTUP: usize = 10_000;

/// What such a message has in place of a version.
pub(super) const CANCEL: [u8; 4] = [4, 210, 22, 46];
pub(super) const ASK_FOR_TLS: [u8; 4] = [4, 210, 22, 47];
pub(super) const ASK_FOR_GSS: [u8; 4] = [4, 210, 22, 48];

/// Why five bytes are no header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Tag,
    Length,
}

/// The length of the whole message that starts so.
pub(super) fn length(direction: Direction, header: &[u8; HEADER_SIZE]) -> Result<usize, Fault> {
    let [tag, stated @ ..] = header;
    if (direction, *tag) == (Direction::ToServer, STARTUP) {
        return Some(big_endian(&header[..4]))
            .filter(|it| (8..=LONGEST_STARTUP).contains(it))
            .ok_or(Fault::Length);
    }
    if !by_direction::<&[u8]>(direction, b"BCDEFHPQSXcdfp", b"123ACDEGHIKNRSTVWZcdnstv").contains(tag) {
        return Err(Fault::Tag);
    }
    // The length is signed, and counts itself.
    Some(big_endian(stated)).filter(|it| (4..1 << 31).contains(it)).map(|it| it + 1).ok_or(Fault::Length)
}

/// Whether a header is good enough to start from in the midst of a stream.
pub(super) fn is_usual(direction: Direction, header: &[u8; HEADER_SIZE]) -> bool {
    header[0] != STARTUP && length(direction, header).is_ok_and(|length| length < 1 << 16)
}

/// Its tag, and what follows its length.
pub(super) fn split(message: &[u8]) -> Option<(u8, &[u8])> {
    let &tag = message.first()?;
    Some((tag, message.get(if tag == STARTUP { 4 } else { HEADER_SIZE }..)?))
}

/// The text up to a NUL, and what follows that.
pub(super) fn split_string(bytes: &[u8]) -> (&[u8], &[u8]) {
    split_once(bytes, 0).unwrap_or((bytes, &[]))
}

/// The strings up to the first empty one.
pub(super) fn strings(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).take_while(|text| !text.is_empty())
}

/// Names with their values, which may be empty.
pub(super) fn parameters(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (name, rest) = split_string(bytes);
        let value;
        (value, bytes) = split_string(rest);
        (!name.is_empty()).then_some((name, value))
    })
}

/// The text of a Query or a Parse.
pub(super) fn query(tag: u8, body: &[u8]) -> Option<&[u8]> {
    match tag {
        b'Q' => Some(split_string(body).0),
        b'P' => Some(split_string(split_string(body).1).0),
        _ => None,
    }
}
