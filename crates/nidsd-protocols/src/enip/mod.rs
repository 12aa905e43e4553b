//! EtherNet/IP, and the CIP messages that it carries. A request and its response are a transaction.

pub mod buffers;
mod cip;
mod frames;
mod keywords;
mod message;
mod names;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod values;

use nidsd_types::{Direction, ProtocolNames};

use self::buffers::{COMMAND, INVALID_PDU, IS_RESPONSE, REQUEST, RESPONSE, STATUS, TOO_MANY_TRANSACTIONS};
use self::message::{
    HEADER_SIZE, Message, NOP, REGISTER_SESSION, SEND_RR_DATA, SEND_UNIT_DATA, UNREGISTER_SESSION,
};
use self::names::{COMMANDS, STATUSES};
use crate::buffer::name_of;
use crate::message_stream::Messages;
use crate::output::Sink;
use crate::parser::{Opening, Transactions, Verdict, by_direction};
use crate::parser_option::ParserOption;
use crate::spec::{ProtocolSpec, Recognizer};
use crate::unanswered::Unanswered;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "EtherNet/IP",
    recognised_by: "A header with a known command and status, on port 44818",
    notes: "The CIP keywords also match the messages inside a Multiple Service Packet or an Unconnected Send. The \
        cyclic I/O on port 2222 is not read.",
    names: ProtocolNames { name: "enip", in_snort: "cip" },
    buffers: buffers::ALL,
    keywords: keywords::ALL,
    events: &[TOO_MANY_TRANSACTIONS, INVALID_PDU],
    record: Some(&record::SPEC),
    options: &[MAX_TX],
    frames: Some(&frames::SPEC),
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Enip::new(transactions).over_tcp()).ports(&[PORT])),
    over_udp: Some(
        Recognizer::new(probe_datagram, |transactions| Enip::new(transactions).over_udp())
            .ports(&[PORT])
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("enip")
};

const PORT: u16 = 44818;
const MAX_TX: ParserOption = ParserOption::new(
    "max-tx",
    1024,
    "More unanswered requests than this raise `enip.too_many_transactions`.",
);

fn probe(opening: Opening<'_>) -> Verdict {
    if opening.server_port != PORT {
        return Verdict::No;
    }
    Message::parse(opening.bytes).map_or(Verdict::NeedMore, |message| Verdict::from_bool(is_known(&message)))
}

/// The port is one that clients of other protocols use too.
fn probe_datagram(opening: Opening<'_>) -> Verdict {
    let is_whole = |message: Message<'_>| usize::from(message.length) <= message.data.len();
    probe(opening).and_then(|| Verdict::from_bool(Message::parse(opening.bytes).is_some_and(is_whole)))
}

fn is_known(message: &Message<'_>) -> bool {
    name_of(COMMANDS, message.command).is_some() && name_of(STATUSES, message.status).is_some()
}

struct Enip {
    transactions: Transactions,
    /// Each one's command and session.
    requests: Unanswered<(u16, u32)>,
}

impl Enip {
    fn new(transactions: Transactions) -> Self {
        Self { transactions, requests: Unanswered::default() }
    }

    fn transaction_of(&mut self, message: &Message<'_>, direction: Direction, sink: &mut Sink<'_>) -> u64 {
        let is_in_session = matches!(message.command, SEND_RR_DATA | SEND_UNIT_DATA);
        let key = (message.command, if is_in_session { message.session } else { 0 });
        if direction == Direction::ToClient {
            let request = self.requests.answer(|request| *request == key);
            return request.map_or_else(|| self.transactions.open(sink), |(transaction, _)| transaction);
        }
        let transaction = self.transactions.open(sink);
        if !matches!(message.command, NOP | UNREGISTER_SESSION)
            && self.requests.add(transaction, key, sink.option(&MAX_TX))
        {
            sink.event(TOO_MANY_TRANSACTIONS);
        }
        transaction
    }
}

impl Messages<HEADER_SIZE> for Enip {
    fn measure(header: &[u8; HEADER_SIZE], is_searching: bool) -> Option<usize> {
        let message = Message::parse(header)?;
        // A run of zeros would pass for a NOP, and with a stray byte before it for a request for a list.
        let is_sure = message.session != 0 || message.command == REGISTER_SESSION;
        (!is_searching || (is_sure && message.command != NOP && is_known(&message) && message.options == 0))
            .then(|| HEADER_SIZE + usize::from(message.length))
    }

    fn read(&mut self, direction: Direction, bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let Some(message) = Message::parse(bytes) else { return };
        let transaction = self.transaction_of(&message, direction, sink);
        sink.number(COMMAND, message.command);
        sink.number(STATUS, message.status);
        sink.number(IS_RESPONSE, direction == Direction::ToClient);
        sink.put(by_direction(direction, REQUEST, RESPONSE), bytes);
        if !values::emit(&message, sink) && !is_cut {
            sink.event(INVALID_PDU);
        }
        sink.end_part(transaction, direction, true);
    }

    fn memory(&self) -> usize {
        self.requests.memory()
    }
}
