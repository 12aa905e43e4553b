//! The `http` object.

use nidsd_types::{Buffer, Fields};

use super::add_buffers;
use crate::json::Object;

const TEXTS: &[(&str, Buffer)] = &[
    ("hostname", Buffer::HttpHost),
    ("url", Buffer::HttpRawUri),
    ("http_user_agent", Buffer::HttpUserAgent),
    ("http_refer", Buffer::HttpReferer),
    ("http_method", Buffer::HttpMethod),
    ("protocol", Buffer::HttpProtocol),
    ("redirect", Buffer::HttpLocation),
];

pub fn add(object: &mut Object<'_>, fields: &Fields) {
    add_buffers(object, fields, TEXTS);
    if let Some(content_type) = fields.get(Buffer::HttpContentType) {
        let without_parameters = content_type.split(|&byte| byte == b';').next().unwrap_or_default();
        object.bytes("http_content_type", without_parameters);
    }
    let status = fields
        .get(Buffer::HttpStatusCode)
        .and_then(|digits| str::from_utf8(digits).ok()?.trim().parse().ok());
    let length =
        fields.get(Buffer::HttpBodyLength).and_then(|bytes| Some(u64::from_be_bytes(bytes.try_into().ok()?)));
    for (key, number) in [("status", status), ("length", length)] {
        // Indexers keep these as signed 64-bit numbers, and refuse a whole event for one that isn't.
        if let Some(number) = number.filter(|&number| i64::try_from(number).is_ok()) {
            object.number(key, number);
        }
    }
}
