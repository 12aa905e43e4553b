//! The `websocket` event.

use base64::Engine;
use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, FLAGS, MASK, OPCODE, OPCODES, PAYLOAD};
use super::header::FINAL;
use crate::buffer::{self, BufferSet, name_of};
use crate::header_text::BASE64;
use crate::log_option::LogOption;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::printable;

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "websocket", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A WebSocket frame",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[FLAGS, OPCODE, MASK]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

const PAYLOADS: [BufferSet; 2] = [BufferSet::of(&[PAYLOAD]); 2];

pub(super) const OPTIONS: &[LogOption] = &[
    LogOption::flag("payload-base64", "Adds the payload, in Base64").needs(PAYLOADS),
    LogOption::flag("payload-printable", "Adds the payload, as text").needs(PAYLOADS),
];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let (Some(flags), Some(opcode)) = (values.number(FLAGS), values.number(OPCODE)) else { return };
    event.flag("fin", flags & u64::from(FINAL) != 0);
    values.number(MASK).inspect(|&mask| event.number("mask", mask));
    match name_of(OPCODES, opcode) {
        Some(name) => event.text("opcode", name),
        None => event.text("opcode", format_args!("unknown-{opcode}")),
    }
    let Some(payload) = values.first(PAYLOAD) else { return };
    let (options, [in_base64, as_text]) = match event.event_type() {
        "alert" => (event.options_of("alert"), ["websocket-payload", "websocket-payload-printable"]),
        _ => (event.options(), ["payload-base64", "payload-printable"]),
    };
    if options.is_on(in_base64) {
        event.bytes("payload_base64", BASE64.encode(payload).as_bytes());
    }
    if options.is_on(as_text) {
        event.bytes("payload_printable", &printable(payload));
    }
}
