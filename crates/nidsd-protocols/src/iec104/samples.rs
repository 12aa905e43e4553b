//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Direction::ToServer;

use super::buffers::*;
use crate::bytes;
use crate::sample::{Case, Step};

pub fn cases() -> Vec<Case> {
    let information = |sent: u8, kind| [0x68, 14, 2 * sent, 0, 0, 0, kind, 1, 6, 0, 1, 0, 0, 0, 0, 20];
    vec![
        Case::tcp("an interrogation and a command", 2404, "iec104")
            .client([0x68, 4, 7, 0, 0, 0])
            .server([0x68, 4, 11, 0, 0, 0])
            .client(bytes![information(0, 100), information(1, 45)])
            .server([0x68, 4, 1, 0, 4, 0])
            .gives_numbers(FORMAT, [3, 3, 0, 0, 1])
            .gives_numbers(DATA_TYPE, [100, 45]),
        Case::tcp("a gap", 2404, "iec104")
            .client(information(0, 100))
            .step(Step::Gap(ToServer, 7))
            .client(bytes![[0x68, 9, 1], information(2, 105)])
            .gives_numbers(DATA_TYPE, [100, 105]),
        Case::tcp("another port", 2405, None).client([0x68, 4, 7, 0, 0, 0]),
    ]
}
