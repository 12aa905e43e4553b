//! A UDP flow that began in one protocol on another's port.
//!
//! A server ignores such a datagram and answers the next, so it must not hide the rest of the flow.

use nidsd_types::{Counter, Direction};

use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions};

/// Hands the flow over at the first request in one of the port's own protocols.
pub(crate) struct Foreign {
    pub parser: Box<dyn Parser>,
    pub server_port: u16,
    /// Kept level with the parser's own.
    pub transactions: Transactions,
}

impl Foreign {
    fn parse<T>(&mut self, sink: &mut Sink<'_>, call: impl FnOnce(&mut dyn Parser, &mut Sink<'_>) -> T) -> T {
        let before = sink.counted(Counter::Transactions);
        let outcome = call(&mut *self.parser, sink);
        self.transactions.skip(sink.counted(Counter::Transactions) - before);
        outcome
    }
}

impl Parser for Foreign {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if direction == Direction::ToServer
            && let Some(own) = sink.config.recognizers.own_request(self.server_port, bytes)
        {
            // Closing may open transactions too.
            Direction::BOTH.into_iter().for_each(|direction| self.close(direction, sink));
            let handover = Handover::to_unknown(bytes.len(), self.transactions);
            return Some(Handover { next: Some(own.name()), ..handover });
        }
        self.parse(sink, |parser, sink| parser.feed(direction, bytes, sink))
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.parse(sink, |parser, sink| parser.close(direction, sink));
    }

    fn memory(&self) -> usize {
        size_of_val(&*self.parser) + self.parser.memory()
    }
}
