//! Conversations, for the tests and as the seeds of the fuzzer.

use super::{REQUEST, data};
use crate::bytes;
use crate::common::{FILE_DATA, FILE_NAME};
use crate::sample::Case;

pub const READ: &[u8] = b"\0\x01boot.cfg\0OCTET\0blksize\x008\0";
pub const OPTIONS: &[u8] = b"\0\x06tsize\x0016\0BlkSize\x008\0";

pub fn block(number: u16, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[0, 3], number.to_be_bytes(), bytes]
}

fn announced(name: &'static str) -> Case {
    Case { announced_by: Some(data::expect(40_000, b"boot.cfg")), ..Case::udp(name, 40_000, "tftp-data") }
}

pub fn cases() -> Vec<Case> {
    vec![
        Case::udp("a read request", 69, "tftp")
            .client(READ)
            .client(b"\0\x01a\0no mode\0")
            .gives(REQUEST, [READ])
            .lacks(FILE_NAME),
        Case::udp("a write on one port", 69, "tftp")
            .client(b"\0\x02notes\0netascii\0")
            .server([0, 4, 0, 0])
            .client(block(1, [b'a'; 512]))
            .client(block(2, "end"))
            .gives(FILE_NAME, ["notes"])
            .gives(FILE_DATA, [bytes![[b'a'; 512], "end"]]),
        announced("blocks repeated and out of order")
            .client(OPTIONS)
            .server([0, 4, 0, 0])
            .client(block(1, "01234567"))
            .client(block(1, "repeated"))
            .client(block(3, ""))
            .client(block(2, "89abcdef"))
            .gives(FILE_NAME, ["boot.cfg"])
            .gives(FILE_DATA, ["0123456789abcdef"]),
        announced("a transfer that fails")
            .client(block(1, [b'b'; 600]))
            .server(b"\0\x05\0\x03full\0")
            .client(block(2, "late"))
            .gives(FILE_DATA, [[b'b'; 600]]),
    ]
}
