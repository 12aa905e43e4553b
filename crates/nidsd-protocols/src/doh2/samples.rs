//! Conversations, for the tests and as the seeds of the fuzzer.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::buffers::*;
use crate::dns::buffers::{ANSWER_NAME, QUERY};
use crate::http2::samples::{PREFACE, frame, literal};
use crate::sample::Case;
use crate::{bytes, http};

const QUESTION: &[u8] = b"\x04evil\x07example\0\0\x01\0\x01";

pub fn cases() -> Vec<Case> {
    let query = bytes![[0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0], QUESTION];
    let answer = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 192, 0, 2, 7];
    let response = bytes![[0, 0, 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0], QUESTION, answer];
    let (kind, encoded) =
        (literal("content-type", "application/dns-message"), URL_SAFE_NO_PAD.encode(&query));
    let head = |method: u8, path: &str| {
        bytes![
            [method],
            literal(":path", path),
            literal(":authority", "DNS.example:80"),
            literal("user-agent", "dig")
        ]
    };
    vec![
        Case::tcp("a GET", 80, "doh2")
            .client(bytes![PREFACE, frame(1, 5, 1, head(0x82, &format!("/q?a=b&dns={encoded}")))])
            .server(bytes![frame(1, 4, 1, bytes![[0x88], kind]), frame(0, 1, 1, &response)])
            .client(frame(1, 5, 3, head(0x82, "/page")))
            .gives(QUERY, ["evil.example"])
            .gives(ANSWER_NAME, ["evil.example"])
            .gives(METHOD, ["GET"])
            .gives_in("http2", http::buffers::HOST, ["dns.example"; 2]),
        Case::tcp("a POST", 80, "doh2")
            .client(bytes![PREFACE, frame(1, 4, 1, bytes![head(0x83, "/%71"), kind])])
            .client(bytes![frame(0, 0, 1, &query[..9]), frame(0, 1, 1, &query[9..])])
            .gives(QUERY, ["evil.example"])
            .gives(HOST, ["dns.example"])
            .gives(RAW_URI, ["/%71"])
            .gives(URI, ["/q"])
            .gives(USER_AGENT, ["dig"]),
        Case::tcp("a parameter that is no DNS", 80, "http2")
            .client(bytes![PREFACE, frame(1, 5, 1, head(0x82, "/setup?dns=192.0.2.1"))]),
    ]
}
