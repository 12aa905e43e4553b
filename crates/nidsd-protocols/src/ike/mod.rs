//! IKE 1 and 2. Each message is a transaction of its own.

pub mod buffers;
mod chosen;
mod message;
mod names;
mod proposal;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::*;
use self::message::{HEADER_SIZE, Message};
use crate::common;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict, by_direction};
use crate::spec::{ProtocolSpec, Recognizer};
use crate::text::write_hex;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "IKE",
    recognised_by: "On port 500, a header of version 1.0 or 2.0",
    notes: "As in Suricata, only the proposals of version 2 are judged for weak algorithms, and what has moved to \
        port 4500 is not read.",
    aliases: &["ikev2"],
    buffers: ALL,
    keywords: &[chosen::KEYWORD],
    events: EVENTS,
    record: Some(&record::SPEC),
    is_parsed_on_demand: true,
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Ike { transactions, negotiated: Default::default() }))
            .ports(&[PORT])
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("ike")
};

const PORT: u16 = 500;
/// It holds a NAT's mapping open (RFC 3948).
const KEEPALIVE: &[u8] = &[0xff];

fn probe(Opening { bytes, server_port, .. }: Opening<'_>) -> Verdict {
    let is_plausible = |it: Message<'_>| it.minor == 0 && (HEADER_SIZE..=0xffff).contains(&it.length);
    Verdict::from_bool(server_port == PORT && Message::parse(bytes).is_some_and(is_plausible))
}

/// What an event shows of the flow's messages so far.
#[derive(Clone, Copy)]
enum Negotiated {
    /// The contents of the server's SA payload, after a byte for its version.
    Association,
    /// The rest are of version 1. Keys and nonces are those of each side's latest message in clear.
    Domain,
    ClientKey,
    ClientNonce,
    ServerKey,
    ServerNonce,
}

struct Ike {
    transactions: Transactions,
    negotiated: [Option<Box<[u8]>>; Negotiated::ServerNonce as usize + 1],
}

impl Ike {
    fn remember(&mut self, direction: Direction, message: Message<'_>) {
        let mut set =
            |what: Negotiated, value: Option<&[u8]>| self.negotiated[what as usize] = value.map(Box::from);
        if let Some(association) = message.associations().next() {
            if direction == Direction::ToClient {
                set(Negotiated::Association, Some(&[&[message.major], association].concat()));
            }
            set(Negotiated::Domain, association.get(..4).filter(|_| message.major == 1));
        }
        if message.major == 1 && !message.is_encrypted() {
            let key = by_direction(direction, Negotiated::ClientKey, Negotiated::ServerKey);
            set(key, message.key_exchanges().next());
            set(
                by_direction(direction, Negotiated::ClientNonce, Negotiated::ServerNonce),
                message.nonces().next(),
            );
        }
    }

    fn emit_negotiated(&self, sink: &mut Sink<'_>) {
        for (what, value) in (0..).zip(&self.negotiated) {
            let Some(value) = value else { continue };
            sink.build(NEGOTIATED, |arena| {
                arena.push(what);
                arena.extend_from_slice(value);
            });
        }
    }
}

fn emit(direction: Direction, message: Message<'_>, sink: &mut Sink<'_>) {
    let spi = by_direction(direction, INITIATOR_SPI, RESPONDER_SPI);
    sink.build(spi, |text| write_hex(message.spis[direction.index()], text));
    sink.number(EXCHANGE_TYPE, message.exchange);
    if direction == Direction::ToServer {
        message.vendors().for_each(|vendor| sink.build(VENDOR, |text| write_hex(vendor, text)));
    }
    let keys = message.key_exchanges().map(|value| (KEY_EXCHANGE, KEY_EXCHANGE_LENGTH, value));
    for (buffer, length, value) in keys.chain(message.nonces().map(|value| (NONCE, NONCE_LENGTH, value))) {
        sink.put(buffer, value);
        sink.number(length, value.len() as u64);
    }
    for association in message.associations() {
        if direction == Direction::ToClient {
            chosen::emit(message.major, association, sink);
        }
        if message.major == 2 && sink.wants(common::EVENT) {
            proposal::proposals(2, association).for_each(|proposal| proposal.judge(sink));
        }
    }
}

impl Parser for Ike {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() || bytes == KEEPALIVE {
            return None;
        }
        let message = Message::parse(bytes);
        if let Some(message) = message {
            sink.put(MESSAGE, bytes);
            emit(direction, message, sink);
            if sink.wants(NEGOTIATED) {
                self.remember(direction, message);
                self.emit_negotiated(sink);
            }
        } else {
            sink.unparsed(bytes.len());
        }
        if sink.is_interrupted {
            sink.cut_part();
        } else if !message.is_some_and(Message::is_sound) {
            sink.event(MALFORMED_DATA);
        }
        self.transactions.emit(direction, sink);
        None
    }

    fn memory(&self) -> usize {
        self.negotiated.iter().flatten().map(|value| value.len()).sum()
    }
}
