//! The `http` event.

use base64::Engine;
use nidsd_types::{RecordKind, RecordOptions, RecordValues, RecordWriter};

use super::buffers::*;
use super::header_list;
use super::range::{ContentRange, decimal};
use crate::buffer::{self, BufferId, BufferSet};
use crate::common;
use crate::header_text::BASE64;
use crate::log_option::LogOption;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::is;

pub(crate) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "http", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An HTTP/1 or HTTP/2 request with its response, or an HTTP/2 frame with settings or an error",
    span: RecordSpan::Exchange,
    buffers: [
        BufferSet::of(&[HOST, PORT, RAW_URI, METHOD, USER_AGENT, REFERER, PROTOCOL, FORWARDED_FOR]),
        BufferSet::of(&[STATUS_CODE, CONTENT_TYPE, CONTENT_LENGTH, CONTENT_RANGE, BODY_LENGTH, LOCATION]),
    ],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::of(&[BODY_LENGTH]),
};

/// By direction: the word for it in `dump-all-headers`, the key of its headers, and their buffer.
pub(crate) const HEADER_LISTS: [(&str, &str, BufferId); 2] = [
    ("request", "request_headers", REQUEST_HEADER_LIST),
    ("response", "response_headers", RESPONSE_HEADER_LIST),
];
const ALL_HEADERS: [BufferSet; 2] =
    [BufferSet::of(&[REQUEST_HEADER_LIST]), BufferSet::of(&[RESPONSE_HEADER_LIST])];

pub(super) const OPTIONS: &[LogOption] = &[
    LogOption::flag(
        "extended",
        "Adds the method, version, status, length, referrer and redirect. On by default",
    )
    .in_suricata("no"),
    LogOption::names("custom", "The headers to list in `request_headers` and `response_headers`")
        .needs(ALL_HEADERS),
    LogOption::one_of(
        "dump-all-headers",
        &["none", "request", "response", "both"],
        "The messages whose headers are all listed",
    )
    .needs(ALL_HEADERS),
    LogOption::flag("credentials", "Lists cookies and authorizations among HTTP/2's headers")
        .in_suricata("yes"),
];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let options = event.options();
    add_basic(values, event);
    if options.flag("extended").unwrap_or(true) || event.event_type() != "http" {
        add_extended(values, event);
    }
    if !options.is_on("custom") && !options.is_on("dump-all-headers") {
        return;
    }
    for (side, key, buffer) in HEADER_LISTS {
        let headers = header_list::iter(values.get(buffer).unwrap_or_default());
        let chosen = headers.filter(|(name, _)| is_chosen(name, side, &options));
        event.list(key, chosen, |list, (name, value)| header_list::add(list, name, value));
    }
}

/// Whether the user asked for this header of a `request` or `response`.
pub(crate) fn is_chosen(name: &[u8], side: &str, options: &RecordOptions) -> bool {
    options.word("dump-all-headers").is_some_and(|word| word == side || word == "both")
        || options.words("custom").unwrap_or_default().iter().any(|word| is(name, word))
}

fn add_texts<const N: usize>(
    texts: [(&'static str, BufferId); N],
    values: &RecordValues,
    event: &mut dyn RecordWriter,
) {
    for ((key, _), value) in texts.into_iter().zip(values.get_all(texts.map(|(_, buffer)| buffer))) {
        value.inspect(|value| event.bytes(key, value));
    }
}

pub(crate) fn add_basic(values: &RecordValues, event: &mut dyn RecordWriter) {
    let texts =
        [("hostname", HOST), ("url", RAW_URI), ("http_user_agent", USER_AGENT), ("xff", FORWARDED_FOR)];
    add_texts(texts, values, event);
    values.number(PORT).inspect(|&port| event.number("http_port", port));
    let [content_type, range] = values.get_all([CONTENT_TYPE, CONTENT_RANGE]);
    if let Some(content_type) = content_type {
        let without_parameters = content_type.split(|&byte| byte == b';').next().unwrap_or_default();
        event.bytes("http_content_type", without_parameters);
    }
    if let Some(raw) = range {
        event.object("content_range", |range| {
            range.bytes("raw", raw);
            if let Some(ContentRange { start, end, size }) = ContentRange::parse(raw) {
                range.number("start", start);
                range.number("end", end);
                size.inspect(|&size| range.number("size", size));
            }
        });
    }
}

pub(crate) fn add_extended(values: &RecordValues, event: &mut dyn RecordWriter) {
    let texts =
        [("http_refer", REFERER), ("http_method", METHOD), ("protocol", PROTOCOL), ("redirect", LOCATION)];
    add_texts(texts, values, event);
    let status = values.get(STATUS_CODE);
    match status.map(|text| (text, decimal(text.trim_ascii()))) {
        Some((_, Some(code))) => event.number("status", code),
        Some((text, None)) => event.bytes("status_string", text),
        None => {}
    }
    // A body that is still arriving has no length yet.
    let length = values.number(BODY_LENGTH).or(status.is_none().then_some(0));
    if let Some(length) = length.filter(|&length| i64::try_from(length).is_ok()) {
        event.number("length", length);
    }
    if event.event_type() == "alert" {
        add_bodies(values, event);
    }
}

/// The bodies' first bytes, which are kept only if an option of alerts asks for them.
fn add_bodies(values: &RecordValues, event: &mut dyn RecordWriter) {
    let options = event.options_of("alert");
    for (buffer, key, printable_key) in [
        (REQUEST_BODY, "http_request_body", "http_request_body_printable"),
        (common::FILE_DATA, "http_response_body", "http_response_body_printable"),
    ] {
        let body = Vec::from_iter(values.all(buffer).flatten().copied());
        if !body.is_empty() && options.is_on("http-body") {
            event.bytes(key, BASE64.encode(&body).as_bytes());
        }
        if !body.is_empty() && options.is_on("http-body-printable") {
            event.bytes(printable_key, &crate::text::printable(&body));
        }
    }
}
