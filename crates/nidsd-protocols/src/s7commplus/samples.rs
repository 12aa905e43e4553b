//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Direction::ToServer;

use super::buffers::*;
use crate::bytes;
use crate::cotp::samples::{connection, data};
use crate::sample::{Case, Step, prefixed};

fn message(version: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[0x72, version], prefixed(2, content), [0x72, version, 0, 0]]
}

pub fn cases() -> Vec<Case> {
    let create = message(1, bytes![[0x31, 0, 0, 4, 0xca, 0, 0, 0, 1], "ServerSession"]);
    let created = message(1, [0x32, 0, 0, 4, 0xca, 0, 0, 0, 1]);
    let signed = message(3, bytes![[32], [7; 32], [0x31, 0, 0, 5, 0x42, 0, 0, 0, 2]]);
    let notification = message(2, [0x33, 0x70, 0, 0, 1, 4, 0]);
    vec![
        Case::tcp("a session", 102, "s7commplus")
            .client(connection(true))
            .server(connection(false))
            .client(bytes![data(false, &create[..6]), data(true, &create[6..])])
            .server(data(true, &created))
            .client(bytes![data(false, ""), data(true, &signed), data(true, [0x72, 0xff, 1, 0])])
            .server(data(true, &notification))
            .gives_numbers(OPCODE, [0x31, 0x32, 0x31, 0x33])
            .gives_numbers(FUNCTION, [0x4ca, 0x4ca, 0x542])
            .gives(CONTENT, [&create, &created, &signed, &notification].map(|message| &message[4..])),
        Case::tcp("a gap", 102, "s7commplus")
            .client(data(false, &create[..12]))
            .step(Step::Gap(ToServer, 20))
            .client(bytes!["Session", data(true, &signed)])
            .gives_numbers(FUNCTION, [0x4ca, 0x542]),
        Case::tcp("the older S7comm", 102, None).client(data(true, [0x32, 1, 0, 0, 0, 0])),
    ]
}
