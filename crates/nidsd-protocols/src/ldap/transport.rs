//! Finds the messages in a stream or a datagram, and follows StartTLS.

use nidsd_types::Direction;

use super::buffers::{INVALID_DATA, MESSAGE_TOO_LARGE};
use super::exchange::Exchanges;
use super::message::{self, Message, START_SIZE};
use crate::ber;
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions, UNKNOWN_GAP};
use crate::records::Records;

/// This much of a message is held and read.
const MESSAGE_LIMIT: usize = 1 << 20;
/// Enough to see StartTLS and its answer, when nothing else is wanted.
const TLS_LIMIT: usize = 256;
/// What a search for a message sees: the length of the shortest result.
const SEARCH_SIZE: usize = 14;
const INTEGER: u8 = 2;
const APPLICATION: u8 = 0x40;
const SUCCESS: u32 = 0;

#[derive(Default)]
struct Side {
    records: Records,
    /// It is not known where the next message starts.
    is_lost: bool,
}

pub(super) struct Ldap {
    sides: [Side; 2],
    exchanges: Exchanges,
    has_datagrams: bool,
    /// SASL signs or seals the messages (RFC 4422, section 3.7). Those that are only signed are searched for.
    is_wrapped: bool,
    /// The id of the request for TLS.
    tls_request: Option<i32>,
}

/// As [`message::size`], for a search through what may be ciphertext.
fn size_if_sure(start: &[u8; SEARCH_SIZE]) -> Option<usize> {
    let size = message::size(start).filter(|&size| size <= MESSAGE_LIMIT)?;
    let mut rest = &start[..];
    ber::enter(&mut rest, |_| true);
    let [INTEGER, length @ 1..=4, ..0x80, ..] = *rest else { return None };
    let tag = *rest.get(2 + usize::from(length))?;
    message::is_request((tag & 0x1f).into()).filter(|_| tag & 0xc0 == APPLICATION).map(|_| size)
}

impl Ldap {
    pub fn start(transactions: Transactions, has_datagrams: bool) -> Box<dyn Parser> {
        let (sides, exchanges) = (Default::default(), Exchanges::new(transactions));
        Box::new(Self { sides, exchanges, has_datagrams, is_wrapped: false, tls_request: None })
    }

    /// Reads the next message, if `bytes` has its end. Says whether TLS follows it.
    fn read_next(&mut self, direction: Direction, bytes: &mut &[u8], sink: &mut Sink<'_>) -> Option<bool> {
        let side = &mut self.sides[direction.index()];
        match side.is_lost {
            true if !sink.wants_anything() => {
                side.records = Records::default();
                return None;
            }
            true => side.records.length(bytes, size_if_sure, sink)?,
            false => {
                let measure = |start: &[u8; START_SIZE]| message::size(start).or(Some(START_SIZE));
                side.records.length(bytes, measure, sink)?
            }
        };
        side.is_lost = false;
        let record =
            side.records.take(bytes, if sink.wants_anything() { MESSAGE_LIMIT } else { TLS_LIMIT })?;
        Some(self.read(direction, &record, false, sink))
    }

    /// Takes a message or its start. If `is_cut`, the sender is not at fault for a missing end.
    fn read(&mut self, direction: Direction, bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) -> bool {
        let size = message::size(bytes);
        let message = size.and_then(|_| Message::parse(bytes));
        let Some((size, message)) =
            size.zip(message.filter(|it| it.is_request == (direction == Direction::ToServer)))
        else {
            self.sides[direction.index()].is_lost |= size.is_none();
            // SASL's own length is far below 16 MiB.
            self.is_wrapped |= !self.has_datagrams && bytes.first() == Some(&0);
            self.exchanges.has_missed_requests |= direction == Direction::ToServer;
            if sink.wants_anything() {
                sink.unparsed(bytes.len());
            }
            if !self.is_wrapped && !is_cut {
                self.exchanges.raise(INVALID_DATA, direction, sink);
            }
            return false;
        };
        if sink.wants_anything() {
            let is_too_large = size > MESSAGE_LIMIT;
            let is_invalid = !is_cut && !is_too_large && (bytes.len() < size || !message.is_sound());
            if is_too_large && bytes.len() == MESSAGE_LIMIT {
                sink.unparsed(size - MESSAGE_LIMIT);
            }
            if is_invalid && self.is_wrapped {
                sink.unparsed(bytes.len());
                return false;
            }
            let event = is_too_large.then_some(MESSAGE_TOO_LARGE).or(is_invalid.then_some(INVALID_DATA));
            self.exchanges.read(message, bytes, event, bytes.len() < size, sink);
        } else {
            self.exchanges.has_missed_requests = true;
        }
        if message.asks_for_tls() && !self.has_datagrams {
            self.tls_request = Some(message.id);
        }
        self.tls_request.take_if(|&mut id| id == message.id && message.is_final()).is_some()
            && message.outcome().is_some_and(|outcome| outcome.code == SUCCESS)
    }

    /// Reads what there is of the message that a gap cuts short.
    fn read_start(&mut self, direction: Direction, lost: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        side.is_lost |= !side.records.spans(lost);
        if let Some(start) = side.records.gap(lost, sink) {
            self.read(direction, &start, sink.is_interrupted, sink);
        }
    }
}

impl Parser for Ldap {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if self.has_datagrams && !sink.wants_anything() {
            return None;
        }
        while let Some(starts_tls) = self.read_next(direction, &mut bytes, sink) {
            if starts_tls {
                // What is held may take transactions, whose numbers the next protocol must not use again.
                Direction::BOTH.into_iter().for_each(|direction| self.close(direction, sink));
                return Some(Handover::to_unknown(bytes.len(), self.exchanges.transactions));
            }
        }
        if self.has_datagrams {
            self.read_start(direction, UNKNOWN_GAP, sink);
            self.sides[direction.index()] = Side::default();
        }
        None
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        self.exchanges.has_missed_requests |= direction == Direction::ToServer;
        self.read_start(direction, length, sink);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.read_start(direction, UNKNOWN_GAP, sink);
        if direction == Direction::ToClient {
            self.exchanges.close(sink);
        }
    }

    fn memory(&self) -> usize {
        self.exchanges.memory() + self.sides.iter().map(|side| side.records.memory()).sum::<usize>()
    }
}
