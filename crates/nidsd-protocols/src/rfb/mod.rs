//! The handshake of RFB, which VNC speaks (RFC 6143). A flow is one transaction.

pub mod buffers;
mod frames;
mod handshake;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction::{self, ToClient, ToServer};
use nidsd_types::ProtocolNames;

use self::buffers::*;
use self::handshake::{Fault, Handshake, Message, Step};
use crate::assembler::Assembler;
use crate::buffer::ValueInfo;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict, by_direction};
use crate::parser_option::ParserOption;
use crate::reader::big_endian;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "RFB (VNC)",
    recognised_by: "A version that starts with `RFB 0`",
    notes: "The handshake is read up to the desktop's name, if its security is none or VNC's password. With another \
        security type, or after lost bytes, parsing stops.",
    names: ProtocolNames { name: "rfb", in_snort: "vnc-server" },
    aliases: &["vnc"],
    buffers: buffers::ALL,
    events: EVENTS,
    record: Some(&record::SPEC),
    log_options: record::OPTIONS,
    options: &[MAX_STRING_LENGTH],
    frames: Some(&frames::SPEC),
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Box::new(Rfb::new(transactions)))),
    ..ProtocolSpec::new("rfb")
};

const MAX_STRING_LENGTH: ParserOption = ParserOption::new(
    "max-string-length",
    4096,
    "How many bytes are read of a desktop's name, or of the reason for a refusal.",
);

fn probe(Opening { bytes, .. }: Opening<'_>) -> Verdict {
    const START: &[u8] = b"RFB 0";
    match bytes.starts_with(START) {
        false if START.starts_with(bytes) => Verdict::NeedMore,
        is_match => Verdict::from_bool(is_match),
    }
}

/// The list or text at the end of the server's message.
#[derive(Clone, Copy)]
struct Tail {
    message: Message,
    /// As much of it as is read.
    length: usize,
    is_too_long: bool,
}

#[derive(Default)]
struct Side {
    assembler: Assembler,
    tail: Option<Tail>,
    is_open: bool,
    /// Its bytes may hold more of the handshake, but can't be followed.
    is_lost: bool,
}

struct Rfb {
    handshake: Handshake,
    sides: [Side; 2],
    transactions: Transactions,
    transaction: Option<u64>,
    is_confused: bool,
}

impl Rfb {
    fn new(transactions: Transactions) -> Self {
        let (handshake, sides) = (Handshake::new(), Default::default());
        Self { handshake, sides, transactions, transaction: None, is_confused: false }
    }

    fn is_over(&self, direction: Direction) -> bool {
        self.handshake.head(direction).is_none() && self.sides[direction.index()].tail.is_none()
    }

    fn end_part(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let transaction = *self.transaction.get_or_insert_with(|| self.transactions.open(sink));
        let last = self.is_over(direction);
        self.sides[direction.index()].is_open = !last;
        sink.end_part(transaction, direction, last);
    }

    fn read(&mut self, direction: Direction, input: &mut &[u8], sink: &mut Sink<'_>) -> Option<()> {
        let side = &mut self.sides[direction.index()];
        if let Some(tail) = side.tail {
            let text = side.assembler.exact(input, tail.length)?;
            side.tail = None;
            emit_tail(tail.message, &text, tail.is_too_long, sink);
            self.end_part(direction, sink);
            return Some(());
        }
        let head = side.assembler.exact(input, self.handshake.head(direction)?)?;
        let has_peer = !self.is_over(direction.reverse());
        let Step { message, tail, is_early, fault } = self.handshake.advance(direction, &head)?;
        // A side whose peer is lost only seems to be out of turn.
        let is_out_of_turn = is_early || has_peer && matches!(fault, Some(Fault::OutOfTurn));
        if is_out_of_turn && !std::mem::replace(&mut self.is_confused, true) {
            sink.event(CONFUSED_STATE);
        }
        match fault {
            Some(Fault::NoVersion | Fault::OutOfTurn) => sink.unparsed(head.len()),
            _ => emit_head(direction, message, &head, sink),
        }
        match fault {
            Some(Fault::NoVersion) => sink.event(MALFORMED_MESSAGE),
            Some(Fault::OtherSecurity) => sink.event(UNIMPLEMENTED_SECURITY_TYPE),
            Some(Fault::OtherResult) => sink.event(UNKNOWN_SECURITY_RESULT),
            Some(Fault::OutOfTurn) | None => {}
        }
        if matches!(message, Message::Offer | Message::Reason | Message::ServerInit) {
            let limit = if message == Message::Offer { tail } else { sink.option(&MAX_STRING_LENGTH) };
            let is_too_long = tail > limit;
            self.sides[direction.index()].tail = Some(Tail { message, length: tail.min(limit), is_too_long });
            if is_too_long {
                sink.event(TOO_LONG_STRING);
            }
        }
        self.end_part(direction, sink);
        // Rules find the type among the client's messages, even where the server chose it.
        if (message, direction, has_peer) == (Message::Choice, ToClient, true) {
            sink.number(SECURITY_TYPE, big_endian(&head) as u64);
            self.end_part(ToServer, sink);
        }
        if fault.is_some() {
            self.sides.iter_mut().for_each(|side| side.is_lost = true);
        }
        if has_peer && self.is_over(direction.reverse()) {
            self.close(direction.reverse(), sink);
        }
        Some(())
    }
}

fn emit_head(direction: Direction, message: Message, head: &[u8], sink: &mut Sink<'_>) {
    match message {
        Message::Version => sink.put(by_direction(direction, CLIENT_VERSION, SERVER_VERSION), &head[4..11]),
        Message::Choice if direction == ToServer => sink.number(SECURITY_TYPE, head[0]),
        Message::Password => sink.put(by_direction(direction, RESPONSE, CHALLENGE), head),
        Message::Result => sink.number(SECURITY_RESULT, (big_endian(head) as u32).min(UNKNOWN_RESULT)),
        Message::ClientInit => sink.put(SHARED, head),
        Message::Size => sink.put(SIZE, head),
        Message::ServerInit => sink.put(PIXEL_FORMAT, &head[..16]),
        Message::Offer | Message::Choice | Message::Reason | Message::Unknown => {}
    }
}

fn emit_tail(message: Message, text: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
    let buffer = if message == Message::Reason { REASON } else { NAME };
    if message != Message::Offer && sink.wants(buffer) {
        let span = sink.store(text);
        sink.point_with(buffer, span, ValueInfo::cut_if(is_cut));
    }
}

impl Parser for Rfb {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            self.handshake.end(direction);
            return None;
        }
        while self.read(direction, &mut bytes, sink).is_some() {}
        if self.sides[direction.index()].is_lost {
            sink.unparsed(bytes.len());
        }
        None
    }

    fn gap(&mut self, direction: Direction, _length: u64, sink: &mut Sink<'_>) {
        self.sides[direction.index()].is_lost |= !self.is_over(direction);
        self.close(direction, sink);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.handshake.end(direction);
        let side = &mut self.sides[direction.index()];
        let held = side.assembler.take();
        match side.tail.take() {
            Some(tail) => emit_tail(tail.message, &held, sink.is_interrupted, sink),
            None => sink.unparsed(held.len()),
        }
        if side.is_open {
            if sink.is_interrupted {
                sink.cut_part();
            }
            self.end_part(direction, sink);
        }
    }

    fn memory(&self) -> usize {
        self.sides.iter().map(|side| side.assembler.memory()).sum()
    }
}
