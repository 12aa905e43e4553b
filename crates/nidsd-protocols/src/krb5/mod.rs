//! Kerberos 5 over UDP and TCP (RFC 4120). Each message is a transaction of its own, as in Suricata.

pub mod buffers;
mod encryption;
mod exchange;
mod message;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod stream;

use nidsd_types::ProtocolNames;

use self::exchange::Kerberos;
use self::message::{AS_REP, AS_REQ, ERROR, TGS_REP, TGS_REQ};
use self::stream::{KerberosStream, MARK_SIZE};
use crate::ber;
use crate::parser::{Opening, Verdict, by_direction};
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
