//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;
use nidsd_types::Direction::ToClient;

use super::buffers::*;
use super::link::{BLOCK_SIZE, CRC};
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, Step};

const MASTER: [u8; 5] = [0xc4, 10, 0, 1, 0];
const OUTSTATION: [u8; 5] = [0x44, 1, 0, 10, 0];

fn frame(link: [u8; 5], data: impl AsRef<[u8]>) -> Vec<u8> {
    let (data, checked) = (data.as_ref(), |block: &[u8]| bytes![block, CRC.checksum(block).to_le_bytes()]);
    let header = bytes![[5, 0x64, 5 + data.len() as u8], link];
    [&header[..]].into_iter().chain(data.chunks(BLOCK_SIZE)).flat_map(checked).collect()
}

/// A fragment, in as many frames as it needs.
fn frames(link: [u8; 5], fragment: impl AsRef<[u8]>) -> Vec<u8> {
    let segments = fragment.as_ref().chunks(249);
    let last = segments.len() - 1;
    let header = |at| u8::from(at == last) << 7 | u8::from(at == 0) << 6 | (at % 64) as u8;
    segments.enumerate().flat_map(|(at, segment)| frame(link, bytes![[header(at)], segment])).collect()
}

fn case(name: &'static str) -> Case {
    Case::tcp(name, 20000, "dnp3")
}

fn damaged(mut frame: Vec<u8>, at: usize) -> Vec<u8> {
    frame[at] ^= 1;
    frame
}

pub fn cases() -> Vec<Case> {
    let poll = [0xc1, 1, 60, 2, 6, 30, 1, 0, 0, 9, 1, 2, 0x17, 2, 4, 5];
    let values = bytes![
        [0xc1, 129, 0x90, 0],
        [1, 1, 0, 3, 4, 0b10],
        [30, 2, 0x17, 1, 7, 1, 0xfe, 0xff],
        [32, 7, 0x28, 1, 0, 9, 0, 0x21],
        1.5f32.to_le_bytes(),
        [1, 2, 0, 0, 0, 0],
    ];
    let operate = [0xc2, 4, 12, 1, 0x17, 1, 3, 0x81, 1, 100, 0, 0, 0, 0, 0, 0, 0, 0];
    let login = bytes![[0xc3, 29, 70, 2, 0x5b, 1, 21, 0, 12, 0, 3, 0, 15, 0, 6, 0, 0, 0, 0, 0], "annsecret"];
    let block = bytes![[0xc4, 129, 0, 0, 70, 5, 0x5b, 1, 0x34, 1], [0; 8], [b'x'; 300]];
    let strings = bytes![
        [0xf0, 130, 0, 0, 110, 3, 0, 0, 0],
        "abc",
        [0, 252, 0, 0, 0, 1, 4],
        "Acme",
        [20, 5, 7, 1, 9, 0, 0, 0]
    ];
    let (asked, other_station) = (frames(MASTER, poll), [0xc4, 11, 0, 1, 0]);
    vec![
        case("a poll")
            .client(&asked)
            .server(frames(OUTSTATION, &values))
            .gives_numbers(FUNCTION, [1, 129])
            .gives(DATA, [&poll[..], &values])
            .gives_numbers(INDICATIONS, [0x9000])
            .gives_numbers(OBJECT, [0x3c02, 0x1e01, 0x102, 0x101, 0x1e02, 0x2007])
            .gives(ENVELOPE, [MASTER, OUTSTATION].map(|link| bytes![link, [1, 0, 0, 8, 0, 0, 0, 64, 0]]))
            .lacks(EVENT),
        case("a command, a file and strings")
            .client(bytes![frame([0xc9, 10, 0, 1, 0], ""), frames(MASTER, operate), frames(MASTER, &login)])
            .server(bytes![frames(OUTSTATION, &block), frames(OUTSTATION, &strings)])
            .gives_numbers(OBJECT, [0xc01, 0x4602, 0x4605, 0x6e03, 252, 0x1405])
            .counts(Counter::UnparsedBytes, 0)
            .lacks(EVENT),
        case("segments that interleave and repeat")
            .client(frame(MASTER, [0x40, 0xc0]))
            .client(frames(other_station, [0xc0, 23]))
            .client(frame(MASTER, [1, 1, 60]).repeat(2))
            .client(frame(MASTER, [0x82, 1, 6]))
            .gives(DATA, [&[0xc0, 23][..], &[0xc0, 1, 60, 1, 6]]),
        case("bad frames")
            .client(bytes![damaged(asked.clone(), 8), asked, damaged(asked.clone(), 12)])
            .client(bytes![frame(MASTER, ""), frames(MASTER, [0xc0]), "noise", asked])
            .gives_numbers(FUNCTION, [1, 1])
            .gives(EVENT, [BAD_LINK_CRC, BAD_TRANSPORT_CRC, LEN_TOO_SMALL, LEN_TOO_SMALL]),
        case("bad objects")
            .with_option("dnp3.max-objects", 2)
            .client(frames(MASTER, [0xc0, 2, 99, 1, 7, 1, 0]))
            .client(frames(MASTER, [0xc0, 2, 1, 1, 1, 0, 0, 0, 0x40]))
            .client(&asked)
            .gives(EVENT, [UNKNOWN_OBJECT, TOO_MANY_POINTS, TOO_MANY_OBJECTS]),
        case("points that take no bytes")
            .client(frames(MASTER, [0xc0, 2, 70, 8, 8, 0, 0x40]))
            .gives(EVENT, [UNKNOWN_OBJECT]),
        case("a long fragment")
            .client(frames(MASTER, bytes![[0xc0, 2], [0; 16100]]))
            .gives(EVENT, [TOO_LONG_REASSEMBLY]),
        case("a flood").with_option("dnp3.max-tx", 2).client(asked.repeat(5)).gives(EVENT, [FLOODED]),
        case("a gap")
            .server(&frames(OUTSTATION, &block)[..100])
            .step(Step::Gap(ToClient, 50))
            .server(bytes![&frames(OUTSTATION, &block)[150..], frames(OUTSTATION, &strings)])
            .gives_numbers(FUNCTION, [129, 130])
            .lacks(EVENT),
        Case::udp("datagrams", 20000, "dnp3")
            .client(asked.repeat(2))
            .server(frames(OUTSTATION, &values))
            .gives_numbers(FUNCTION, [1, 1, 129]),
        Case::tcp("another port", 4000, "dnp3").client(&asked).gives_numbers(FUNCTION, [1]),
        Case::tcp("a wrong CRC on another port", 4000, None).client(damaged(asked.clone(), 8)),
    ]
}
