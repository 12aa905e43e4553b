//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;
use nidsd_types::Direction::ToServer;

use super::buffers::*;
use crate::bytes;
use crate::cotp::samples::{connection, data};
use crate::sample::{Case, Step, prefixed};

fn value(tag: u8, contents: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[tag], prefixed(1, contents)]
}

fn user_data(context: u8, contents: &[u8]) -> Vec<u8> {
    value(0x61, value(0x30, bytes![[2, 1, context], value(0xa0, contents)]))
}

fn transfer(message: &[u8]) -> Vec<u8> {
    bytes![[1, 0, 1, 0], user_data(3, message)]
}

fn association(session: u8, tag: u8, message: &[u8]) -> Vec<u8> {
    let name = value(0xa1, value(6, [0x28, 0xca, 0x22, 2, 3]));
    let control = value(tag, bytes![name, value(0xbe, value(0x28, bytes![[2, 1, 3], value(0xa0, message)]))]);
    let presentation = value(0x31, bytes![value(0xa0, [0x80, 1, 1]), value(0xa2, user_data(1, &control))]);
    value(session, bytes![value(0x14, [0, 2]), value(0xc1, presentation)])
}

pub fn cases() -> Vec<Case> {
    let [initiate, initiated] = [0xa8, 0xa9].map(|tag| value(tag, [0x80, 2, 0x7d, 0, 0x81, 1, 5]));
    let names = value(0xa0, bytes![[2, 1, 1], value(0xa1, value(0xa0, [0x80, 1, 9]))]);
    let listed = value(0xa1, bytes![[2, 1, 1], value(0xa1, value(0xa0, value(0x1a, "Relay1")))]);
    let delete = value(0xa0, bytes![[2, 1, 2, 0xbf], value(76, value(0x19, "settings.bin"))]);
    vec![
        Case::tcp("a session", 102, "mms")
            .client(connection(true))
            .server(connection(false))
            .client(data(true, association(13, 0x60, &initiate)))
            .server(data(true, association(14, 0x61, &initiated)))
            .client(data(true, transfer(&names)))
            .server(bytes![data(false, &transfer(&listed)[..9]), data(true, &transfer(&listed)[9..])])
            .client(data(true, transfer(&delete)))
            .gives(DATA, [&initiate, &initiated, &names, &listed, &delete])
            .gives_numbers(SERVICE, [1, 1, 76])
            .counts(Counter::UnparsedBytes, 0),
        Case::tcp("joined late, with a gap", 102, "mms")
            .client(&data(true, transfer(&delete))[..30])
            .step(Step::Gap(ToServer, 100))
            .client(data(true, transfer(&names)))
            .gives_numbers(SERVICE, [76, 1]),
    ]
}
