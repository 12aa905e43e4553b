//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use crate::bytes;
use crate::sample::{Case, prefixed};
use crate::{common, http};

pub const PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// The first two requests of RFC 7541, appendix C.4.
pub const FIRST: &[u8] = b"\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff";
const SECOND: &[u8] = b"\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf";

pub fn frame(kind: u8, flags: u8, stream: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![prefixed(3, &payload)[..3], [kind, flags, 0, 0, 0, stream], payload]
}

pub fn literal(name: &str, value: &str) -> Vec<u8> {
    bytes![[0], prefixed(1, name), prefixed(1, value)]
}

pub fn cases() -> Vec<Case> {
    let pseudo = ":method: GET\r\n:scheme: http\r\n:path: /\r\n:authority: www.example.com\r\n";
    let upload =
        bytes![[0x83], literal(":path", "/a/../%62"), literal(":authority", "a"), literal("host", "b")];
    let overlong_dns = |first: u8, length| {
        let head = bytes![[first], literal("content-type", "application/dns-message")];
        bytes![frame(1, 4, 1, head), frame(0, 1, 1, vec![0; length])]
    };
    vec![
        Case::tcp("interleaved streams", 8080, "http2")
            .server(frame(4, 0, 0, ""))
            .client(bytes![
                PREFACE,
                frame(1, 5, 1, FIRST),
                frame(1, 1, 3, &SECOND[..6]),
                frame(9, 4, 3, &SECOND[6..])
            ])
            .server(bytes![frame(1, 4, 3, [0x8d]), frame(1, 4, 1, [0x88]), frame(0, 0, 1, "he")])
            .server(bytes![frame(0, 9, 3, "\x02gone\0\0"), frame(0, 1, 1, "re")])
            .gives(http::buffers::HOST, ["www.example.com"; 2])
            .gives(http::buffers::REQUEST_LINE, ["GET / HTTP/2\r\n"; 2])
            .gives(
                http::buffers::HEADER,
                [
                    pseudo,
                    &format!("{pseudo}cache-control: no-cache\r\n"),
                    ":status: 404\r\n",
                    ":status: 200\r\n",
                ],
            )
            .gives(http::buffers::STATUS_CODE, ["404", "200"])
            .gives(common::FILE_DATA, ["gone", "here"]),
        Case::tcp("upload", 80, "http2")
            .client(bytes![
                PREFACE,
                frame(1, 4, 1, upload),
                frame(0, 1, 1, "data"),
                frame(1, 5, 3, [0x41, 9])
            ])
            .gives(http::buffers::URI, ["/b"])
            .gives(http::buffers::REQUEST_BODY, ["data"])
            .gives(common::EVENT, ["http2.authority_host_mismatch", "http2.invalid_frame_data"]),
        Case::tcp("a response that crosses its reset", 80, "http2")
            .client(bytes![PREFACE, frame(1, 5, 1, bytes![[0x82], literal(":path", "/a.exe")])])
            .client(frame(3, 0, 1, [0, 0, 0, 8]))
            .server(bytes![frame(1, 4, 1, [0x88]), frame(0, 1, 1, "MZ")])
            .gives(common::FILE_NAME, ["/a.exe"]),
        Case::tcp("control frames", 80, "http2")
            .client(bytes![
                PREFACE,
                frame(8, 0, 0, [0, 0, 1, 0]),
                frame(2, 0, 1, [0, 0, 0, 0, 7]),
                frame(3, 0, 1, [0, 0, 0, 8])
            ])
            .gives_numbers(FRAME_TYPE, [8, 2, 3])
            .gives_numbers(WINDOW, [256])
            .gives_numbers(PRIORITY, [7])
            .gives_numbers(ERROR_CODE, [8]),
        Case::tcp("settings and single entries", 80, "http2")
            .client(bytes![PREFACE, frame(4, 0, 0, [0, 3, 0, 0, 0, 9]), frame(4, 1, 0, "")])
            .client(frame(1, 0x25, 1, bytes![[0, 0, 0, 0, 7, 0x25], literal("a", "b")]))
            .gives_numbers(SETTING, [3 << 32 | 9])
            .gives_numbers(FRAME_TYPE, [4, 4, 1])
            .gives_numbers(PRIORITY, [7])
            .gives_numbers(SIZE_UPDATE, [5])
            .gives(HEADER_NAME, ["a"])
            .gives(CONTROL_FRAME, [[0, 4, 0, 0, 0, 0, 0, 3, 0, 0, 0, 9]])
            .gives(HEADERS_FRAME, [[0, 1, 0, 0, 0, 1, 7]])
            .lacks(common::EVENT),
        Case::tcp("anomalies", 80, "http2")
            .client(bytes![
                PREFACE.replace("SM", "XX"),
                frame(6, 0, 0, "x"),
                frame(0, 0, 0, ""),
                frame(9, 4, 1, "")
            ])
            .client(frame(1, 5, 1, bytes![[0x82], literal(":authority", "me@a")]))
            .server(frame(1, 5, 1, bytes![[0x88], literal("content-range", "x")]))
            .gives(
                common::EVENT,
                [
                    "http2.invalid_client_magic",
                    "http2.invalid_frame_length",
                    "http2.data_stream_zero",
                    "http2.continuation_without_headers",
                    "http2.userinfo_in_uri",
                    "http2.invalid_range",
                ],
            ),
        Case::tcp("an overlong DNS request", 80, "http2")
            .client(bytes![PREFACE, overlong_dns(0x83, 1 << 16)])
            .gives(common::EVENT, ["http2.dns_request_too_long"]),
        Case::tcp("an overlong DNS response", 80, "http2")
            .client(PREFACE)
            .server(overlong_dns(0x88, 1 + (1 << 16)))
            .gives(common::EVENT, ["http2.long_frame_data", "http2.dns_response_too_long"]),
        Case::tcp("upgrade and push", 80, "http2")
            .client("GET /up HTTP/1.1\r\nHost: a\r\nUpgrade: h2c\r\n\r\n")
            .server(bytes![
                "HTTP/1.1 101 Go\r\nUpgrade: h2c\r\n\r\n",
                frame(5, 4, 1, bytes![[0, 0, 0, 2], FIRST])
            ])
            .server(bytes![frame(1, 4, 1, [0x88]), frame(0, 1, 1, "page")])
            .client(PREFACE)
            .gives(http::buffers::URI, ["/up", "/up", "/"])
            .gives(http::buffers::STATUS_CODE, ["101", "200"])
            .gives(common::FILE_DATA, ["page"]),
    ]
}
