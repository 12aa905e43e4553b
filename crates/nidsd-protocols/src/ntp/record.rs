//! The `ntp` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, MODE, REFERENCE_ID, SET, STRATUM, VERSION};
use crate::buffer::{self, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::write_with_colons;

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "ntp", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An NTP message",
    span: RecordSpan::Message,
    buffers: [SET; 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    for (key, buffer) in [("version", VERSION), ("mode", MODE), ("stratum", STRATUM)] {
        values.number(buffer).inspect(|&number| event.number(key, number));
    }
    if let Some(id) = values.get(REFERENCE_ID) {
        let mut text = Vec::new();
        write_with_colons(id, &mut text);
        event.bytes("reference_id", &text);
    }
}
