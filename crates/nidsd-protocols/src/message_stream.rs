//! The parser of any protocol whose messages are short, and have a header that states their length.

use std::cell::Cell;

use nidsd_types::Direction;

use crate::output::Sink;
use crate::parser::{Handover, Parser, UNKNOWN_GAP};
use crate::records::Records;

/// Reads whole messages, whose headers have `N` bytes.
pub(crate) trait Messages<const N: usize>: Send + Sized + 'static {
    /// The length of the message that starts so, header included. While `is_searching`, it is not known where
    /// one starts, so it should ask for more.
    fn measure(header: &[u8; N], is_searching: bool) -> Option<usize>;

    /// `message` has at least its header. If `is_cut`, it went on unseen.
    fn read(&mut self, direction: Direction, message: &[u8], is_cut: bool, sink: &mut Sink<'_>);

    /// These bytes stood where a header was due.
    fn refuse(&mut self, _direction: Direction, _header: &[u8; N], _sink: &mut Sink<'_>) {}

    /// The next message, if any, doesn't follow on from the last.
    fn interrupt(&mut self, _direction: Direction, _sink: &mut Sink<'_>) {}

    fn memory(&self) -> usize {
        0
    }

    fn over_tcp(self) -> Box<dyn Parser> {
        Box::new(MessageStream { messages: self, sides: Default::default(), has_datagrams: false })
    }

    /// Each datagram holds whole messages.
    fn over_udp(self) -> Box<dyn Parser> {
        Box::new(MessageStream { messages: self, sides: Default::default(), has_datagrams: true })
    }
}

#[derive(Default)]
struct Side {
    records: Records,
    /// It is not known where the next message starts.
    is_lost: bool,
}

struct MessageStream<M, const N: usize> {
    messages: M,
    sides: [Side; 2],
    has_datagrams: bool,
}

impl<M: Messages<N>, const N: usize> MessageStream<M, N> {
    fn read_next(&mut self, direction: Direction, bytes: &mut &[u8], sink: &mut Sink<'_>) -> Option<()> {
        let side = &mut self.sides[direction.index()];
        let refused = Cell::new(None);
        let measure = |header: &[u8; N]| {
            let is_searching = side.is_lost || refused.get().is_some();
            let length = M::measure(header, is_searching);
            if length.is_none() && !is_searching {
                refused.set(Some(*header));
            }
            length
        };
        let length = side.records.length(bytes, measure, sink);
        side.is_lost = length.is_none() && (side.is_lost || refused.get().is_some());
        if let Some(header) = refused.get() {
            self.messages.refuse(direction, &header, sink);
        }
        let message = side.records.take(bytes, length?)?;
        self.messages.read(direction, &message, false, sink);
        Some(())
    }

    /// Reads what there is of the message that a gap cuts short.
    fn read_start(&mut self, direction: Direction, lost: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        side.is_lost |= !side.records.spans(lost);
        if let Some(start) = side.records.gap(lost, sink) {
            let mark = sink.mark();
            self.messages.read(direction, &start, true, sink);
            sink.cut_since(mark);
        }
    }
}

impl<M: Messages<N>, const N: usize> Parser for MessageStream<M, N> {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            // A reload may bring a rule that wants the next message.
            self.sides[direction.index()] = Side { is_lost: !self.has_datagrams, ..Side::default() };
            return None;
        }
        while self.read_next(direction, &mut bytes, sink).is_some() {}
        if self.has_datagrams {
            self.read_start(direction, UNKNOWN_GAP, sink);
            self.sides[direction.index()] = Side::default();
        }
        None
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        self.read_start(direction, length, sink);
        let mark = sink.mark();
        self.messages.interrupt(direction, sink);
        sink.cut_since(mark);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, UNKNOWN_GAP, sink);
    }

    fn memory(&self) -> usize {
        self.messages.memory() + self.sides.iter().map(|side| side.records.memory()).sum::<usize>()
    }
}
