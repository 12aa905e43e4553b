//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use super::chosen::value_of;
use super::message::payload::*;
use crate::bytes;
use crate::common;
use crate::sample::Case;

type Payload = (u8, Vec<u8>);

fn chain(payloads: &[Payload]) -> Vec<u8> {
    let link = |(at, (_, contents)): (usize, &Payload)| {
        let next = payloads.get(at + 1).map_or(NONE, |next| next.0);
        bytes![[next, 0], (contents.len() as u16 + 4).to_be_bytes(), contents]
    };
    payloads.iter().enumerate().flat_map(link).collect()
}

fn message(version: u8, exchange: u8, flags: u8, payloads: &[Payload]) -> Vec<u8> {
    let body = chain(payloads);
    let length = (body.len() as u32 + 28).to_be_bytes();
    bytes![[0xa1; 8], [0xb2; 8], [payloads[0].0, version << 4, exchange, flags], [0; 4], length, body]
}

fn proposal(protocol: u8, transforms: &[Payload]) -> Payload {
    (PROPOSAL, bytes![[1, protocol, 0, transforms.len() as u8], chain(transforms)])
}

/// An offer of each cipher, with SHA-1 and for a day.
fn association_v1(ciphers: &[u8]) -> Payload {
    let offer = |&cipher: &u8| {
        (
            TRANSFORM,
            bytes![[1, 1, 0, 0], [0x80, 1, 0, cipher], [0x80, 2, 0, 2], [0, 12, 0, 4, 0, 1, 0x51, 0x80]],
        )
    };
    (
        SA_V1,
        bytes![[0, 0, 0, 1, 0, 0, 0, 1], chain(&[proposal(1, &Vec::from_iter(ciphers.iter().map(offer)))])],
    )
}

fn association_v2(protocol: u8, algorithms: &[(u8, u8)]) -> Payload {
    let transforms = algorithms.iter().map(|&(kind, number)| (TRANSFORM, vec![kind, 0, 0, number]));
    (SA_V2, chain(&[proposal(protocol, &Vec::from_iter(transforms))]))
}

fn opening_v2(protocol: u8, algorithms: &[(u8, u8)]) -> Vec<u8> {
    message(2, 34, 0x08, &[association_v2(protocol, algorithms)])
}

/// The server's choice of AES, in version 1.
pub fn choice() -> Vec<u8> {
    message(1, 2, 0, &[association_v1(&[7])])
}

pub fn cases() -> Vec<Case> {
    let strong = [(1, 20), (2, 5), (4, 19)];
    let encrypted = message(1, 2, 1, &[(NONCE_V1, vec![0xee; 12])]);
    let answer = [
        association_v2(1, &strong),
        (KEY_EXCHANGE_V2, bytes![[0, 19, 0, 0], "public"]),
        (NONCE_V2, bytes!["once"]),
        (NOTIFY, vec![0, 0, 0x40, 4]),
    ];
    vec![
        Case::udp("main mode", 500, "ike")
            .client(message(1, 2, 0, &[association_v1(&[7, 5]), (VENDOR_V1, vec![0x4a, 0x13])]))
            .server(choice())
            .client(message(1, 2, 0, &[(KEY_EXCHANGE_V1, bytes!["key"]), (NONCE_V1, bytes!["nonce"])]))
            .client(&encrypted)
            .gives(INITIATOR_SPI, ["a1a1a1a1a1a1a1a1"; 3])
            .gives(RESPONDER_SPI, ["b2b2b2b2b2b2b2b2"])
            .gives(VENDOR, ["4a13"])
            .gives(KEY_EXCHANGE, ["key"])
            .gives(NONCE, ["nonce"])
            .gives_numbers(KEY_EXCHANGE_LENGTH, [3])
            .gives_numbers(NONCE_LENGTH, [5])
            .gives_numbers(CHOSEN_ATTRIBUTE, [value_of(1, 7), value_of(2, 2), value_of(12, 86_400)])
            .lacks(common::EVENT),
        Case::udp("version 2", 500, "ike")
            .client(opening_v2(1, &strong))
            .server(message(2, 34, 0x20, &answer))
            .client(message(2, 35, 0x08, &[(ENCRYPTED, vec![0xee; 20]), (NONCE_V2, bytes!["inside"])]))
            .gives_numbers(EXCHANGE_TYPE, [34, 34, 35])
            .gives(KEY_EXCHANGE, ["public"])
            .gives(NONCE, ["once"])
            .gives_numbers(CHOSEN_ATTRIBUTE, [value_of(1, 20), value_of(13, 5), value_of(4, 19)])
            .lacks(common::EVENT),
        Case::udp("a lone offer", 500, "ike")
            .client(choice())
            .gives(MESSAGE, [choice()])
            .gives(NEGOTIATED, [[1, 0, 0, 0, 1]]),
        Case::udp("weak algorithms", 500, "ike")
            .client(opening_v2(1, &[(1, 3), (2, 2), (3, 2), (4, 2)]))
            .gives(common::EVENT, [WEAK_ENCRYPTION, WEAK_PRF, WEAK_INTEGRITY, WEAK_GROUP]),
        Case::udp("odd proposals", 500, "ike")
            .client(opening_v2(2, &[(2, 0), (9, 1)]))
            .server(message(1, 2, 0, &[association_v1(&[7, 5])]))
            .gives(
                common::EVENT,
                [INVALID_PROPOSAL, UNKNOWN_PROPOSAL, NO_GROUP, NO_ENCRYPTION, NO_INTEGRITY, SEVERAL_CHOSEN],
            ),
        Case::udp("damaged IKE", 500, "ike")
            .client(&choice()[..40])
            .client([0xff])
            .client("noise")
            .gives(common::EVENT, [MALFORMED_DATA; 2]),
    ]
}
