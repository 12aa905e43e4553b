//! Siemens's S7CommPlus, as far as Snort's options read it. Each message is a transaction of its own.

pub mod buffers;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{CONTENT, FUNCTION, NOTIFICATION, OPCODE};
use crate::cotp;
use crate::output::Sink;
use crate::parser::Transactions;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "S7CommPlus",
    recognised_by: "Its identifier at the start of COTP's data, on port 102",
    notes: "It has Snort's options, and no event. The older S7comm is not read.",
    buffers: buffers::ALL,
    is_parsed_on_demand: true,
    over_tcp: Some(
        Recognizer::new(
            |opening| cotp::probe(opening, |first| first == IDENTIFIER),
            |transactions| cotp::start(transactions, read),
        )
        .ports(&[cotp::PORT]),
    ),
    ..ProtocolSpec::new("s7commplus")
};

const IDENTIFIER: u8 = 0x72;
/// In place of a version.
const KEEP_ALIVE: u8 = 0xff;
const DIGEST_SIZE: u8 = 32;

fn read(message: &[u8], direction: Direction, transactions: &mut Transactions, sink: &mut Sink<'_>) {
    let (version, content) = match message {
        [IDENTIFIER, KEEP_ALIVE, ..] => return,
        [IDENTIFIER, version, _, _, content @ ..] => (*version, content),
        _ => return sink.unparsed(message.len()),
    };
    sink.put(CONTENT, content);
    let data = match (version, content) {
        (3, [DIGEST_SIZE, signed @ ..]) => signed.get(DIGEST_SIZE.into()..).unwrap_or_default(),
        _ => content,
    };
    data.first().inspect(|&&opcode| sink.number(OPCODE, opcode));
    if let &[opcode, _, _, high, low, ..] = data
        && opcode != NOTIFICATION
    {
        sink.number(FUNCTION, u16::from_be_bytes([high, low]));
    }
    transactions.emit(direction, sink);
}
