//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;
use nidsd_types::Direction::ToClient;

use super::buffers::*;
use super::message::{AS_REP, AS_REQ, ERROR, TGS_REP, TGS_REQ};
use crate::bytes;
use crate::common;
use crate::sample::{Case, Step, prefixed};

const AES: u8 = 18;
const RC4: u8 = 23;

/// A value in BER.
pub fn tagged(tag: u8, contents: impl AsRef<[u8]>) -> Vec<u8> {
    match contents.as_ref().len() {
        ..0x80 => bytes![[tag], prefixed(1, contents)],
        0x80..0x1_0000 => bytes![[tag, 0x82], prefixed(2, contents)],
        _ => bytes![[tag, 0x83], prefixed(3, contents)],
    }
}

pub fn integer(value: u8) -> Vec<u8> {
    tagged(2, [value])
}

fn string(text: &str) -> Vec<u8> {
    tagged(0x1b, text)
}

fn sequence<const N: usize>(fields: [(u8, Vec<u8>); N]) -> Vec<u8> {
    tagged(0x30, fields.map(|(number, value)| tagged(0xa0 | number, value)).concat())
}

fn name(text: &str) -> Vec<u8> {
    sequence([(0, integer(1)), (1, tagged(0x30, Vec::from_iter(text.split('/').flat_map(string))))])
}

fn encrypted(kind: u8, length: usize) -> Vec<u8> {
    sequence([(0, integer(kind)), (2, tagged(4, vec![0xee; length]))])
}

fn time() -> Vec<u8> {
    tagged(0x18, "20300101000000Z")
}

/// From `alice` in `EXAMPLE.TEST`. `kind` is the message's type.
pub fn request(kind: u8, service: &str) -> Vec<u8> {
    let body = sequence([
        (0, tagged(3, [0; 5])),
        (1, name("alice")),
        (2, string("EXAMPLE.TEST")),
        (3, name(service)),
        (5, time()),
        (7, integer(77)),
        (8, tagged(0x30, bytes![integer(AES), integer(RC4)])),
    ]);
    tagged(0x60 | kind, sequence([(1, integer(5)), (2, integer(kind)), (4, body)]))
}

/// To `alice`, with the encryption types of the ticket and of her own part, which has `length` bytes.
pub fn reply(kind: u8, service: &str, [for_ticket, for_client]: [u8; 2], length: usize) -> Vec<u8> {
    let ticket = sequence([
        (0, integer(5)),
        (1, string("EXAMPLE.TEST")),
        (2, name(service)),
        (3, encrypted(for_ticket, 40)),
    ]);
    let fields = sequence([
        (0, integer(5)),
        (1, integer(kind)),
        (3, string("EXAMPLE.TEST")),
        (4, name("alice")),
        (5, tagged(0x61, ticket)),
        (6, encrypted(for_client, length)),
    ]);
    tagged(0x60 | kind, fields)
}

pub fn error(code: u8) -> Vec<u8> {
    let fields = sequence([
        (0, integer(5)),
        (1, integer(ERROR)),
        (4, time()),
        (5, integer(0)),
        (6, integer(code)),
        (9, string("EXAMPLE.TEST")),
        (10, name("krbtgt/EXAMPLE.TEST")),
    ]);
    tagged(0x60 | ERROR, fields)
}

pub fn cases() -> Vec<Case> {
    let (login, granted) = (request(AS_REQ, "krbtgt"), reply(AS_REP, "krbtgt", [AES, AES], 20));
    let (asked, ticket) =
        (prefixed(4, request(TGS_REQ, "cifs/fs")), reply(TGS_REP, "cifs/fs", [RC4, AES], 60));
    let (ticket, refused) = (prefixed(4, ticket), prefixed(4, error(7)));
    let before_cipher = ticket.len() - 50;
    vec![
        Case::udp("a login", 88, "krb5")
            .client(&login)
            .server(error(25))
            .client(&login)
            .server(&granted)
            .server(error(6))
            .gives_numbers(MESSAGE_TYPE, [10, 30, 10, 11, 30])
            .gives_numbers(ERROR_CODE, [25, 6])
            .gives_numbers(FAILED_REQUEST, [10])
            .gives(CLIENT_NAME, ["alice"])
            .gives(CLIENT_PRINCIPAL, ["alice"; 3])
            .gives(REALM, ["EXAMPLE.TEST"; 3])
            .lacks(common::EVENT),
        Case::tcp("a service ticket", 88, "krb5")
            .client(&asked)
            .server(&ticket)
            .gives(SERVER_NAME, ["cifs", "fs"])
            .gives(SERVER_PRINCIPAL, ["cifs/fs"; 2])
            .gives_numbers(TICKET_ENCRYPTION, [23])
            .gives_numbers(ENCRYPTION, [18])
            .lacks(common::EVENT),
        Case::tcp("a Kerberos stream on another port", 8888, "krb5").client(&asked),
        Case::udp("a Kerberos datagram on another port", 8888, "krb5").client(&login),
        Case::udp("another version on port 88", 88, "krb5").client(tagged(0x6a, sequence([(1, integer(4))]))),
        Case::udp("another version elsewhere", 8888, None).client(tagged(0x6a, sequence([(1, integer(4))]))),
        Case::tcp("a gap inside a reply", 88, "krb5")
            .server(&ticket[..before_cipher])
            .step(Step::Gap(ToClient, 10))
            .server(bytes![ticket[before_cipher + 10..], refused])
            .gives_numbers(MESSAGE_TYPE, [13, 30])
            .gives_numbers(TICKET_ENCRYPTION, [23])
            .lacks(common::EVENT),
        Case::tcp("a gap over a length", 88, "krb5")
            .server(&refused)
            .step(Step::Gap(ToClient, 9))
            .server(bytes![ticket[9..], [0, 0, 9, 9, 0x6d, 1], refused])
            .gives_numbers(MESSAGE_TYPE, [30, 30])
            .lacks(common::EVENT),
        Case::tcp("joined inside a request", 88, "krb5")
            .client(&asked[40..])
            .server(&refused)
            .client(&asked)
            .gives_numbers(MESSAGE_TYPE, [30, 12])
            .lacks(common::EVENT),
        Case::tcp("junk between messages", 88, "krb5")
            .client(bytes![asked, "not Kerberos", asked, asked[..60]])
            .gives_numbers(MESSAGE_TYPE, [12, 12, 12])
            .gives(common::EVENT, [MALFORMED_DATA; 2]),
        Case::udp("bad and weak messages", 88, "krb5")
            .client(&login)
            .client(&login[..50])
            .client("junk")
            .server(reply(AS_REP, "krbtgt", [AES, RC4], 20))
            .gives(common::EVENT, [MALFORMED_DATA, MALFORMED_DATA, WEAK_ENCRYPTION])
            .counts(Counter::UnparsedBytes, 4),
    ]
}
