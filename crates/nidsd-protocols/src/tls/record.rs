//! The `tls` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::*;
use crate::buffer::{self, BufferId, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "tls", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A TLS handshake",
    span: RecordSpan::Flow,
    buffers: [
        BufferSet::of(&[SNI, JA3_HASH, JA4_HASH]),
        BufferSet::of(&[
            VERSION,
            CERT_SUBJECT,
            CERT_ISSUER,
            CERT_SERIAL,
            CERT_FINGERPRINT,
            CERT_NOT_BEFORE,
            CERT_NOT_AFTER,
            JA3S_HASH,
        ]),
    ],
    only_for_log: BufferSet::of(&[JA4_HASH]),
    additions: BufferSet::NONE,
};

const TEXTS: &[(&str, BufferId)] = &[
    ("subject", CERT_SUBJECT),
    ("issuerdn", CERT_ISSUER),
    ("serial", CERT_SERIAL),
    ("fingerprint", CERT_FINGERPRINT),
    ("sni", SNI),
    ("ja4", JA4_HASH),
];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    for &(key, buffer) in TEXTS {
        values.get(buffer).inspect(|value| event.bytes(key, value));
    }
    let version = match values.number(VERSION) {
        Some(0x0002 | 0x0200) => "SSLv2",
        Some(0x0300) => "SSLv3",
        Some(0x0301) => "TLSv1",
        Some(0x0302) => "TLS 1.1",
        Some(0x0303) => "TLS 1.2",
        Some(0x0304 | 0x7f00..=0x7fff | 0xfb00..=0xfbff) => "TLS 1.3",
        _ => "UNDETERMINED",
    };
    event.bytes("version", version.as_bytes());
    for (key, buffer) in [("notbefore", CERT_NOT_BEFORE), ("notafter", CERT_NOT_AFTER)] {
        if let Some(seconds) = values.number(buffer) {
            let time = jiff::Timestamp::from_second(seconds as i64).unwrap_or(jiff::Timestamp::MAX);
            event.text(key, time.strftime("%Y-%m-%dT%H:%M:%S"));
        }
    }
    for (key, buffer) in [("ja3", JA3_HASH), ("ja3s", JA3S_HASH)] {
        values.get(buffer).inspect(|hash| event.object(key, |fingerprint| fingerprint.bytes("hash", hash)));
    }
}
