//! DNS over HTTP/2 (RFC 8484). HTTP/2's parser finds the messages, and each exchange is a transaction beside its
//! stream's.

pub mod buffers;
mod exchange;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

pub(crate) use self::exchange::{Envelope, Exchange};
use crate::buffer::BufferSet;
use crate::output::ProtocolId;
use crate::parser::Verdict;
use crate::registry::{Buffer, ProtocolSet};
use crate::spec::{ProtocolSpec, Recognizer, RecordSpan, RecordSpec};
use crate::{dns, http, http2};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "DNS over HTTP/2",
    recognised_by: "An HTTP/2 flow in the clear, from its first DNS message on: a `dns` parameter, or a body of the \
        type `application/dns-message`",
    notes: "Rules for `dns`, `http` and `http2` apply to it. A rule for `doh2` may read `http.method`, `http.uri`, \
        `http.uri.raw`, `http.host` and `http.user_agent` together with the buffers of DNS. The `dns` log has one \
        event for each exchange, with the response if there was one.",
    covered_by: &["dns", "http", "http2"],
    buffers: buffers::ALL,
    extends: Some(&dns::SPEC),
    shares: dns::buffers::SET,
    events: dns::buffers::EVENTS,
    record: Some(&RECORD),
    over_tcp: Some(Recognizer::new(|_| Verdict::No, http2::start)),
    ..ProtocolSpec::new("doh2")
};

const ID: ProtocolId = ProtocolId::named("doh2").expect("it is registered");
const HTTP2: ProtocolId = ProtocolId::named("http2").expect("it is registered");

const RECORD: RecordSpec = {
    use buffers::{HOST, METHOD, RAW_URI, USER_AGENT};
    use dns::buffers::MESSAGE;
    RecordSpec {
        kind: RecordKind { write, ..dns::record::SPEC.kind },
        span: RecordSpan::InterleavedExchange,
        buffers: [BufferSet::of(&[MESSAGE, HOST, METHOD, RAW_URI, USER_AGENT]), BufferSet::of(&[MESSAGE])],
        ..dns::record::SPEC
    }
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    dns::record::write(values, event);
    event.beside("http", |http| {
        http.bytes("version", b"2");
        for (key, buffer) in [
            ("hostname", buffers::HOST),
            ("url", buffers::RAW_URI),
            ("http_user_agent", buffers::USER_AGENT),
            ("http_method", buffers::METHOD),
        ] {
            values.get(buffer).inspect(|value| http.bytes(key, value));
        }
    });
}

/// The protocols whose buffers and frames a rule for `apps` can read. Those of a `doh2` flow are HTTP/2's too.
pub fn readable(apps: ProtocolSet) -> ProtocolSet {
    match is_alone_in(apps) {
        true => ProtocolSet::from_iter([ID, HTTP2]),
        false => apps.iter().filter(|&app| app != ID).collect(),
    }
}

pub fn is_alone_in(apps: ProtocolSet) -> bool {
    apps.iter().eq([ID])
}

/// What a rule that also reads DNS's buffers reads in place of this one.
pub fn beside_dns(buffer: Buffer) -> Buffer {
    let copies = [
        (http::buffers::METHOD, buffers::METHOD),
        (http::buffers::RAW_URI, buffers::RAW_URI),
        (http::buffers::URI, buffers::URI),
        (http::buffers::HOST, buffers::HOST),
        (http::buffers::USER_AGENT, buffers::USER_AGENT),
    ];
    copies
        .into_iter()
        .find(|&(own, _)| HTTP2.buffer(own) == buffer)
        .map_or(buffer, |(_, copy)| ID.buffer(copy))
}
