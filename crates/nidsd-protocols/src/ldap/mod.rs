//! LDAP over TCP (RFC 4511) and UDP (RFC 1798). A request and all its responses are one transaction.

pub mod buffers;
mod exchange;
mod message;
mod names;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod selection;
mod transport;

use nidsd_types::Direction;

use self::buffers::*;
use self::message::{SEQUENCE, START_SIZE};
use self::transport::Ldap;
use crate::ber;
use crate::frames::{Cut, Cutter, FrameSpec, Head};
use crate::parser::{Opening, Verdict};
use crate::parser_option::ParserOption;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "LDAP",
    recognised_by: "Over TCP, a bind request. On ports 389 and 3268, any message over TCP or UDP",
    notes: "StartTLS is followed. Messages that SASL signs are read, but not those that it seals. Only the first \
        MiB of a message is read.",
    buffers: ALL,
    keywords: selection::KEYWORDS,
    events: &[INVALID_DATA, MESSAGE_TOO_LARGE, REQUEST_NOT_FOUND, TOO_MANY_RESPONSES, TOO_MANY_TRANSACTIONS],
    record: Some(&record::SPEC),
    log_options: record::OPTIONS,
    options: &[MAX_TRANSACTIONS, MAX_RESPONSES],
    frames: Some(&FrameSpec { names: &["pdu"], cutter: Some(|_| Box::new(Messages)) }),
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Ldap::start(transactions, false)).ports(&PORTS)),
    over_udp: Some(
        Recognizer::new(probe, |transactions| Ldap::start(transactions, true))
            .ports(&PORTS)
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("ldap")
};

const MAX_TRANSACTIONS: ParserOption =
    ParserOption::new("max-tx", 1024, "The most unanswered requests that a flow remembers.");
const MAX_RESPONSES: ParserOption = ParserOption::new(
    "max-responses",
    1024,
    "The most responses in one transaction, up to 16,384. Later ones go on in a new transaction.",
);

const PORTS: [u16; 2] = [389, 3268];
const BIND_TAG: u8 = 0x60;

fn probe(Opening { mut bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let (is_on_port, is_request) = (PORTS.contains(&server_port), direction == Direction::ToServer);
    if !is_on_port && !is_request {
        return Verdict::No;
    }
    let fits = |tag: u8| match is_on_port {
        true => tag & 0xc0 == 0x40 && message::is_request((tag & 0x1f).into()) == Some(is_request),
        false => tag == BIND_TAG,
    };
    let bytes = &mut bytes;
    ber::enter(bytes, |tag| tag == SEQUENCE)
        .and_then(|| pass_id(bytes))
        .and_then(|| ber::enter(bytes, fits))
        .and_then(|| match is_on_port {
            true => Verdict::Yes,
            // The version, and the tag of the name.
            false => Verdict::from_prefixes(bytes, &["\x02\x01\x03\x04", "\x02\x01\x02\x04"]),
        })
}

fn pass_id(bytes: &mut &[u8]) -> Verdict {
    match **bytes {
        [] | [2] => Verdict::NeedMore,
        [2, length @ 1..=5, ..] => {
            bytes.split_off(..2 + usize::from(length)).map_or(Verdict::NeedMore, |_| Verdict::Yes)
        }
        _ => Verdict::No,
    }
}

/// Finds the frames.
struct Messages;

impl Cutter for Messages {
    fn head(&self, _: Direction) -> Head {
        Head::Bytes(START_SIZE)
    }

    fn cut(&mut self, _: Direction, head: &[u8]) -> Option<Cut> {
        Some(Cut::of(message::size(head)?, 1, 1))
    }
}
