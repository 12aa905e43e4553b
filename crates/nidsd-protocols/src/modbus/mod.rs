//! Modbus over TCP. A request and its response are a transaction.

pub mod buffers;
mod faults;
mod keywords;
mod message;
mod operation;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{DATA, FUNCTION, REQUEST, RESPONSE, UNIT};
use self::faults::Reply;
use self::message::{DIAGNOSTICS, HEADER_SIZE, LENGTHS, Message};
use crate::message_stream::Messages;
use crate::output::Sink;
use crate::parser::{Opening, Transactions, Verdict, by_direction};
use crate::parser_option::ParserOption;
use crate::spec::{ProtocolSpec, Recognizer};
use crate::unanswered::Unanswered;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "Modbus",
    recognised_by: "A valid header, on port 502",
    notes: "The `modbus` keyword counts addresses from 1, as in Suricata. The log gives them as sent, from 0.",
    buffers: buffers::ALL,
    keywords: keywords::ALL,
    events: buffers::EVENTS,
    record: Some(&record::SPEC),
    options: &[REQUEST_FLOOD],
    is_parsed_on_demand: true,
    over_tcp: Some(
        Recognizer::new(probe, |transactions| {
            Modbus { transactions, requests: Unanswered::default() }.over_tcp()
        })
        .ports(&[PORT]),
    ),
    ..ProtocolSpec::new("modbus")
};

const PORT: u16 = 502;
const REQUEST_FLOOD: ParserOption =
    ParserOption::new("request-flood", 500, "More unanswered requests than this raise `modbus.flooded`.");

fn probe(opening: Opening<'_>) -> Verdict {
    match opening.bytes.split_first_chunk() {
        _ if opening.server_port != PORT => Verdict::No,
        Some((header, [code, ..])) => {
            Verdict::from_bool(Modbus::measure(header, true).is_some() && *code != 0)
        }
        _ => Verdict::NeedMore,
    }
}

/// What a response has in common with its request.
#[derive(Clone, Copy)]
struct Key {
    ids: (u16, u8, u8),
    diagnostic: Option<u16>,
}

impl Key {
    fn of(message: &Message<'_>) -> Self {
        let diagnostic = message.subfunction().filter(|_| message.function() == DIAGNOSTICS);
        Self { ids: (message.transaction, message.unit, message.function()), diagnostic }
    }

    fn answers(self, request: Self) -> bool {
        self.ids == request.ids && (self.diagnostic.is_none() || self.diagnostic == request.diagnostic)
    }
}

struct Modbus {
    transactions: Transactions,
    requests: Unanswered<(Key, Reply)>,
}

impl Modbus {
    /// The message's transaction, and what it must hold.
    fn pair(&mut self, message: &Message<'_>, sink: &mut Sink<'_>) -> (u64, Reply) {
        let key = Key::of(message);
        if !message.is_request
            && let Some((transaction, (_, reply))) = self.requests.answer(|request| key.answers(request.0))
        {
            return (transaction, reply);
        }
        let transaction = self.transactions.open(sink);
        operation::emit(message, sink);
        if !message.is_request {
            sink.end_part(transaction, Direction::ToServer, true);
            sink.event(buffers::UNSOLICITED_RESPONSE);
        } else if self.requests.add(transaction, (key, faults::reply(message)), sink.option(&REQUEST_FLOOD)) {
            sink.event(buffers::FLOODED);
        }
        (transaction, Reply::Anything)
    }
}

impl Messages<HEADER_SIZE> for Modbus {
    fn measure(&[_, _, a, b, high, low, _]: &[u8; HEADER_SIZE], is_searching: bool) -> Option<usize> {
        let length = u16::from_be_bytes([high, low]);
        let is_valid = [a, b] == [0, 0] && LENGTHS.contains(&length);
        (is_valid || !is_searching).then(|| HEADER_SIZE + usize::from(length.saturating_sub(1)))
    }

    fn read(&mut self, direction: Direction, bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let Some(message) = Message::parse(bytes, direction == Direction::ToServer) else {
            return sink.unparsed(bytes.len());
        };
        let (transaction, expected) = self.pair(&message, sink);
        let faults = if is_cut { 0 } else { faults::of(&message, expected) };
        sink.number(UNIT, message.unit);
        if let Some((&code, data)) = bytes[HEADER_SIZE..].split_first() {
            sink.number(FUNCTION, code);
            sink.put(DATA, data);
        }
        sink.build(by_direction(direction, REQUEST, RESPONSE), |arena| {
            arena.push(faults);
            arena.extend_from_slice(if LENGTHS.contains(&message.length) {
                bytes
            } else {
                &bytes[..HEADER_SIZE]
            });
        });
        raise(faults, direction, sink);
        sink.end_part(transaction, direction, true);
    }

    fn memory(&self) -> usize {
        self.requests.memory()
    }
}

fn raise(faults: u8, direction: Direction, sink: &mut Sink<'_>) {
    let of_data: &[_] = match direction {
        Direction::ToServer => {
            &[(faults::VALUE, buffers::INVALID_VALUE), (faults::LENGTH, buffers::INVALID_LENGTH)]
        }
        Direction::ToClient => &[(faults::VALUE | faults::LENGTH, buffers::VALUE_MISMATCH)],
    };
    let others = [
        (faults::FUNCTION_CODE, buffers::INVALID_FUNCTION_CODE),
        (faults::EXCEPTION_CODE, buffers::INVALID_EXCEPTION_CODE),
        (faults::PROTOCOL_ID, buffers::INVALID_PROTOCOL_ID),
    ];
    others
        .iter()
        .chain(of_data)
        .filter(|(bits, _)| faults & bits != 0)
        .for_each(|(_, name)| sink.event(name));
}
