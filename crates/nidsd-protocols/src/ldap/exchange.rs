//! Requests and their responses, on either transport.

use std::collections::VecDeque;

use nidsd_types::Counter;
use nidsd_types::Direction::{self, ToClient, ToServer};

use super::buffers::*;
use super::message::Message;
use super::message::operation::{ABANDON, UNBIND};
use super::selection::{Codes, MOST_PLACES};
use super::{MAX_RESPONSES, MAX_TRANSACTIONS};
use crate::output::Sink;
use crate::parser::Transactions;

/// The id of a notice that the server sends of its own accord.
const UNSOLICITED: i32 = 0;

/// A request whose last response has not come.
#[derive(Default)]
struct Open {
    id: i32,
    transaction: u64,
    /// How many responses it has had, and how many of those were in earlier transactions.
    responses: u64,
    earlier_responses: u64,
    operations: Codes,
    results: Codes,
    is_abandoned: bool,
}

impl Open {
    fn finish(self, sink: &mut Sink<'_>) {
        sink.number(RESPONSE_COUNT, self.responses);
        self.operations.finish(RESPONSE_OPERATION, sink);
        self.results.finish(RESULT_CODE, sink);
        sink.end_part(self.transaction, ToClient, true);
    }

    /// Ends it without its last response.
    fn give_up(self, sink: &mut Sink<'_>) {
        if self.responses > self.earlier_responses {
            self.finish(sink);
        }
    }
}

pub(super) struct Exchanges {
    pub transactions: Transactions,
    /// Oldest first.
    open: VecDeque<Open>,
    is_flooded: bool,
    /// A response with no request is then no anomaly.
    pub has_missed_requests: bool,
}

impl Exchanges {
    pub fn new(transactions: Transactions) -> Self {
        Self { transactions, open: VecDeque::new(), is_flooded: false, has_missed_requests: false }
    }

    /// Raises an anomaly that belongs to no request.
    pub fn raise(&mut self, event: &'static str, direction: Direction, sink: &mut Sink<'_>) {
        if sink.wants_anything() {
            sink.event(event);
            self.transactions.emit(direction, sink);
        }
    }

    /// `bytes` are those of `message`, which has the anomaly `event`. If `is_cut`, it went on unseen.
    pub fn read(
        &mut self,
        message: Message<'_>,
        bytes: &[u8],
        event: Option<&'static str>,
        is_cut: bool,
        sink: &mut Sink<'_>,
    ) {
        let place = self.open.iter().position(|open| !message.is_request && open.id == message.id);
        let is_flood = place.is_none() && self.make_room(sink);
        event
            .into_iter()
            .chain(is_flood.then_some(TOO_MANY_TRANSACTIONS))
            .for_each(|event| sink.event(event));
        if is_cut {
            sink.cut_part();
        }
        let open = place.and_then(|place| self.open.remove(place)).unwrap_or_else(|| {
            if !message.is_request && message.id != UNSOLICITED && !self.has_missed_requests {
                sink.event(REQUEST_NOT_FOUND);
            }
            Open { id: message.id, transaction: self.transactions.open(sink), ..Open::default() }
        });
        let open = match message.is_request {
            true => self.request(open, message, bytes, sink),
            false => self.response(open, message, bytes, sink),
        };
        open.into_iter().for_each(|open| self.open.insert(place.unwrap_or(self.open.len()), open));
        self.is_flooded &= !self.open.is_empty();
    }

    /// Says whether a flood of unanswered requests starts here.
    fn make_room(&mut self, sink: &mut Sink<'_>) -> bool {
        if self.open.len() < sink.option(&MAX_TRANSACTIONS).max(1) {
            return false;
        }
        let abandoned = self.open.iter().position(|open| open.is_abandoned);
        self.open.remove(abandoned.unwrap_or(0)).into_iter().for_each(|open| open.give_up(sink));
        if abandoned.is_some() {
            return false;
        }
        sink.count(Counter::TransactionsEvicted, 1);
        self.has_missed_requests = true;
        !std::mem::replace(&mut self.is_flooded, true)
    }

    /// Gives `open` back if responses are due.
    fn request(
        &mut self,
        open: Open,
        message: Message<'_>,
        bytes: &[u8],
        sink: &mut Sink<'_>,
    ) -> Option<Open> {
        sink.put(REQUEST, bytes);
        sink.number(REQUEST_OPERATION, message.operation);
        message.name().inspect(|name| sink.put(REQUEST_DN, name));
        if sink.wants(REQUEST_ATTRIBUTE) {
            message.attribute_types().for_each(|attribute| sink.put(REQUEST_ATTRIBUTE, attribute));
        }
        sink.end_part(open.transaction, ToServer, true);
        if message.operation == ABANDON {
            // Responses to it may be on their way already.
            let id = message.body.number();
            self.open.iter_mut().for_each(|other| other.is_abandoned |= Some(other.id) == id);
        } else if message.operation != UNBIND {
            return Some(open);
        }
        open.finish(sink);
        None
    }

    /// Gives `open` back if more responses are due.
    fn response(
        &mut self,
        mut open: Open,
        message: Message<'_>,
        bytes: &[u8],
        sink: &mut Sink<'_>,
    ) -> Option<Open> {
        open.responses += 1;
        sink.put(RESPONSE, bytes);
        open.operations.add(RESPONSE_OPERATION, message.operation, sink);
        message.name().inspect(|name| sink.put(RESPONSE_DN, name));
        if let Some(outcome) = message.outcome() {
            open.results.add(RESULT_CODE, outcome.code, sink);
            sink.put(RESPONSE_MESSAGE, outcome.message);
        }
        if sink.wants(RESPONSE_ATTRIBUTE) {
            message.attribute_types().for_each(|attribute| sink.put(RESPONSE_ATTRIBUTE, attribute));
        }
        if message.is_final() {
            open.finish(sink);
            return None;
        }
        let limit = sink.option(&MAX_RESPONSES).clamp(1, MOST_PLACES) as u64;
        if open.responses - open.earlier_responses < limit {
            sink.end_part(open.transaction, ToClient, false);
            return Some(open);
        }
        if open.earlier_responses == 0 {
            sink.event(TOO_MANY_RESPONSES);
        }
        sink.end_part(open.transaction, ToClient, true);
        let (transaction, operations) = (self.transactions.open(sink), Codes::default());
        Some(Open { transaction, earlier_responses: open.responses, operations, ..open })
    }

    /// No more responses will come.
    pub fn close(&mut self, sink: &mut Sink<'_>) {
        self.open.drain(..).for_each(|open| open.give_up(sink));
    }

    pub fn memory(&self) -> usize {
        let codes = self.open.iter().map(|open| open.operations.memory() + open.results.memory());
        self.open.capacity() * size_of::<Open>() + codes.sum::<usize>()
    }
}
