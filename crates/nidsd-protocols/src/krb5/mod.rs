//! Kerberos 5 over UDP and TCP (RFC 4120). Each message is a transaction of its own, as in Suricata.

mod ber;
pub mod buffers;
mod encryption;
mod message;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod stream;

use nidsd_types::{Direction, ProtocolNames};

use self::message::{AS_REP, AS_REQ, ERROR, TGS_REP, TGS_REQ};
use self::stream::{KerberosStream, MARK_SIZE};
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict, by_direction};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "Kerberos",
    recognised_by: "The tag of an AS or TGS request or reply, or of an error. Off port 88, version 5 must follow",
    notes: "As in Suricata, `krb5.cname` and `krb5.sname` match only in replies and errors, on each component of \
        the name in turn. Kerberos inside SMB, LDAP or HTTP is not read.",
    names: ProtocolNames { name: "krb5", in_snort: "kerberos" },
    buffers: buffers::ALL,
    keywords: &[encryption::KEYWORD],
    events: &[buffers::MALFORMED_DATA, buffers::WEAK_ENCRYPTION],
    record: Some(&record::SPEC),
    is_parsed_on_demand: true,
    over_tcp: Some(
        Recognizer::new(probe_stream, |transactions| Box::new(KerberosStream::new(transactions)))
            .ports(&[PORT]),
    ),
    over_udp: Some(
        Recognizer::new(probe_message, |transactions| Box::new(Kerberos::new(transactions)))
            .ports(&[PORT])
            .starting_with(|tag| message::type_of(tag).is_some()),
    ),
    ..ProtocolSpec::new("krb5")
};

const PORT: u16 = 88;
const SEQUENCE: u8 = 0x30;
/// An INTEGER that is 5.
const VERSION: &str = "\x02\x01\x05";

fn probe_stream(opening: Opening<'_>) -> Verdict {
    match opening.bytes.split_at_checked(MARK_SIZE) {
        // No first message is 16 MiB long.
        _ if opening.bytes.first().is_some_and(|&high| high != 0) => Verdict::No,
        Some((_, bytes)) => probe_message(Opening { bytes, ..opening }),
        None => Verdict::NeedMore,
    }
}

/// A message opens with its type's tag, a SEQUENCE, and a first field that holds the version.
fn probe_message(Opening { mut bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let types: &[u8] = by_direction(direction, &[AS_REQ, TGS_REQ], &[AS_REP, TGS_REP, ERROR]);
    let bytes = &mut bytes;
    ber::enter(bytes, |tag| message::type_of(tag).is_some_and(|kind| types.contains(&kind)))
        .and_then(|| ber::enter(bytes, |tag| tag == SEQUENCE))
        .and_then(|| match server_port {
            PORT => Verdict::Yes,
            _ => ber::enter(bytes, |tag| matches!(tag, 0xa0 | 0xa1))
                .and_then(|| Verdict::from_prefixes(bytes, &[VERSION])),
        })
}

/// Takes whole messages: datagrams, or the records of a stream.
struct Kerberos {
    transactions: Transactions,
    /// The type of the request that has had no answer yet.
    request: Option<u8>,
}

impl Kerberos {
    fn new(transactions: Transactions) -> Self {
        Self { transactions, request: None }
    }

    /// `is_cut` says that the message went on, unseen.
    fn read(&mut self, direction: Direction, bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let message = message::Message::parse(bytes);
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
