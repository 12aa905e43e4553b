//! BitTorrent's distributed hash table (BEP 5). Each message is a transaction of its own, as in Suricata.

mod bencode;
pub mod buffers;
mod message;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{MALFORMED_PACKET, MESSAGE};
use self::message::Message;
use crate::common;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "BitTorrent DHT",
    recognised_by: "A bencoded query, response or error",
    notes: "Peers send uTP over the same ports. Those datagrams are passed over, and are no anomaly.",
    buffers: buffers::ALL,
    events: &[MALFORMED_PACKET],
    record: Some(&record::SPEC),
    is_parsed_on_demand: true,
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Dht(transactions)))
            .starting_with(|first| first == b'd'),
    ),
    ..ProtocolSpec::new("bittorrent-dht")
};

/// The usual start is enough, so that a flow's first message can be found malformed too.
fn probe(Opening { bytes, .. }: Opening<'_>) -> Verdict {
    let has_usual_start = bytes.starts_with(b"d1:ad2:id20:") || bytes.starts_with(b"d1:rd2:id20:");
    Verdict::from_bool(has_usual_start || starts_dictionary(bytes) && Message::parse(bytes).is_some())
}

fn starts_dictionary(bytes: &[u8]) -> bool {
    matches!(bytes, [b'd', b'1'..=b'9', b':', ..])
}

struct Dht(Transactions);

impl Parser for Dht {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            return None;
        }
        if !starts_dictionary(bytes) {
            sink.unparsed(bytes.len());
            return None;
        }
        sink.put(MESSAGE, bytes);
        if sink.is_interrupted {
            // The capture cut it short, so the sender is not at fault.
            sink.cut_part();
        } else if sink.wants(common::EVENT) && !Message::parse(bytes).is_some_and(|it| it.is_well_formed()) {
            sink.event(MALFORMED_PACKET);
        }
        self.0.emit(direction, sink);
        None
    }

    fn memory(&self) -> usize {
        0
    }
}
