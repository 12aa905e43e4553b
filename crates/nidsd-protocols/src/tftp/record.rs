//! The `tftp` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::packet::Packet;
use super::{ALL, REQUEST, SET};
use crate::buffer::{self, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "tftp", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A TFTP request",
    span: RecordSpan::Message,
    buffers: [SET; 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    if let Some(Packet::Request { is_write, name, mode }) = values.get(REQUEST).and_then(Packet::parse) {
        event.bytes("packet", if is_write { b"write" } else { b"read" });
        event.bytes("file", name);
        event.bytes("mode", mode.as_bytes());
    }
}
