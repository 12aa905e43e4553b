//! WebSocket (RFC 6455), after an HTTP/1 upgrade. Each frame is a transaction of its own, as in Suricata.

pub mod buffers;
mod header;
mod inflater;
mod messages;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::header::Header;
use self::messages::Messages;
use crate::assembler::Assembler;
use crate::metered::Metered;
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions, UNKNOWN_GAP, Verdict};
use crate::parser_option::ParserOption;
use crate::records::{Extent, Records};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "WebSocket",
    recognised_by: "An HTTP/1 response with the status 101 and `Upgrade: websocket`",
    notes: "Messages are joined from their fragments, and `permessage-deflate` is undone.",
    buffers: buffers::ALL,
    keywords: buffers::KEYWORDS,
    events: &[buffers::BOMB, buffers::LONG_MESSAGE, buffers::LONG_FRAME],
    record: Some(&record::SPEC),
    log_options: record::OPTIONS,
    options: &[LONGEST_PAYLOAD, HIGHEST_RATIO],
    frames: Some(&header::FRAMES),
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(
        |_| Verdict::No,
        |transactions| Box::new(Metered::new(WebSocket::new, transactions)),
    )),
    ..ProtocolSpec::new("websocket")
};

const LONGEST_PAYLOAD: ParserOption = ParserOption::new(
    "max-payload-size",
    65535,
    "Rules see this many bytes of a frame or a message, after decompression.",
);
const HIGHEST_RATIO: ParserOption = ParserOption::new(
    "max-ratio",
    128,
    "A longer message that decompresses to more than so many times its size raises `decompression_bomb`.",
);

/// Payloads are read in blocks of this size, so that no limit falls by where the stream was cut.
const BLOCK: usize = 16 << 10;

#[derive(Default)]
struct Side {
    records: Records,
    blocks: Assembler,
    messages: Messages,
    /// A gap has hidden where a frame starts, so a wrong guess must not last.
    is_guessing: bool,
    /// No frame has been found since.
    is_lost: bool,
}

struct WebSocket {
    sides: [Side; 2],
    transactions: Transactions,
}

impl WebSocket {
    fn new(transactions: Transactions) -> Self {
        Self { sides: Default::default(), transactions }
    }

    /// `start` is a header and up to one block.
    fn begin(&mut self, direction: Direction, start: &[u8], is_interrupted: bool, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        if let Some(header) = Header::parse(start) {
            side.is_lost = false;
            side.messages.begin(header);
            side.messages.push(
                (direction, &mut self.transactions),
                &start[header.size..],
                is_interrupted,
                sink,
            );
        }
    }
}

impl Parser for WebSocket {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            // A reload may make rules want the rest.
            self.sides[direction.index()] = Side { is_guessing: true, is_lost: true, ..Side::default() };
            return None;
        }
        loop {
            let side = &mut self.sides[direction.index()];
            let mut rest = side.records.rest(&mut bytes);
            while let Some(frame) = &side.messages.frame {
                let block = side.blocks.exact(&mut rest, frame.left.min(BLOCK))?;
                side.messages.push((direction, &mut self.transactions), &block, false, sink);
            }
            let (is_guessing, is_lost) = (side.is_guessing, side.is_lost);
            let measure = |start: &[u8]| match Header::parse(start) {
                None => Extent::NeedMore,
                Some(header) if is_guessing && !header.is_usual(direction) => Extent::NoHeader,
                Some(header) if is_lost && !header.is_final() => Extent::NoHeader,
                Some(header) => Extent::Length(header.size + header.length),
            };
            side.records.variable_length(&mut bytes, measure, sink)?;
            let limit = Header::size_of(side.records.peek(&mut bytes)?) + BLOCK;
            let start = side.records.take(&mut bytes, limit)?;
            self.begin(direction, &start, false, sink);
        }
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        let is_lost = !side.records.spans(length);
        if let Some(start) = side.records.gap(length, sink) {
            self.begin(direction, &start, true, sink);
        } else if let Some(frame) = &side.messages.frame {
            let block = side.blocks.take();
            sink.unparsed(
                ((frame.left - block.len()) as u64).saturating_sub(length).min(u32::MAX.into()) as usize
            );
            side.messages.push((direction, &mut self.transactions), &block, true, sink);
        }
        let side = &mut self.sides[direction.index()];
        side.messages.lose();
        (side.is_guessing, side.is_lost) = (side.is_guessing || is_lost, side.is_lost || is_lost);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, UNKNOWN_GAP, sink);
        // A closed flow lingers until its timeout.
        self.sides[direction.index()].messages = Messages::default();
    }

    fn memory(&self) -> usize {
        self.sides
            .iter()
            .map(|side| side.records.memory() + side.blocks.memory() + side.messages.memory())
            .sum()
    }
}
