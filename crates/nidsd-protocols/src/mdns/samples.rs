//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, prefixed};

fn name(text: &str) -> Vec<u8> {
    bytes![text.split('.').flat_map(|label| prefixed(1, label)).collect::<Vec<_>>(), [0]]
}

fn header(flags: u16, counts: [u8; 4]) -> Vec<u8> {
    bytes![[0, 0], flags.to_be_bytes(), counts.map(|count| [0, count]).as_flattened()]
}

fn question(name: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![name, [0, 12, 0x80, 1]]
}

fn record(owner: &str, kind: u8, data: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![name(owner), [0, kind, 0x80, 1, 0, 0, 0, 120], prefixed(2, data)]
}

pub fn cases() -> Vec<Case> {
    let probe = bytes![header(0, [1, 0, 1, 0]), question(name("_ipp.local")), record("me.local", 1, [0; 4])];
    let announcement = bytes![
        header(0x8400, [0, 2, 0, 3]),
        record("_ipp.local", 12, name("hall._ipp.local")),
        record("hall._ipp.local", 16, "\x03a=1\x03b=2"),
        record("hall._ipp.local", 33, bytes![[0, 0, 0, 0, 2, 119], name("hall.local")]),
        record("hall.local", 1, [192, 0, 2, 7]),
        record("hall.local", 47, "next"),
    ];
    let asking = |name: Vec<u8>| bytes![header(0, [1, 0, 0, 0]), question(name)];
    vec![
        Case::udp("a printer", 5353, "mdns")
            .client(&probe)
            .client(&announcement)
            .gives(MESSAGE, [&probe, &announcement])
            .gives(QUERY_NAME, ["_ipp.local"])
            .gives(ANSWER_NAME, ["_ipp.local", "hall._ipp.local"])
            .gives(AUTHORITY_NAME, ["me.local"])
            .gives(ADDITIONAL_NAME, ["hall._ipp.local", "hall.local", "hall.local"])
            .lacks(EVENT),
        Case::udp("a target", 5353, "mdns")
            .client(&probe)
            .client(bytes![header(0x8400, [0, 1, 0, 0]), record("a", 12, name("b"))])
            .gives(RESPONSE_NAME, ["a", "b"]),
        Case::udp("noise on mDNS's port", 5353, None).client([0xee; 40]),
        Case::udp("anomalies", 5353, "mdns")
            .client(asking(vec![0xc0, 12]))
            .client(header(0, [0, 0, 0, 1]))
            .client(header(0, [0, 0, 1, 0]))
            .client(header(0x7800, [0; 4]))
            .client("short")
            .client(asking(name(&vec!["a".repeat(63); 17].join("."))))
            .client(asking(name(&["a"; 257].join("."))))
            .client(header(0x40, [0; 4]))
            .gives(EVENT, EVENTS),
    ]
}
