//! The `snmp` event.

use std::net::IpAddr;

use asn1_rs::Oid;
use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, MESSAGE, PDU_TYPES, SET, TRAP_TYPES};
use super::message::{Message, Pdu};
use crate::buffer::{self, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "snmp", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An SNMP message",
    span: RecordSpan::Message,
    buffers: [SET; 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

/// An identifier has at most 128 numbers of 32 bits (RFC 2578, section 3.5).
const LONGEST_IDENTIFIER: usize = 128 * 5;

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let Some(message) = values.get(MESSAGE).and_then(Message::parse) else { return };
    event.number("version", message.version.into());
    if message.is_encrypted {
        return event.bytes("pdu_type", b"encrypted");
    }
    message.pdu.inspect(|&pdu| write_pdu(pdu, event));
    message.community.inspect(|community| event.bytes("community", community));
    message.user.inspect(|user| event.bytes("usm", user));
}

fn write_pdu(pdu: Pdu<'_>, event: &mut dyn RecordWriter) {
    event.bytes("pdu_type", PDU_TYPES[pdu.kind as usize].0.as_bytes());
    if let Some(trap) = pdu.trap() {
        match TRAP_TYPES.get(trap.kind as usize) {
            Some((name, _)) => event.bytes("trap_type", name.as_bytes()),
            None => event.text("trap_type", format_args!("TrapType({})", trap.kind)),
        }
        write_identifier("trap_oid", trap.enterprise, event);
        if let Ok(address) = <[u8; 4]>::try_from(trap.address) {
            event.address("trap_address", IpAddr::from(address));
        }
    }
    event.list("vars", pdu.variables(), |event, name| write_identifier("", name, event));
}

fn write_identifier(key: &'static str, encoded: &[u8], event: &mut dyn RecordWriter) {
    // The last byte of each number has its high bit clear.
    let encoded = &encoded[..encoded.len().min(LONGEST_IDENTIFIER)];
    match encoded.iter().rposition(|&byte| byte < 0x80) {
        Some(last) => event.text(key, Oid::new(encoded[..=last].into()).to_id_string()),
        None => event.bytes(key, b""),
    }
}
