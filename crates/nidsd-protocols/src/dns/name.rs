//! Domain names, with their compression (RFC 1035, section 4.1.4).

use crate::reader::Reader;

/// Longer than any valid name, so that rules still see the overlong ones of tunnels and exploits.
const NAME_LIMIT: usize = 1025;
const LABEL_LIMIT: usize = 255;

/// Moves past a name without following its pointer, and returns the rest of the message from its start.
pub(super) fn skip<'a>(reader: &mut Reader<'a>) -> Option<&'a [u8]> {
    let start = reader.0;
    loop {
        match reader.u8()? {
            0 => return Some(start),
            length @ 1..0x40 => reader.bytes(length)?,
            0xc0.. => return reader.u8().map(|_| start),
            _ => return None,
        };
    }
}

/// Appends the labels of the name that `rest` starts with, joined by dots. Returns the event for a name
/// that had to be cut short.
pub(super) fn write<'a>(message: &'a [u8], mut rest: &'a [u8], text: &mut Vec<u8>) -> Option<&'static str> {
    let start = text.len();
    for _ in 0..=LABEL_LIMIT {
        match *rest {
            [length @ 1..0x40, ..] => {
                let label;
                (label, rest) = rest[1..].split_at_checked(length.into())?;
                if text.len() > start {
                    text.push(b'.');
                }
                text.extend_from_slice(label);
                if text.len() - start > NAME_LIMIT {
                    text.truncate(start + NAME_LIMIT);
                    return Some("dns.name_too_long");
                }
            }
            [high @ 0xc0..=0xff, low, ..] => {
                let target = message.get(usize::from(u16::from_be_bytes([high & 0x3f, low]))..)?;
                if target.len() == rest.len() {
                    return Some("dns.infinite_loop");
                }
                rest = target;
            }
            _ => return None,
        }
    }
    Some("dns.too_many_labels")
}
