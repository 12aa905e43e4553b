//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use crate::bytes;
use crate::sample::Case;

const UUID: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const UUID_LITTLE_ENDIAN: [u8; 16] = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];

fn pdu(kind: u8, flags: u8, call: u8, body: &[u8]) -> Vec<u8> {
    bytes![
        [5, 0, kind, flags, 0x10, 0, 0, 0],
        (16 + body.len() as u16).to_le_bytes(),
        [0, 0, call, 0, 0, 0],
        body
    ]
}

/// Offers two contexts.
pub fn bind() -> Vec<u8> {
    let context = |id, uuid: [u8; 16]| bytes![[id, 0, 1, 0], uuid, [3, 0, 0, 0], [0; 20]];
    pdu(11, 3, 1, &bytes![[0; 8], [2, 0, 0, 0], context(0, [9; 16]), context(1, UUID_LITTLE_ENDIAN)])
}

/// Rejects context 0 and accepts context 1.
pub fn bind_answer() -> Vec<u8> {
    pdu(12, 3, 1, &bytes![[0; 8], [4, 0], "135\0", [0; 2], [2, 0, 0, 0], [2], [0; 23], [0; 24]])
}

pub fn request(flags: u8, context: u8, stub: &str) -> Vec<u8> {
    pdu(0, flags, 2, &bytes![[0; 4], [context, 0, 31, 0], stub])
}

pub fn response(stub: &str) -> Vec<u8> {
    pdu(2, 3, 2, &bytes![[0; 8], stub])
}

pub fn interface() -> Vec<u8> {
    bytes![UUID, [0, 3, 1]]
}

pub fn cases() -> Vec<Case> {
    let big_endian_datagram =
        bytes![[4], [0; 23], UUID, [7; 16], [0; 4], [0, 0, 0, 3], [0; 4], [0, 9], [0; 10], "stub"];
    vec![
        Case::tcp("fragmented call", 49152, "dcerpc")
            .client(bind())
            .server(bind_answer())
            .client(bytes![request(1, 1, "ab"), request(2, 1, "cd")])
            .server(response("done"))
            .gives(INTERFACE, [interface(), interface()])
            .gives_numbers(OPNUM, [31, 31])
            .gives(SNORT_STUB_DATA, ["abcd", "done"])
            .gives(STUB_DATA, [b"abcd", &response("done")[16..]]),
        Case::tcp("a bind that is answered", 135, "dcerpc")
            .client(bind())
            .server(bind_answer())
            .gives(CONTEXT, [bytes![[9; 16], [0, 3, 0, 0, 0]], bytes![UUID, [0, 3, 0, 0, 0]]])
            .gives(RESULTS, [[0, 2, 0, 0]])
            .gives(SUMMARY, [[0, 11], [1, 12]].map(|start| bytes![start, [5, 0, 0, 0, 0, 1], [0; 10]])),
        Case::tcp("rejected context", 135, "dcerpc")
            .client(bind())
            .server(bind_answer())
            .client(request(3, 0, "x"))
            .lacks(INTERFACE),
        Case::udp("datagram", 135, "dcerpc")
            .client(big_endian_datagram)
            .gives(INTERFACE, [interface()])
            .gives_numbers(OPNUM, [9])
            .gives(STUB_DATA, ["stub"]),
    ]
}
