//! The `rfb` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::*;
use crate::buffer::{self, BufferSet};
use crate::log_option::LogOption;
use crate::reader::big_endian;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::write_hex;

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "rfb", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "The handshake of a VNC connection",
    span: RecordSpan::Flow,
    buffers: [
        BufferSet::of(&[CLIENT_VERSION, SECURITY_TYPE, RESPONSE, SHARED]),
        BufferSet::of(&[SERVER_VERSION, CHALLENGE, SECURITY_RESULT, REASON, SIZE, PIXEL_FORMAT, NAME]),
    ],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

pub(super) const OPTIONS: &[LogOption] =
    &[LogOption::flag("credentials", "Adds the client's response, from which its password can be cracked")
        .in_suricata("yes")];

const RESULTS: [&str; 4] = ["OK", "FAIL", "TOOMANY", "UNKNOWN"];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    for (key, buffer) in
        [("server_protocol_version", SERVER_VERSION), ("client_protocol_version", CLIENT_VERSION)]
    {
        if let Some((major, [_, minor @ ..])) = values.get(buffer).and_then(|text| text.split_at_checked(3)) {
            event.object(key, |version| {
                version.bytes("major", major);
                version.bytes("minor", minor);
            });
        }
    }
    event.object("authentication", |object| write_authentication(values, object));
    let [reason, shared, size, format, name] = values.get_all([REASON, SHARED, SIZE, PIXEL_FORMAT, NAME]);
    reason.inspect(|reason| event.bytes("server_security_failure_reason", reason));
    shared.inspect(|&shared| event.flag("screen_shared", shared != [0]));
    if let (Some(size), Some(format)) = (size, format.and_then(<[u8]>::first_chunk)) {
        event.object("framebuffer", |screen| {
            write_numbers(&["width", "height"], size.chunks(2), screen);
            name.inspect(|name| screen.bytes("name", name));
            screen.object("pixel_format", |object| write_pixel_format(format, object));
        });
    }
}

fn write_authentication(values: &RecordValues, object: &mut dyn RecordWriter) {
    values.number(SECURITY_TYPE).inspect(|&kind| object.number("security_type", kind));
    if let Some(challenge) = values.get(CHALLENGE) {
        let response = values.get(RESPONSE).filter(|_| object.options().is_on("credentials"));
        object.object("vnc", |vnc| {
            for (key, bytes) in
                ["challenge", "response"].into_iter().zip([challenge].into_iter().chain(response))
            {
                let mut text = Vec::new();
                write_hex(bytes, &mut text);
                vnc.bytes(key, &text);
            }
        });
    }
    if let Some(result) = values.number(SECURITY_RESULT).and_then(|result| RESULTS.get(result as usize)) {
        object.text("security_result", result);
    }
}

fn write_pixel_format(format: &[u8; 16], object: &mut dyn RecordWriter) {
    write_numbers(&["bits_per_pixel", "depth"], format.chunks(1), object);
    object.flag("big_endian", format[2] != 0);
    object.flag("true_color", format[3] != 0);
    write_numbers(&["red_max", "green_max", "blue_max"], format[4..].chunks(2), object);
    write_numbers(&["red_shift", "green_shift", "blue_shift"], format[10..].chunks(1), object);
}

fn write_numbers<'a>(
    keys: &[&'static str],
    fields: impl Iterator<Item = &'a [u8]>,
    object: &mut dyn RecordWriter,
) {
    keys.iter().zip(fields).for_each(|(key, field)| object.number(key, big_endian(field) as u64));
}
