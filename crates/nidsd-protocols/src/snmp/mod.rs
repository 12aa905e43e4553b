//! SNMP 1, 2c and 3 over UDP. Each message is a transaction of its own.

pub mod buffers;
mod message;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::*;
use self::message::{Message, Pdu};
use crate::common;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "SNMP",
    recognised_by: "A whole message of version 1, 2c or 3. On ports 161 and 162, its version is enough",
    notes: "UDP only. As in Suricata, events show the community, and the variables' names but not their values.",
    buffers: ALL,
    events: &[MALFORMED_DATA, UNKNOWN_SECURITY_MODEL, VERSION_MISMATCH],
    record: Some(&record::SPEC),
    is_parsed_on_demand: true,
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Snmp { transactions, first_version: None }))
            .ports(&PORTS)
            .starting_with(|tag| tag == SEQUENCE),
    ),
    ..ProtocolSpec::new("snmp")
};

const PORTS: [u16; 2] = [161, 162];
const SEQUENCE: u8 = 0x30;

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let fits = |pdu: Pdu<'_>| pdu.is_answer() == (direction == Direction::ToClient);
    // An encrypted message could go either way, so only a port can tell.
    Verdict::from_bool(Message::parse(bytes).is_some_and(|message| {
        PORTS.contains(&server_port) || (message.is_sound() && message.pdu.is_some_and(fits))
    }))
}

struct Snmp {
    transactions: Transactions,
    first_version: Option<u8>,
}

impl Snmp {
    fn emit(&mut self, message: &Message<'_>, sink: &mut Sink<'_>) {
        sink.number(VERSION, message.version);
        message.community.inspect(|community| sink.put(COMMUNITY, community));
        message.user.inspect(|user| sink.put(USER, user));
        message.pdu.inspect(|pdu| sink.number(PDU_TYPE, pdu.kind));
        message.pdu.and_then(Pdu::trap).inspect(|trap| sink.number(TRAP_TYPE, trap.kind));
        if *self.first_version.get_or_insert(message.version) != message.version {
            sink.event(VERSION_MISMATCH);
        }
        if message.has_unknown_security_model {
            sink.event(UNKNOWN_SECURITY_MODEL);
        }
    }
}

impl Parser for Snmp {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            return None;
        }
        let message = Message::parse(bytes);
        match &message {
            Some(message) => {
                sink.put(MESSAGE, bytes);
                self.emit(message, sink);
            }
            None => sink.unparsed(bytes.len()),
        }
        if sink.is_interrupted {
            sink.cut_part();
        } else if sink.wants(common::EVENT) && !message.is_some_and(|message| message.is_sound()) {
            sink.event(MALFORMED_DATA);
        }
        self.transactions.emit(direction, sink);
        None
    }

    fn memory(&self) -> usize {
        0
    }
}
