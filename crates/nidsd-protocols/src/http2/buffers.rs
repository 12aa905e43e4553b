//! The buffers and anomalies that are HTTP/2's own, besides those of HTTP/1.

use crate::buffer::buffers;
use crate::http;

buffers! {
    from http::buffers::END;
    FRAME_TYPE = number(BOTH, &["http2.frametype"], "a frame's type").named(FRAME_TYPES);
    ERROR_CODE = number(BOTH, &["http2.errorcode"], "the error in a GOAWAY or RST_STREAM frame")
        .named(ERROR_CODES);
    PRIORITY = number(BOTH, &["http2.priority"], "a stream's weight");
    WINDOW = number(BOTH, &["http2.window"], "the increment in a WINDOW_UPDATE frame");
}

pub(super) const EVENTS: &[&str] = &["http2.authority_host_mismatch", "http2.invalid_frame_data"];

#[rustfmt::skip]
const FRAME_TYPES: &[(&str, u64)] = &[
    ("DATA", 0), ("HEADERS", 1), ("PRIORITY", 2), ("RSTSTREAM", 3), ("SETTINGS", 4), ("PUSHPROMISE", 5),
    ("PING", 6), ("GOAWAY", 7), ("WINDOWUPDATE", 8), ("CONTINUATION", 9),
];

#[rustfmt::skip]
const ERROR_CODES: &[(&str, u64)] = &[
    ("NO_ERROR", 0), ("PROTOCOL_ERROR", 1), ("INTERNAL_ERROR", 2), ("FLOW_CONTROL_ERROR", 3),
    ("SETTINGS_TIMEOUT", 4), ("STREAM_CLOSED", 5), ("FRAME_SIZE_ERROR", 6), ("REFUSED_STREAM", 7),
    ("CANCEL", 8), ("COMPRESSION_ERROR", 9), ("CONNECT_ERROR", 10), ("ENHANCE_YOUR_CALM", 11),
    ("INADEQUATE_SECURITY", 12), ("HTTP_1_1_REQUIRED", 13),
];
