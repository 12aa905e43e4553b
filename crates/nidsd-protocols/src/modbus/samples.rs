//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;
use nidsd_types::Direction::ToServer;

use super::buffers::*;
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, Step, prefixed};

/// A message for unit 10.
pub fn message(transaction: u8, pdu: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[0, transaction, 0, 0], prefixed(2, bytes![[10], pdu])]
}

fn case(name: &'static str) -> Case {
    Case::tcp(name, 502, "modbus")
}

pub fn cases() -> Vec<Case> {
    let (read, values) = (message(1, [3, 0, 99, 0, 2]), message(1, [3, 4, 0, 1, 0, 2]));
    let read_operation = bytes![[10, 3, 3, 1], [0xff; 4], [0x21], [0, 0, 0, 100], [0, 0, 0, 101], [0; 8]];
    vec![
        case("a read")
            .client(&read)
            .server(&values)
            .gives_numbers(FUNCTION, [3, 3])
            .gives_numbers(UNIT, [10, 10])
            .gives(DATA, [&read[8..], &values[8..]])
            .gives(OPERATION, [read_operation])
            .gives(REQUEST, [bytes![[0], read]])
            .gives(RESPONSE, [bytes![[0], values]])
            .lacks(EVENT),
        case("writes, answered out of order")
            .client(message(1, [5, 0, 1, 0xff, 0]))
            .client(message(2, [15, 0, 28, 0, 9, 2, 0b1001, 1]))
            .client(message(3, [16, 0, 1, 0, 2, 4, 0, 10, 1, 2]))
            .client(message(4, [22, 0, 4, 0, 0xf2, 0, 0x25]))
            .client(message(5, [23, 0, 99, 0, 1, 0, 14, 0, 1, 2, 0, 7]))
            .server(message(5, [23, 2, 0, 1]))
            .server(message(4, [22, 0, 4, 0, 0xf2, 0, 0x25]))
            .server(message(3, [0x90, 2]))
            .server(message(2, [15, 0, 28, 0, 9]))
            .server(message(1, [5, 0, 1, 0xff, 0]))
            .counts(Counter::Transactions, 5)
            .lacks(EVENT),
        case("diagnostics, identification and a vendor's function")
            .client(message(1, [8, 0, 4, 0, 0]))
            .client(message(2, [43, 14, 1, 0]))
            .server(message(2, bytes![[43, 14, 1, 1, 0, 0, 1, 0, 4], "Acme"]))
            .client(message(3, [90, 0, 2]))
            .server(message(3, [90, 0, 0xfe]))
            .lacks(EVENT),
        case("bad requests")
            .client(message(1, [3, 0, 0, 0, 126]))
            .client(message(2, [3, 0, 0]))
            .client(message(3, [0]))
            .client([0, 4, 0, 1, 0, 2, 10, 7])
            .client(message(5, [65; 300]))
            .client(message(6, [7]))
            .gives_numbers(FUNCTION, [3, 3, 0, 7, 65, 7])
            .gives(
                EVENT,
                [INVALID_VALUE, INVALID_LENGTH, INVALID_FUNCTION_CODE, INVALID_PROTOCOL_ID, INVALID_LENGTH],
            ),
        case("bad responses")
            .client(read.repeat(2))
            .server(message(1, [3, 2, 0, 1]))
            .server(message(1, [0x83, 9]))
            .server(&values)
            .gives(EVENT, [VALUE_MISMATCH, INVALID_EXCEPTION_CODE, UNSOLICITED_RESPONSE]),
        case("a flood").with_option("modbus.request-flood", 3).client(read.repeat(6)).gives(EVENT, [FLOODED]),
        case("a gap")
            .client(bytes![read, &read[..9]])
            .step(Step::Gap(ToServer, 9))
            .client(bytes![[0xaa; 3], message(2, [6, 0, 1, 0, 2])])
            .gives_numbers(FUNCTION, [3, 3, 6])
            .lacks(EVENT),
        Case::tcp("another port", 5020, None).client(&read),
    ]
}
