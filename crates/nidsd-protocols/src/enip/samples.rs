//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;
use nidsd_types::Direction::ToServer;

use super::buffers::*;
use super::values::{ABSENT, service};
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, Step, prefixed};

fn sized(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![(bytes.as_ref().len() as u16).to_le_bytes(), bytes]
}

fn message(command: u8, session: u8, data: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[command, 0], &sized(&data)[..2], [session], [0; 19], data]
}

fn unconnected(cip: impl AsRef<[u8]>) -> Vec<u8> {
    message(0x6f, 7, bytes![[0; 6], [2, 0, 0, 0, 0, 0, 0xb2, 0], sized(cip)])
}

fn connected(cip: impl AsRef<[u8]>) -> Vec<u8> {
    message(
        0x70,
        7,
        bytes![[0; 6], [2, 0, 0xa1, 0], sized([1, 2, 3, 4]), [0xb1, 0], sized(bytes![[1, 0], cip])],
    )
}

fn bundle(first: &[u8], second: &[u8]) -> Vec<u8> {
    bytes![[2, 0, 6, 0, 6 + first.len() as u8, 0], first, second]
}

fn case(name: &'static str) -> Case {
    Case::tcp(name, 44818, "enip")
}

pub fn cases() -> Vec<Case> {
    let device =
        bytes![[1, 0], [0; 16], [1, 0, 12, 0, 58, 0, 4, 3, 48, 0, 77, 0, 0, 0], prefixed(1, "Bridge"), [3]];
    let (ask, identity) = (message(0x63, 0, ""), message(0x63, 0, bytes![[1, 0, 0x0c, 0], sized(device)]));
    let services = message(4, 0, bytes![[1, 0, 0, 1], sized(bytes![[1, 0, 0x20, 1], "Communications\0\0"])]);
    let (set, list) =
        ([0x10, 3, 0x20, 0xf5, 0x24, 1, 0x30, 5, 0], [3, 2, 0x20, 1, 0x24, 1, 2, 0, 6, 0, 7, 0]);
    let reset = [5, 3, 0x21, 0, 1, 0, 0x24, 1];
    let target = bytes![[8, 1, 0, 0x34, 4], [0; 8], [0x20, 2, 0x24, 1]];
    vec![
        Case::udp("an identity", 44818, "enip")
            .client(&ask)
            .server(&identity)
            .gives_numbers(COMMAND, [0x63; 2])
            .gives_numbers(STATUS, [0; 2])
            .gives_numbers(IS_RESPONSE, [0, 1])
            .gives_numbers(VENDOR, [1])
            .gives_numbers(DEVICE_TYPE, [12])
            .gives_numbers(PRODUCT_CODE, [58])
            .gives_numbers(REVISION, [0x403])
            .gives_numbers(IDENTITY_STATUS, [48])
            .gives_numbers(SERIAL, [77])
            .gives(PRODUCT_NAME, ["Bridge"])
            .gives_numbers(STATE, [3])
            .gives(REQUEST, [&ask])
            .gives(RESPONSE, [&identity]),
        case("a session")
            .client(message(4, 0, ""))
            .server(services)
            .client(message(0x65, 0, [1, 0, 0, 0]))
            .server(message(0x65, 7, [1, 0, 0, 0]))
            .client(unconnected(bytes![[0x54, 2, 0x20, 6, 0x24, 1], [0; 35], target]))
            .server(unconnected([0xd4, 0, 1, 1, 6, 1]))
            .client(message(0x66, 7, ""))
            .gives_numbers(PROTOCOL_VERSION, [1; 3])
            .gives_numbers(CAPABILITIES, [0x120])
            .gives(SERVICE_NAME, ["Communications\0\0"])
            .gives_numbers(CONNECTION_CLASS, [2])
            .gives_numbers(EXTENDED_STATUS, [0x106])
            .counts(Counter::Transactions, 4)
            .lacks(EVENT),
        case("several services at once")
            .client(connected(bytes![[0x0a, 2, 0x20, 2, 0x24, 1], bundle(&set, &list)]))
            .server(connected(bytes![[0x8a, 0, 0x1e, 0], bundle(&[0x90, 0, 15, 0], &[0x83, 0, 0, 0])]))
            .gives_numbers(CLASS, [2, 0xf5, 1])
            .gives_numbers(INSTANCE, [1; 3])
            .gives_numbers(ATTRIBUTE, [5, 6, 7])
            .gives_numbers(CIP_STATUS, [0x1e, 15, 0])
            .gives_numbers(IS_CIP_RESPONSE, [0, 0, 0, 1, 1, 1])
            .gives(
                REQUESTED_SERVICE,
                [service(10, 2, ABSENT), service(0x10, 0xf5, 5), service(3, 1, 6), service(3, 1, 7)],
            )
            .lacks(EVENT),
        case("a routed reset, and a tag by name")
            .client(unconnected(bytes![[0x52, 2, 0x20, 6, 0x24, 1, 7, 233], sized(reset), [1, 0, 1, 0]]))
            .client(connected(bytes![[0x4c, 4, 0x91, 3], "Tag\0", [0x28, 2, 1, 0]]))
            .gives(SERVICE, [service(0x52, 6, ABSENT), service(5, 1, ABSENT), service(0x4c, ABSENT, ABSENT)])
            .lacks(EVENT),
        case("malformed messages")
            .client(message(0x65, 0, [1]))
            .client(unconnected([0x0e, 9, 0x20, 1]))
            .client(connected([0x0a, 0, 2, 0, 8, 0, 6, 0, 1, 0, 1, 0]))
            .gives(EVENT, [INVALID_PDU; 3]),
        case("a flood")
            .with_option("enip.max-tx", 2)
            .client(ask.repeat(5))
            .gives(EVENT, [TOO_MANY_TRANSACTIONS]),
        case("a gap")
            .client(&unconnected(set)[..48])
            .step(Step::Gap(ToServer, 30))
            .client(bytes![[0; 30], unconnected(reset)])
            .gives_numbers(CLASS, [0xf5, 1])
            .lacks(EVENT),
        Case::tcp("another port", 4481, None).client(&ask),
    ]
}
