//! DNP3 (IEEE 1815) over TCP and UDP. Each fragment is a transaction of its own, as in Suricata.

pub mod buffers;
mod envelope;
mod fragment;
mod keywords;
mod layout;
mod link;
mod point;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod transport;

use nidsd_types::Direction;

use self::link::{FROM_MASTER, START};
use self::transport::Dnp3;
use crate::message_stream::Messages;
use crate::parser::{Opening, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "DNP3",
    recognised_by: "A link header with its CRC. On TCP port 20000, the CRC may be wrong",
    notes: "A frame with a wrong CRC raises its anomaly and is passed over, as a device would do. The password in \
        a file's authentication object is not logged.",
    buffers: buffers::ALL,
    keywords: keywords::ALL,
    events: buffers::EVENTS,
    record: Some(&record::SPEC),
    options: transport::OPTIONS,
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Dnp3::new(transactions).over_tcp()).ports(&[PORT])),
    over_udp: Some(
        Recognizer::new(probe_datagram, |transactions| Dnp3::new(transactions).over_udp())
            .starting_with(|first| first == START[0]),
    ),
    ..ProtocolSpec::new("dnp3")
};

const PORT: u16 = 20000;

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    match bytes.first_chunk() {
        _ if bytes.iter().zip(&START).any(|(byte, expected)| byte != expected) => Verdict::No,
        None => Verdict::NeedMore,
        Some(_) if server_port == PORT => Verdict::Yes,
        Some(header) => Verdict::from_bool(
            link::measure(header).is_some()
                && (header[3] & FROM_MASTER != 0) == (direction == Direction::ToServer),
        ),
    }
}

/// Any datagram may happen to have the port and to start so.
fn probe_datagram(opening: Opening<'_>) -> Verdict {
    probe(opening)
        .and_then(|| Verdict::from_bool(opening.bytes.first_chunk().and_then(link::measure).is_some()))
}
