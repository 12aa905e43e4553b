//! Conversations, for the tests and as the seeds of the fuzzer.

use flate2::{Compress, Compression, FlushCompress};
use nidsd_types::{Counter, Direction};

use super::buffers::*;
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, Step};

const KEY: [u8; 4] = [1, 2, 3, 4];

fn header(first: u8, length: usize, mask_bit: u8) -> Vec<u8> {
    match length {
        0..126 => vec![first, mask_bit | length as u8],
        126..0x4000 => bytes![[first, mask_bit | 126], (length as u16).to_be_bytes()],
        _ => bytes![[first, mask_bit | 127], (length as u64).to_be_bytes()],
    }
}

fn plain(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![header(first, payload.as_ref().len(), 0), payload]
}

fn masked(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let hidden =
        Vec::from_iter(payload.as_ref().iter().zip(KEY.iter().cycle()).map(|(byte, key)| byte ^ key));
    bytes![header(first, hidden.len(), 0x80), KEY, hidden]
}

/// Each message may refer to those before it.
fn deflated<const N: usize>(messages: [&[u8]; N]) -> [Vec<u8>; N] {
    let mut stream = Compress::new(Compression::best(), false);
    messages.map(|message| {
        let mut bytes = Vec::with_capacity(1024);
        stream.compress_vec(message, &mut bytes, FlushCompress::Sync).expect("there is room");
        bytes[..bytes.len() - 4].to_vec()
    })
}

fn upgraded(name: &'static str) -> Case {
    Case::tcp(name, 80, "websocket")
        .client("GET /chat HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n\r\n")
        .server("HTTP/1.1 101 Switching\r\nUpgrade: WebSocket\r\n\r\n")
}

pub fn cases() -> Vec<Case> {
    let text = "the same words, the same words";
    let [first, second] = deflated([text.as_bytes(); 2]);
    let [bomb, after_bomb] = deflated([&bytes![[b'a'; 20_000], "the end"], b"the end"]);
    let large = Vec::from_iter((0..17_000).map(|at| b'a' + (at % 23) as u8));
    vec![
        upgraded("a chat")
            .client(masked(0x81, "hello"))
            .server(bytes![plain(0x82, [7; 200]), plain(0x88, [3, 232])])
            .gives(PAYLOAD, [&b"hello"[..], &[7; 200], &[3, 232]])
            .gives_numbers(OPCODE, [1, 2, 8])
            .gives_numbers(FLAGS, [0x80; 3])
            .gives_numbers(MASK, [0x0102_0304])
            .lacks(EVENT),
        upgraded("fragments around a ping")
            .client(bytes![masked(1, "one "), masked(0x89, "?"), masked(0, "two "), masked(0x80, "three")])
            .gives(PAYLOAD, ["one ", "?", "two ", "one two three"]),
        upgraded("compression")
            .client(bytes![masked(0xc1, &first), masked(0x41, &second[..1]), masked(0x80, &second[1..])])
            .server(plain(0xc2, b"\xffother"))
            .gives(PAYLOAD, [text.as_bytes(), b"", text.as_bytes(), b"\xffother"])
            .counts(Counter::DecompressionErrors, 1),
        upgraded("a frame of several blocks").client(masked(0x82, &large)).gives(PAYLOAD, [&large]),
        upgraded("limits")
            .with_option("websocket.max-payload-size", 8)
            .server(bytes![plain(0x81, "0123456789"), plain(1, "abcde"), plain(0x80, "fghij")])
            .gives(PAYLOAD, ["01234567", "abcde", "abcdefgh", "fghij"])
            .gives(EVENT, [LONG_FRAME, LONG_MESSAGE]),
        upgraded("a bomb")
            .with_option("websocket.max-payload-size", 100)
            .server(bytes![plain(0xc1, bomb), plain(0xc1, after_bomb)])
            .gives(PAYLOAD, [&[b'a'; 100][..], b"the end"])
            .gives(EVENT, [BOMB]),
        upgraded("gaps")
            .server(b"\x81\x0acut")
            .step(Step::Gap(Direction::ToClient, 3))
            .server(bytes!["rest", plain(0x81, "next")])
            .step(Step::Gap(Direction::ToClient, 30))
            .server(bytes!["end of one", plain(0x81, "found")])
            .gives(PAYLOAD, ["cut", "next", "found"]),
    ]
}
