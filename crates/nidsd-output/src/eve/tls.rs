//! The `tls` object.

use nidsd_types::{Buffer, Fields};

use super::add_buffers;
use crate::json::Object;

const TEXTS: &[(&str, Buffer)] = &[
    ("subject", Buffer::TlsCertSubject),
    ("issuerdn", Buffer::TlsCertIssuer),
    ("serial", Buffer::TlsCertSerial),
    ("fingerprint", Buffer::TlsCertFingerprint),
    ("sni", Buffer::TlsSni),
    ("ja4", Buffer::Ja4Hash),
];

pub fn add(object: &mut Object<'_>, fields: &Fields) {
    add_buffers(object, fields, TEXTS);
    let number = |buffer| Some(u64::from_be_bytes(fields.get(buffer)?.try_into().ok()?));
    let version = match number(Buffer::TlsVersion) {
        Some(0x0002 | 0x0200) => "SSLv2",
        Some(0x0300) => "SSLv3",
        Some(0x0301) => "TLSv1",
        Some(0x0302) => "TLS 1.1",
        Some(0x0303) => "TLS 1.2",
        Some(0x0304 | 0x7f00..=0x7fff | 0xfb00..=0xfbff) => "TLS 1.3",
        _ => "UNDETERMINED",
    };
    object.text("version", version);
    for (key, buffer) in [("notbefore", Buffer::TlsCertNotBefore), ("notafter", Buffer::TlsCertNotAfter)] {
        if let Some(seconds) = number(buffer) {
            let time = jiff::Timestamp::from_second(seconds as i64).unwrap_or(jiff::Timestamp::MAX);
            object.string(key, &time.strftime("%Y-%m-%dT%H:%M:%S").to_string());
        }
    }
    for (key, buffer) in [("ja3", Buffer::Ja3Hash), ("ja3s", Buffer::Ja3sHash)] {
        if let Some(hash) = fields.get(buffer) {
            Object::write(object.key(key), |fingerprint| fingerprint.bytes("hash", hash));
        }
    }
}
