//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use crate::bytes;
use crate::common;
use crate::sample::Case;

fn message(version: u8, mode: u8, stratum: u8, reference: &[u8; 4]) -> Vec<u8> {
    bytes![[version << 3 | mode, stratum, 6, 0xec], [0; 8], reference, [0xe0; 32]]
}

pub fn cases() -> Vec<Case> {
    let request = message(4, 3, 0, &[0; 4]);
    vec![
        Case::udp("the time", 123, "ntp")
            .client(&request)
            .server(bytes![message(3, 4, 1, b"GPS\0"), [7; 20]])
            .gives_numbers(VERSION, [4, 3])
            .gives_numbers(MODE, [3, 4])
            .gives_numbers(STRATUM, [0, 1])
            .gives(REFERENCE_ID, [&[0; 4], b"GPS\0"])
            .lacks(common::EVENT),
        Case::udp("a query for the peers, and a short request", 123, "ntp")
            .client(&request)
            .client([0x16, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0])
            .client(&request[..20])
            .gives_numbers(MODE, [3, 6])
            .gives_numbers(STRATUM, [0])
            .gives(common::EVENT, [MALFORMED_DATA]),
        Case::udp("the shape of NTP on another port", 1230, None).client(&request),
    ]
}
