//! Multicast DNS (RFC 6762). Each message is a transaction of its own.

pub mod buffers;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{
    ADDITIONAL_NAME, ANSWER_NAME, AUTHORITY_NAME, EVENTS, MESSAGE, QUERY_NAME, RESPONSE_NAME,
};
use crate::dns::message::{Header, emit_name, has_sound_questions, read_records};
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "mDNS",
    recognised_by: "On UDP's port 5353, a plausible header",
    notes: "Responses are sent to the group as queries are, so both go `to_server`. Rules for `dns` don't apply.",
    buffers: buffers::ALL,
    events: EVENTS,
    record: Some(&record::SPEC),
    frames: Some(&crate::frames::binary::DNS),
    is_parsed_on_demand: true,
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Mdns(transactions)))
            .ports(&[PORT])
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("mdns")
};

const PORT: u16 = 5353;

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let is_plausible = |header: Header| {
        header.fits(bytes.len()) && (direction == Direction::ToServer || header.direction() == direction)
    };
    Verdict::from_bool(
        server_port == PORT && Header::parse(bytes).is_some_and(is_plausible) && has_sound_questions(bytes),
    )
}

struct Mdns(Transactions);

impl Parser for Mdns {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if sink.wants_anything() {
            emit(bytes, sink);
            // Only whole names are emitted, so no value is cut.
            if sink.is_interrupted {
                sink.cut_part();
            }
            self.0.emit(direction, sink);
        }
        None
    }

    fn memory(&self) -> usize {
        0
    }
}

/// Raises an anomaly of DNS's as one of mDNS's.
fn raise(event: Option<&str>, sink: &mut Sink<'_>) {
    if let Some(own) = event.and_then(|event| EVENTS.iter().find(|own| own.ends_with(event))) {
        sink.event(own);
    }
}

fn emit(message: &[u8], sink: &mut Sink<'_>) {
    let Some(header) = Header::parse(message) else {
        sink.event("mdns.malformed_data");
        return sink.unparsed(message.len());
    };
    header.anomalies().for_each(|event| raise(Some(event), sink));
    sink.put(MESSAGE, message);
    let is_response = header.direction() == Direction::ToClient;
    let unreadable = read_records(message, &header, sink, |section, record, sink| {
        let own = [QUERY_NAME, ANSWER_NAME, AUTHORITY_NAME, ADDITIONAL_NAME][section];
        let shared = if is_response { RESPONSE_NAME } else { own };
        raise(emit_name(message, record.name, [own, shared], sink), sink);
        if let Some(target) = record.target().filter(|_| is_response) {
            raise(emit_name(message, target, [RESPONSE_NAME; 2], sink), sink);
        }
    });
    // In a datagram that the capture cut short, the sender is not at fault.
    raise(unreadable.filter(|_| !sink.is_interrupted), sink);
}
