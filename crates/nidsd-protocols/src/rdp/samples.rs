//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::{Counter, Direction};

use super::buffers::*;
use super::message::{CONNECTION_CONFIRM, CONNECTION_REQUEST};
use crate::bytes;
use crate::sample::{Case, Step, prefixed};
use crate::tls::samples::{CERTIFICATE, chain, client_hello_record, record, server_hello};

fn tpkt(packet: &[u8]) -> Vec<u8> {
    bytes![[3, 0], (packet.len() as u16 + 4).to_be_bytes(), packet]
}

fn x224(kind: u8, rest: impl AsRef<[u8]>) -> Vec<u8> {
    prefixed(1, bytes![[kind, 0, 0, 0, 0, 0], rest])
}

fn negotiation(kind: u8, flags: u8, value: u8) -> [u8; 8] {
    [kind, flags, 8, 0, value, 0, 0, 0]
}

fn utf16(text: &str, length: usize) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).chain(std::iter::repeat(0)).take(length).collect()
}

fn shorts<const N: usize>(numbers: [u16; N]) -> Vec<u8> {
    numbers.map(u16::to_le_bytes).concat()
}

fn longs<const N: usize>(numbers: [u32; N]) -> Vec<u8> {
    numbers.map(u32::to_le_bytes).concat()
}

/// With the first `length` bytes of the core data, which has 230.
fn connect_initial(length: usize) -> Vec<u8> {
    let core = bytes![
        longs([0x8_000c]),
        shorts([1920, 1080, 0xca01, 0xaa03]),
        longs([0x407, 17763]),
        utf16("BÜRO-7", 32),
        longs([4, 0, 12]),
        [0; 64],
        shorts([0xca01, 1, 0, 0, 24, 15, 0x821]),
        utf16("some-id", 64),
        [6, 0],
        longs([0, 520, 5]),
        shorts([90]),
        longs([150, 140]),
    ];
    let block = |kind, data: &[u8]| bytes![shorts([kind, data.len() as u16 + 4]), data];
    let channels = bytes![longs([2]), "rdpdr\0\0\0", [0x80; 4], "MS_T120\0", [0x80; 4]];
    let blocks = bytes![block(0xc001, &core[..length]), block(0xc002, &[0; 8]), block(0xc003, &channels)];
    let per = |body: Vec<u8>| bytes![(body.len() as u16 | 0x8000).to_be_bytes(), body];
    let conference =
        bytes![[0, 5, 0, 0x14, 0x7c, 0, 1], per(bytes![[0, 8, 0, 16, 0, 1, 0xc0, 0], "Duca", per(blocks)])];
    let parameters = bytes![[0x30, 24], [2, 1, 1].repeat(8)].repeat(3);
    let members = bytes![[4, 1, 1, 4, 1, 1, 1, 1, 0xff], parameters, [4, 0x82], prefixed(2, conference)];
    bytes![[2, 0xf0, 0x80, 0x7f, 0x65, 0x82], prefixed(2, members)]
}

pub fn cases() -> Vec<Case> {
    let request = x224(CONNECTION_REQUEST, bytes!["Cookie: mstshash=alice\r\n", negotiation(1, 1, 3)]);
    let confirm = |kind, flags, value| x224(CONNECTION_CONFIRM, negotiation(kind, flags, value));
    let opened = |name, port, confirm: &[u8]| {
        Case::tcp(name, port, "rdp").client(tpkt(&request)).server(tpkt(confirm))
    };
    let connected = bytes![[2, 0xf0, 0x80, 0x7f, 0x66, 6, 10, 1, 0, 2, 1, 0]];
    let (plain, certificates) = (confirm(2, 0, 0), chain(&[CERTIFICATE, CERTIFICATE]));
    let secured = |name| opened(name, 3389, &confirm(2, 0x1f, 2)).client(client_hello_record());
    let flight = bytes![server_hello(), certificates, [14, 0, 0, 0]];
    vec![
        opened("RDP's own security", 3389, &plain)
            .client(tpkt(&connect_initial(230)))
            .server(tpkt(&connected))
            .client(bytes![tpkt(&[2, 0xf0, 0x80, 4, 1, 0, 1, 0]), [0x84, 4, 0, 0]])
            .gives(PACKET, [&request, &plain, &connect_initial(230), &connected])
            .counts(Counter::UnparsedBytes, 0),
        secured("TLS")
            .server(bytes![record(22, &flight[..100]), record(22, &flight[100..])])
            .client(record(23, b"secret"))
            .gives(CERTIFICATES, [&certificates[4..]])
            .counts(Counter::UnparsedBytes, 0),
        secured("TLS 1.3")
            .server(bytes![record(22, &server_hello()), record(20, &[1]), record(23, b"secret")])
            .lacks(CERTIFICATES)
            .counts(Counter::UnparsedBytes, 0),
        secured("endless certificates")
            .server(record(22, &[11, 9, 0, 0, 1, 2]))
            .counts(Counter::UnparsedBytes, 2),
        opened("a refusal on another port", 13389, &confirm(3, 0, 5)).counts(Counter::Transactions, 2),
        Case::tcp("no cookie", 13389, "rdp").client(tpkt(&x224(CONNECTION_REQUEST, negotiation(1, 0, 11)))),
        Case::tcp("a routing token", 13389, "rdp")
            .client(tpkt(&x224(CONNECTION_REQUEST, "Cookie: msts=1.2.0000\r\n"))),
        Case::tcp("an old client, after a gap", 3389, "rdp")
            .client(&tpkt(&request)[..9])
            .step(Step::Gap(Direction::ToServer, 34))
            .client(tpkt(&connect_initial(128)))
            .server("no TPKT")
            .gives(PACKET, [connect_initial(128)])
            .counts(Counter::UnparsedBytes, 9 + 7),
    ]
}
