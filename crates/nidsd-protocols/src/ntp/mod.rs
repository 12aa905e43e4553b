//! NTP 3 and 4 (RFC 5905). Each message is a transaction of its own.

pub mod buffers;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{MALFORMED_DATA, MODE, REFERENCE_ID, STRATUM, VERSION};
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "NTP",
    recognised_by: "On port 123, a message of version 3 or 4 that has 48 bytes or more",
    notes: "A shorter control or private message, later in such a flow, has only a version and a mode.",
    buffers: buffers::ALL,
    events: &[MALFORMED_DATA],
    record: Some(&record::SPEC),
    is_parsed_on_demand: true,
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Ntp(transactions)))
            .ports(&[PORT])
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("ntp")
};

const PORT: u16 = 123;
const HEADER_SIZE: usize = 48;
/// From this mode on, messages have layouts of their own (RFC 9327).
const CONTROL: u8 = 6;

fn version_and_mode(first: u8) -> (u8, u8) {
    (first >> 3 & 7, first & 7)
}

fn probe(Opening { bytes, server_port, .. }: Opening<'_>) -> Verdict {
    Verdict::from_bool(
        server_port == PORT && bytes.len() >= HEADER_SIZE && matches!(version_and_mode(bytes[0]).0, 3 | 4),
    )
}

struct Ntp(Transactions);

impl Parser for Ntp {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let (version, mode) = version_and_mode(*bytes.first().filter(|_| sink.wants_anything())?);
        let header = bytes.first_chunk::<HEADER_SIZE>();
        if header.is_some() || mode >= CONTROL {
            sink.number(VERSION, version);
            sink.number(MODE, mode);
        } else {
            sink.unparsed(bytes.len());
            if !sink.is_interrupted {
                sink.event(MALFORMED_DATA);
            }
        }
        match header {
            Some(header) => {
                sink.number(STRATUM, header[1]);
                sink.put(REFERENCE_ID, &header[12..16]);
            }
            None if sink.is_interrupted => sink.cut_part(),
            None => {}
        }
        self.0.emit(direction, sink);
        None
    }

    fn memory(&self) -> usize {
        0
    }
}
