//! The `http` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::*;
use crate::buffer::{self, BufferId, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};

pub(crate) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "http", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An HTTP/1 or HTTP/2 request with its response",
    span: RecordSpan::Exchange,
    buffers: [
        BufferSet::of(&[HOST, RAW_URI, METHOD, USER_AGENT, REFERER, PROTOCOL]),
        BufferSet::of(&[STATUS_CODE, CONTENT_TYPE, CONTENT_LENGTH, BODY_LENGTH, LOCATION]),
    ],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::of(&[BODY_LENGTH]),
};

const TEXTS: [(&str, BufferId); 7] = [
    ("hostname", HOST),
    ("url", RAW_URI),
    ("http_user_agent", USER_AGENT),
    ("http_refer", REFERER),
    ("http_method", METHOD),
    ("protocol", PROTOCOL),
    ("redirect", LOCATION),
];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    for ((key, _), value) in TEXTS.iter().zip(values.get_all(TEXTS.map(|(_, buffer)| buffer))) {
        value.inspect(|value| event.bytes(key, value));
    }
    let [content_type, status] = values.get_all([CONTENT_TYPE, STATUS_CODE]);
    if let Some(content_type) = content_type {
        let without_parameters = content_type.split(|&byte| byte == b';').next().unwrap_or_default();
        event.bytes("http_content_type", without_parameters);
    }
    let status = status.and_then(|digits| str::from_utf8(digits).ok()?.trim().parse().ok());
    for (key, number) in [("status", status), ("length", values.number(BODY_LENGTH))] {
        // Indexers keep these as signed 64-bit numbers, and refuse a whole event for one that isn't.
        if let Some(number) = number.filter(|&number| i64::try_from(number).is_ok()) {
            event.number(key, number);
        }
    }
}
