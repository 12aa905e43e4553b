//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;

use super::buffers::*;
use super::message::{REPLY, REQUEST};
use crate::bytes;
use crate::common;
use crate::sample::{Case, prefixed};

/// The header of a message from or to the card 02:00:00:00:00:07, which is assigned 192.0.2.7 in a reply.
fn header(operation: u8) -> Vec<u8> {
    let assigned = if operation == REPLY { [192, 0, 2, 7] } else { [0; 4] };
    bytes![[operation, 1, 6, 0], [0, 0, 1, 1], [0; 8], assigned, [0; 8], [2, 0, 0, 0, 0, 7], [0; 202]]
}

fn message(operation: u8, options: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![header(operation), [99, 130, 83, 99], options]
}

fn option(code: u8, value: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[code], prefixed(1, value)]
}

pub fn request() -> Vec<u8> {
    let options = bytes![
        option(53, [3]),
        option(61, [1, 2, 0, 0, 0, 0, 7]),
        option(12, "lap"),
        option(50, [192, 0, 2, 7]),
        option(60, "udhcp"),
        option(55, [1, 3, 200, 6]),
        option(12, "top"),
        [255],
    ];
    message(REQUEST, options)
}

/// It grants a lease for so many seconds.
pub fn acknowledgement(lease: u32) -> Vec<u8> {
    let options = bytes![
        option(53, [5]),
        option(51, lease.to_be_bytes()),
        option(58, (lease / 2).to_be_bytes()),
        option(59, (lease / 8 * 7).to_be_bytes()),
        option(1, [255, 255, 255, 0]),
        option(3, [192, 0, 2, 1]),
        option(6, [192, 0, 2, 2, 192, 0, 2, 3]),
        [255, 0, 0],
    ];
    message(REPLY, options)
}

pub fn cases() -> Vec<Case> {
    let bootp = bytes![header(REQUEST), [0; 64]];
    vec![
        Case::udp("a lease", 67, "dhcp")
            .client(request())
            .server(acknowledgement(800))
            .gives(MESSAGE, [request(), acknowledgement(800)])
            .gives_numbers(LEASE_TIME, [800])
            .gives_numbers(RENEWAL_TIME, [400])
            .gives_numbers(REBINDING_TIME, [700])
            .lacks(common::EVENT),
        Case::udp("a reply alone", 68, "dhcp").client(acknowledgement(8)).gives_numbers(LEASE_TIME, [8]),
        Case::udp("DHCP on another port", 4011, "dhcp").client(request()),
        Case::udp("BOOTP", 67, "dhcp").client(&bootp).lacks(common::EVENT),
        Case::udp("BOOTP on another port", 4011, None).client(&bootp),
        Case::udp("bad options", 67, "dhcp")
            .client(message(REQUEST, bytes![option(61, [1]), [255]]))
            .client(message(REQUEST, option(53, [1])))
            .client("short")
            .server(message(REPLY, bytes![option(58, [1, 2]), option(51, [0, 0, 0, 9]), [12, 200]]))
            .gives(common::EVENT, [MALFORMED_OPTIONS, TRUNCATED_OPTIONS].repeat(2))
            .gives_numbers(LEASE_TIME, [9])
            .counts(Counter::UnparsedBytes, 5),
    ]
}
