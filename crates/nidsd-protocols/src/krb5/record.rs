//! The `krb5` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{self, ALL, CLIENT_NAME, ERROR_CODES, MESSAGE_TYPES, SERVER_NAME};
use super::encryption;
use crate::buffer::{self, BufferSet, name_of};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "krb5", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A Kerberos message",
    span: RecordSpan::Message,
    buffers: [buffers::SET.without(BufferSet::of(&[CLIENT_NAME, SERVER_NAME])); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let type_in = |buffer| {
        values.number(buffer).and_then(|it| name_of(MESSAGE_TYPES, it)).unwrap_or("UNKNOWN").as_bytes()
    };
    event.bytes("msg_type", type_in(buffers::MESSAGE_TYPE));
    if let Some(code) = values.number(buffers::ERROR_CODE) {
        event.bytes("failed_request", type_in(buffers::FAILED_REQUEST));
        match name_of(ERROR_CODES, code) {
            Some(name) => event.bytes("error_code", name.as_bytes()),
            None => event.text("error_code", format_args!("ErrorCode({})", code as i32)),
        }
    }
    for (key, buffer) in [
        ("cname", buffers::CLIENT_PRINCIPAL),
        ("realm", buffers::REALM),
        ("sname", buffers::SERVER_PRINCIPAL),
    ] {
        event.bytes(key, values.get(buffer).unwrap_or(b"<empty>"));
    }
    let kind = values.number(buffers::ENCRYPTION);
    event.bytes("encryption", kind.map(encryption::name).as_deref().unwrap_or("<none>").as_bytes());
    event.flag("weak_encryption", kind.is_some_and(encryption::is_weak));
    if let Some(kind) = values.number(buffers::TICKET_ENCRYPTION) {
        event.bytes("ticket_encryption", encryption::name(kind).as_bytes());
        event.flag("ticket_weak_encryption", encryption::is_weak(kind));
    }
}
