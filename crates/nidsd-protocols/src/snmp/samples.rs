//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use crate::bytes;
use crate::common;
use crate::krb5::samples::{integer, tagged};
use crate::sample::Case;

/// 1.3.6.1.4.1.311
const NAME: [u8; 7] = [0x2b, 6, 1, 4, 1, 0x82, 0x37];

fn bindings() -> Vec<u8> {
    tagged(0x30, tagged(0x30, bytes![tagged(6, NAME), tagged(5, [])]))
}

fn pdu(kind: u8) -> Vec<u8> {
    tagged(0xa0 | kind, bytes![integer(9), integer(0), integer(0), bindings()])
}

fn with_community(version: u8, community: &str, pdu: Vec<u8>) -> Vec<u8> {
    tagged(0x30, bytes![integer(version - 1), tagged(4, community), pdu])
}

fn trap(kind: u8) -> Vec<u8> {
    let (address, time) = (tagged(0x40, [192, 0, 2, 1]), tagged(0x43, [5]));
    let fields = bytes![tagged(6, NAME), address, integer(kind), integer(0), time, bindings()];
    with_community(1, "traps", tagged(0xa4, fields))
}

fn version_3(model: u8, data: Vec<u8>) -> Vec<u8> {
    let header = tagged(0x30, bytes![integer(1), integer(100), tagged(4, [4]), integer(model)]);
    let (engine, empty) = (tagged(4, "engine"), tagged(4, []));
    let security = tagged(0x30, bytes![engine, integer(0), integer(0), tagged(4, "admin"), empty, empty]);
    tagged(0x30, bytes![integer(3), header, tagged(4, security), data])
}

fn scoped(kind: u8) -> Vec<u8> {
    tagged(0x30, bytes![tagged(4, "engine"), tagged(4, []), pdu(kind)])
}

pub fn cases() -> Vec<Case> {
    let get = with_community(2, "public", pdu(0));
    vec![
        Case::udp("a get", 161, "snmp")
            .client(&get)
            .server(with_community(2, "public", pdu(2)))
            .gives_numbers(VERSION, [2, 2])
            .gives_numbers(PDU_TYPE, [0, 2])
            .gives(COMMUNITY, ["public"; 2])
            .lacks(common::EVENT),
        Case::udp("a get on another port", 1161, "snmp").client(&get).gives(MESSAGE, [&get]),
        Case::udp("half a get on another port", 1161, None).client(&get[..20]),
        Case::udp("traps", 162, "snmp")
            .client(trap(2))
            .client(trap(9))
            .gives_numbers(TRAP_TYPE, [2, 9])
            .lacks(common::EVENT),
        Case::udp("a user", 161, "snmp")
            .client(version_3(3, scoped(5)))
            .server(version_3(3, tagged(4, [0xee; 24])))
            .gives(USER, ["admin"; 2])
            .gives_numbers(PDU_TYPE, [5])
            .lacks(common::EVENT),
        Case::udp("SNMP's anomalies", 161, "snmp")
            .client(version_3(4, scoped(0)))
            .client(&get[..20])
            .client("noise")
            .gives(COMMUNITY, ["public"])
            .lacks(USER)
            .gives(common::EVENT, [UNKNOWN_SECURITY_MODEL, VERSION_MISMATCH, MALFORMED_DATA, MALFORMED_DATA]),
    ]
}
