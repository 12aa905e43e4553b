//! Keeps a flow's account of decompressed bytes, for the parsers that decompress.
//!
//! A limit on each body is not enough: one packet can complete thousands of small bombs.

use nidsd_types::Direction;

use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions, UpgradeRequest};

pub(crate) struct Metered<P> {
    parser: P,
    decompressed: usize,
}

impl<P> Metered<P> {
    pub fn new(start: fn(Transactions) -> P, transactions: Transactions) -> Self {
        Self { parser: start(transactions), decompressed: transactions.decompressed }
    }

    #[inline]
    fn meter<T>(&mut self, sink: &mut Sink<'_>, call: impl FnOnce(&mut P, &mut Sink<'_>) -> T) -> T {
        sink.decompressed = self.decompressed;
        let result = call(&mut self.parser, sink);
        self.decompressed = sink.decompressed;
        result
    }
}

impl<P: Parser> Parser for Metered<P> {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let mut handover = self.meter(sink, |parser, sink| parser.feed(direction, bytes, sink))?;
        handover.transactions.decompressed = self.decompressed;
        Some(handover)
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        self.meter(sink, |parser, sink| parser.gap(direction, length, sink));
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.meter(sink, |parser, sink| parser.close(direction, sink));
    }

    fn inherit_request(&mut self, request: &UpgradeRequest, sink: &mut Sink<'_>) {
        self.parser.inherit_request(request, sink);
    }

    fn note_unseen(&mut self, direction: Direction, offset: u64) {
        self.parser.note_unseen(direction, offset);
    }

    fn memory(&self) -> usize {
        self.parser.memory()
    }
}
