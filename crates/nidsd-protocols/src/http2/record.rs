//! HTTP/2's `http` event: that of HTTP/1, with the headers and an `http2` object.

use nidsd_types::{Direction, RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, CONTROL_FRAME, ERROR_CODES, HEADERS_FRAME, SETTINGS};
use super::frame::{self, Frame};
use crate::buffer::{self, BufferSet, name_of};
use crate::http::buffers::{REQUEST_HEADER_LIST, RESPONSE_HEADER_LIST};
use crate::http::{self, header_list};
use crate::reader::big_endian;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::is;

/// The headers that are listed only on request.
const CREDENTIALS: [&str; 4] = ["authorization", "cookie", "proxy-authorization", "set-cookie"];
const BASE: RecordSpec = http::record::SPEC;

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind {
        find_buffer: |keyword| buffer::find(http::buffers::ALL, keyword).or(buffer::find(ALL, keyword)),
        write,
        ..BASE.kind
    },
    span: RecordSpan::InterleavedExchange,
    buffers: [
        BASE.buffers[0].union(BufferSet::of(&[HEADERS_FRAME, CONTROL_FRAME, REQUEST_HEADER_LIST])),
        BASE.buffers[1].union(BufferSet::of(&[HEADERS_FRAME, CONTROL_FRAME, RESPONSE_HEADER_LIST])),
    ],
    only_for_log: BufferSet::of(&[CONTROL_FRAME, REQUEST_HEADER_LIST, RESPONSE_HEADER_LIST]),
    ..BASE
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    event.bytes("version", b"2");
    if let Some((frame, detail)) = values.get(CONTROL_FRAME).and_then(Frame::parse) {
        if frame.kind == frame::PRIORITY {
            event.skip();
        }
        return add_frames(&[(frame, detail)], event);
    }
    http::record::add_basic(values, event);
    http::record::add_extended(values, event);
    let options = event.options();
    for (side, key, buffer) in http::record::HEADER_LISTS {
        let headers = values.all(buffer).flat_map(header_list::iter).filter(|(name, _)| {
            !CREDENTIALS.iter().any(|secret| is(name, secret))
                || options.is_on("credentials")
                || http::record::is_chosen(name, side, &options)
        });
        event.list(key, headers, |list, header| match header {
            (b"", size) => {
                list.object("", |update| update.number("table_size_update", big_endian(size) as u64))
            }
            (name, value) => header_list::add(list, name, value),
        });
    }
    add_frames(&Vec::from_iter(values.all(HEADERS_FRAME).filter_map(Frame::parse)), event);
}

fn add_frames(frames: &[(Frame, &[u8])], event: &mut dyn RecordWriter) {
    let Some((first, _)) = frames.first() else { return };
    event.object("http2", |object| {
        object.number("stream_id", first.stream as u64);
        for (key, sender) in ["request", "response"].into_iter().zip(Direction::BOTH) {
            if let Some((frame, detail)) =
                frames.iter().find(|(it, detail)| it.sender == sender && !detail.is_empty())
            {
                object.object(key, |side| add_detail(frame.kind, detail, side));
            }
        }
    });
}

fn add_detail(kind: u8, detail: &[u8], side: &mut dyn RecordWriter) {
    match kind {
        frame::SETTINGS => side.list("settings", frame::settings(detail), |list, (id, value)| {
            list.object("", |setting| {
                add_name(setting, "settings_id", SETTINGS, id);
                setting.number("settings_value", value);
            })
        }),
        frame::RESET | frame::GO_AWAY => add_name(side, "error_code", ERROR_CODES, big_endian(detail) as u64),
        _ => side.number("priority", big_endian(detail) as u64),
    }
}

/// EVE writes these names without their underscores.
fn add_name(object: &mut dyn RecordWriter, key: &'static str, names: &[(&str, u64)], number: u64) {
    match name_of(names, number) {
        Some(name) => object.text(key, name.replace('_', "")),
        None => object.text(key, number),
    }
}
