//! MMS (ISO 9506), as far as Snort's options read it. Each message is a transaction of its own.

pub mod buffers;
mod layers;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{DATA, SERVICE};
use self::layers::{ACCEPT, CONNECT, TRANSFER};
use crate::cotp;
use crate::output::Sink;
use crate::parser::Transactions;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "MMS",
    recognised_by: "OSI's session layer at the start of COTP's data, on port 102",
    notes: "IEC 61850's client and server speak it. It has Snort's options, and no event.",
    buffers: buffers::ALL,
    is_parsed_on_demand: true,
    over_tcp: Some(
        Recognizer::new(
            |opening| cotp::probe(opening, |first| matches!(first, TRANSFER | CONNECT | ACCEPT)),
            |transactions| cotp::start(transactions, read),
        )
        .ports(&[cotp::PORT]),
    ),
    ..ProtocolSpec::new("mms")
};

fn read(bytes: &[u8], direction: Direction, transactions: &mut Transactions, sink: &mut Sink<'_>) {
    let outcome = layers::find_messages(bytes, |message| {
        sink.put(DATA, message);
        layers::service(message).inspect(|&service| sink.number(SERVICE, service));
        transactions.emit(direction, sink);
    });
    if outcome.is_none() {
        sink.unparsed(bytes.len());
    }
}
