//! HTTP/1, and the buffers that HTTP/2 shares with it.

mod anomalies;
mod body;
pub mod buffers;
mod compressed;
mod connection;
mod decompress;
mod head;
pub mod header_list;
mod headers;
mod multipart;
mod parameters;
mod plain;
pub(crate) mod range;
pub(crate) mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod side;
mod start_line;
mod uri;

use crate::common;
use crate::metered::Metered;
use crate::spec::{ProtocolSpec, Recognizer};
pub(crate) use body::{Body, Content};
use connection::Http;
pub(crate) use decompress::INFLATER_BYTES;
pub(crate) use head::Request;
pub(crate) use headers::{Headers, Known, emit_snort3_header};
pub(crate) use uri::host_of;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "HTTP/1",
    recognised_by: "A known method, any method with a path and a version, or `HTTP/1.` from the server",
    notes: "A request whose first line is not recognised is still parsed if the server answers in HTTP.",
    aliases: &["http1"],
    buffers: buffers::ALL,
    shares: common::FILES,
    events: buffers::EVENTS,
    record: Some(&record::SPEC),
    frames: Some(&crate::frames::HTTP),
    log_options: record::OPTIONS,
    over_tcp: Some(
        Recognizer::new(start_line::probe, |transactions| Box::new(Metered::new(Http::new, transactions)))
            .ports(&[start_line::PORT]),
    ),
    ..ProtocolSpec::new("http")
};
