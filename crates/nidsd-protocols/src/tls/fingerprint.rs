//! JA3, JA3S and JA4: digests of the choices in a hello.

use md5::{Digest, Md5};
use nidsd_types::Direction;
use sha2::Sha256;
use smallvec::SmallVec;

use super::buffers;
use super::hello::{ALPN, Hello, POINT_FORMATS, SERVER_NAME, SIGNATURE_ALGORITHMS, SUPPORTED_GROUPS, values};
use crate::output::Sink;
use crate::parser::by_direction;
use crate::text::write_hex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Carrier {
    Tcp,
    Quic,
}

pub(crate) fn emit(hello: &Hello<'_>, carrier: Carrier, sink: &mut Sink<'_>) {
    let [string, hash] = by_direction(
        hello.direction,
        [buffers::JA3_STRING, buffers::JA3_HASH],
        [buffers::JA3S_STRING, buffers::JA3S_HASH],
    );
    if sink.wants_any(&[string, hash]) {
        let text = sink.write(|arena| write_ja3(hello, arena));
        sink.point(string, text);
        sink.build(hash, |arena| write_hex(&Md5::digest(&arena[text.range()]), arena));
    }
    if hello.direction == Direction::ToServer {
        sink.build(buffers::JA4_HASH, |arena| write_ja4(hello, carrier, arena));
    }
}

fn write_ja3(hello: &Hello<'_>, text: &mut Vec<u8>) {
    fn write_list(list: impl Iterator<Item = u16>, text: &mut Vec<u8>) {
        text.push(b',');
        for (index, value) in list.enumerate() {
            if index > 0 {
                text.push(b'-');
            }
            text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        }
    }

    text.extend_from_slice(itoa::Buffer::new().format(hello.legacy_version).as_bytes());
    write_list(values(hello.ciphers), text);
    write_list(hello.extensions().map(|(id, _)| id), text);
    if hello.direction == Direction::ToServer {
        write_list(values(hello.list::<2>(SUPPORTED_GROUPS)), text);
        write_list(hello.list::<1>(POINT_FORMATS).iter().copied().map(u16::from), text);
    }
}

fn write_ja4(hello: &Hello<'_>, carrier: Carrier, text: &mut Vec<u8>) {
    let mut ciphers: SmallVec<[u16; 32]> = values(hello.ciphers).collect();
    let mut extensions: SmallVec<[u16; 32]> = hello.extensions().map(|(id, _)| id).collect();

    text.push(if carrier == Carrier::Quic { b'q' } else { b't' });
    text.extend_from_slice(match hello.versions().max().unwrap_or(hello.legacy_version) {
        0x0304 => b"13",
        0x0303 => b"12",
        0x0302 => b"11",
        0x0301 => b"10",
        0x0300 => b"s3",
        0x0002 => b"s2",
        _ => b"00",
    });
    text.push(if extensions.contains(&SERVER_NAME) { b'd' } else { b'i' });
    for count in [ciphers.len(), extensions.len()].map(|count| count.min(99) as u8) {
        text.extend([b'0' + count / 10, b'0' + count % 10]);
    }
    // A GREASE value is picked at random, and counts as none, as in Suricata.
    let is_grease = |protocol: &&[u8]| protocol.len() == 2 && values(protocol).next().is_none();
    write_protocol_ends(hello.protocols().next().filter(|it| !is_grease(it)).unwrap_or_default(), text);

    ciphers.sort_unstable();
    write_digest(&[&ciphers], text);
    extensions.retain(|id| ![SERVER_NAME, ALPN].contains(id));
    extensions.sort_unstable();
    let algorithms: SmallVec<[u16; 32]> = values(hello.list::<2>(SIGNATURE_ALGORITHMS)).collect();
    write_digest(&[&extensions, &algorithms], text);
}

fn write_protocol_ends(protocol: &[u8], text: &mut Vec<u8>) {
    let ends = [protocol.first(), protocol.last()].map(|end| end.copied().unwrap_or(b'0'));
    if ends.iter().all(u8::is_ascii_alphanumeric) {
        text.extend(ends);
    } else {
        write_hex(&[ends[0] & 0xf0 | ends[1] & 0x0f], text);
    }
}

/// Appends `_` and the truncated hash of the lists that are not empty.
fn write_digest(lists: &[&[u16]], text: &mut Vec<u8>) {
    text.push(b'_');
    let start = text.len();
    for list in lists {
        for (index, value) in list.iter().enumerate() {
            if text.len() > start {
                text.push(if index == 0 { b'_' } else { b',' });
            }
            write_hex(&value.to_be_bytes(), text);
        }
    }
    let digest = if text.len() > start { Sha256::digest(&text[start..]) } else { Default::default() };
    text.truncate(start);
    write_hex(&digest[..6], text);
}
