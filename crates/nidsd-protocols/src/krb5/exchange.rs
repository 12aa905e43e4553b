//! Requests and their answers, on either transport.

use nidsd_types::Direction;

use super::buffers;
use super::message::{AS_REP, AS_REQ, ERROR, Message, TGS_REP, TGS_REQ};
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions};

/// Takes whole messages: datagrams, or the records of a stream.
pub(super) struct Kerberos {
    transactions: Transactions,
    /// The type of the request that has had no answer yet.
    request: Option<u8>,
}

impl Kerberos {
    pub fn new(transactions: Transactions) -> Self {
        Self { transactions, request: None }
    }

    /// `is_cut` says that the message went on, unseen.
    pub fn read(&mut self, direction: Direction, bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let message = Message::parse(bytes);
        match &message {
            Some(message) => message.emit(direction, self.request, sink),
            None => sink.unparsed(bytes.len()),
        }
        match message.as_ref().map(|message| message.kind) {
            Some(kind @ (AS_REQ | TGS_REQ)) => self.request = Some(kind),
            Some(AS_REP | TGS_REP | ERROR) => self.request = None,
            _ => {}
        }
        if is_cut {
            sink.cut_part();
        } else if !message.is_some_and(|message| message.is_sound) {
            sink.event(buffers::MALFORMED_DATA);
        }
        self.transactions.emit(direction, sink);
    }
}

impl Parser for Kerberos {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if sink.wants_anything() {
            self.read(direction, bytes, sink.is_interrupted, sink);
        }
        None
    }

    fn memory(&self) -> usize {
        0
    }
}
