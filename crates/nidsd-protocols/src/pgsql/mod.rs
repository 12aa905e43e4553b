//! PostgreSQL. A transaction is a request, with the server's messages until it is ready for the next.

pub mod buffers;
mod exchanges;
mod message;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::{Direction, ProtocolNames};

use self::buffers::{INVALID_LENGTH, MALFORMED_REQUEST, MALFORMED_RESPONSE};
use self::exchanges::Exchanges;
use self::message::{ASK_FOR_GSS, ASK_FOR_TLS, CANCEL, Fault, HEADER_SIZE, STARTUP};
use crate::assembler::take;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, UNKNOWN_GAP, Verdict, by_direction};
use crate::records::Records;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    names: ProtocolNames { name: "pgsql", in_snort: "postgresql" },
    title: "PostgreSQL",
    recognised_by: "A startup message of version 3, or a request for encryption or to cancel. On port 5432, any \
        message with a known tag and a plausible length",
    notes: "`pgsql.query` has the text of prepared statements too, but not their parameters. A flow that the \
        server lets use TLS goes on as `tls`.",
    buffers: buffers::ALL,
    events: buffers::EVENTS,
    record: Some(&record::SPEC),
    log_options: record::OPTIONS,
    options: &[exchanges::MOST_OPEN, exchanges::MOST_RESPONSES],
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Box::new(Pgsql::new(transactions))).ports(&[PORT])),
    ..ProtocolSpec::new("pgsql")
};

const PORT: u16 = 5432;
const LONGEST_QUERY: usize = 1 << 20;
/// Of any other message that events show.
const LONGEST_SHOWN: usize = 16 << 10;
const TLS_HANDSHAKE: u8 = 22;

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let is_startup = direction == Direction::ToServer && bytes.iter().take(2).all(|&byte| byte == 0);
    if !is_startup && server_port != PORT {
        return Verdict::No;
    }
    // What is still to come is taken to be the best case.
    let mut header = [0, 0, 0, if is_startup { 8 } else { 0 }, if is_startup { 0 } else { 4 }];
    header.iter_mut().zip(bytes).for_each(|(assumed, &seen)| *assumed = seen);
    let is_plausible = if is_startup {
        message::length(direction, &header).is_ok()
    } else {
        message::is_usual(direction, &header)
    };
    match bytes.get(4..).unwrap_or_default() {
        _ if !is_plausible => Verdict::No,
        [] => Verdict::NeedMore,
        _ if server_port == PORT => Verdict::Yes,
        [0] | [0, 3] | [0, 3, 0] | [0, 3, 0, 0..=2] | [4] | [4, 210] | [4, 210, 22] => Verdict::NeedMore,
        [0, 3, 0, 0..=2, name, ..] => Verdict::from_bool(name.is_ascii_alphabetic() || *name == b'_'),
        code => {
            Verdict::from_bool([CANCEL, ASK_FOR_TLS, ASK_FOR_GSS].iter().any(|known| code.starts_with(known)))
        }
    }
}

/// How much of a message is read. Of the others, only the size matters.
fn limit(direction: Direction, tag: u8) -> Option<usize> {
    match (direction, tag) {
        (Direction::ToServer, b'Q' | b'P') => Some(LONGEST_QUERY),
        (Direction::ToServer, STARTUP | b'p' | b'f') => Some(LONGEST_SHOWN),
        (Direction::ToClient, b'A' | b'C' | b'E' | b'K' | b'N' | b'R' | b'S') => Some(LONGEST_SHOWN),
        _ => None,
    }
}

struct Pgsql {
    records: [Records; 2],
    /// By direction, where the next message starts is not known.
    is_lost: [bool; 2],
    /// No encryption can follow any more.
    is_past_startup: bool,
    uses_gss_encryption: bool,
    exchanges: Exchanges,
}

impl Pgsql {
    fn new(transactions: Transactions) -> Self {
        Self {
            records: Default::default(),
            is_lost: [false; 2],
            is_past_startup: false,
            uses_gss_encryption: false,
            exchanges: Exchanges::new(transactions),
        }
    }

    fn start_tls(&mut self, unread: usize, sink: &mut Sink<'_>) -> Handover {
        // What is held may yet take a transaction's number.
        Direction::BOTH.into_iter().for_each(|direction| self.close(direction, sink));
        Handover::to_unknown(unread, self.exchanges.transactions)
    }

    /// `bytes` may be only the message's start.
    fn read(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) {
        let Some(header) = bytes.first_chunk() else { return };
        let length = message::length(direction, header);
        self.is_lost[direction.index()] = length.is_err();
        match (length, direction) {
            (Ok(length), Direction::ToServer) => self.exchanges.read_request(bytes, length, sink),
            (Ok(length), Direction::ToClient) => self.exchanges.read_response(bytes, length, sink),
            (Err(fault), _) => {
                let malformed = by_direction(direction, MALFORMED_REQUEST, MALFORMED_RESPONSE);
                sink.event(if fault == Fault::Length { INVALID_LENGTH } else { malformed });
                sink.unparsed(bytes.len());
                self.exchanges.transactions.emit(direction, sink);
            }
        }
        self.is_past_startup |= direction == Direction::ToServer && !self.exchanges.awaits_encryption();
    }
}

impl Parser for Pgsql {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let way = direction.index();
        if self.is_past_startup && !sink.wants_anything() {
            // A reload may make rules want the rest.
            (self.records[way], self.is_lost[way]) = (Records::default(), true);
            return None;
        }
        while !self.uses_gss_encryption {
            let is_lost = self.is_lost[way];
            self.records[way].rest(&mut bytes);
            if self.exchanges.awaits_encryption() && !is_lost && self.records[way].is_between_records() {
                match (direction, *bytes.first()?) {
                    (Direction::ToClient, answer @ (b'S' | b'G' | b'N')) => {
                        self.exchanges.answer_encryption(take(&mut bytes, 1), sink);
                        self.uses_gss_encryption = answer == b'G';
                        if answer == b'S' {
                            return Some(self.start_tls(bytes.len(), sink));
                        }
                        continue;
                    }
                    // The server's consent was not seen.
                    (Direction::ToServer, TLS_HANDSHAKE) => {
                        return Some(self.start_tls(bytes.len(), sink));
                    }
                    _ => {}
                }
            }
            let measure = |header: &[u8; HEADER_SIZE]| {
                // A bad header is read as a message, to be reported.
                let length = message::length(direction, header).unwrap_or(HEADER_SIZE);
                (!is_lost || message::is_usual(direction, header)).then_some(length)
            };
            let length = self.records[way].length(&mut bytes, measure, sink)?;
            let limit = limit(direction, self.records[way].peek::<1>(&mut bytes)?[0]);
            // A row and a description start with a count.
            let message = self.records[way].take(&mut bytes, limit.unwrap_or(HEADER_SIZE + 3))?;
            sink.unparsed(limit.map_or(0, |_| length - message.len()));
            let mark = sink.mark();
            self.read(direction, &message, sink);
            sink.place_since(mark, direction, bytes.len());
        }
        None
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let is_within_message = self.records[direction.index()].spans(length);
        if let Some(start) = self.records[direction.index()].gap(length, sink) {
            self.read(direction, &start, sink);
        }
        if !is_within_message {
            self.is_lost[direction.index()] = true;
            self.exchanges.end_side(direction, sink);
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, UNKNOWN_GAP, sink);
    }

    fn memory(&self) -> usize {
        self.records.iter().map(Records::memory).sum::<usize>() + self.exchanges.memory()
    }
}
