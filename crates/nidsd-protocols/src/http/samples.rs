//! Conversations, for the tests and as the seeds of the fuzzer.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use nidsd_types::Counter::{BodyPastLimitBytes, DecompressionErrors, UnparsedBytes};
use nidsd_types::Direction::ToClient;

use super::buffers::*;
use crate::bytes;
use crate::common;
use crate::sample::{Case, Step, prefixed};

const GET: &str = "GET /f HTTP/1.0\r\n\r\n";
const BROTLI: &[u8] = b"\xa0\x00\x10brotli text\x03";

fn case(name: &'static str) -> Case {
    Case::tcp(name, 80, "http")
}

macro_rules! compress {
    ($encoder:ident, $data:expr) => {{
        let mut encoder = $encoder::new(Vec::new(), Compression::default());
        encoder.write_all($data.as_ref()).unwrap();
        encoder.finish().unwrap()
    }};
}

fn coded(coding: &str, body: &[u8]) -> Vec<u8> {
    bytes![
        format!("HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nContent-Length: {}\r\n\r\n", body.len()),
        body
    ]
}

pub fn cases() -> Vec<Case> {
    [heads(), targets(), bodies(), odd_bodies(), anomalies(), irregular_heads()].concat()
}

fn odd_bodies() -> Vec<Case> {
    let refused = |name, framing| {
        case(name)
            .client(format!("PUT /a HTTP/1.1\r\nExpect: 100-continue\r\n{framing}\r\n\r\n"))
            .server("HTTP/1.1 413 Large\r\nContent-Length: 0\r\n\r\n")
    };
    let next = "GET /b HTTP/1.1\r\n\r\n";
    // Two frames (RFC 8878): a raw block, and a run of one byte.
    let zstd = b"\x28\xb5\x2f\xfd\x20\x02\x11\0\0ab\x28\xb5\x2f\xfd\x20\x04\x23\0\0c";
    let gzip = compress!(GzEncoder, "zipped");
    vec![
        refused("refused upload", "Content-Length: 900").client(next).gives(URI, ["/a", "/b"]),
        refused("refused chunks", "Transfer-Encoding: chunked").client(next).gives(URI, ["/a", "/b"]),
        refused("refused, but sent", "Content-Length: 4")
            .client(bytes!["body", next])
            .gives(REQUEST_BODY, ["body"])
            .gives(URI, ["/a", "/b"]),
        refused("refused, but sent last", "Content-Length: 4").client("body").gives(REQUEST_BODY, ["body"]),
        case("zstd").server(coded("zstd", zstd)).gives(common::FILE_DATA, ["abcccc"]),
        case("gzip as a transfer coding")
            .server(format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n{:x}\r\n", gzip.len()))
            .server(bytes![gzip, "\r\n0\r\n\r\n"])
            .gives(common::FILE_DATA, ["zipped"]),
        case("a chunk's size is lost")
            .server("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
            .step(Step::Gap(ToClient, 5))
            .server("later\r\n")
            .gives(common::FILE_DATA, ["a", "later\r\n"]),
        case("extended file name")
            .server("HTTP/1.1 200 OK\r\nContent-Disposition: inline; filename=a; filename*=UTF-8''%C3%A9.exe\r\n\r\nx")
            .gives(common::FILE_NAME, ["\u{e9}.exe"]),
        case("many cookies")
            .client(format!("GET / HTTP/1.1\r\n{}\r\n", "Cookie: a=1\r\n".repeat(200)))
            .gives(COOKIE, [["a=1"; 200].join(", ")]),
    ]
}

fn heads() -> Vec<Case> {
    let named = "Host: WWW.Example.com:81\r\nUser-Agent: ua\r\nAccept: */*\r\nAccept-Encoding: br\r\n\
                 Accept-Language: fr\r\nReferer: /r\r\nConnection: close\r\nContent-Type: a/b\r\n";
    vec![
        Case::tcp("a body's length as it was sent", 80, "http")
            .client("HEAD / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n")
            .server("HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n")
            .server("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n")
            .server("HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nshort")
            .gives_numbers(BODY_LENGTH, [0, 10, 5]),
        case("request")
            .client(format!("GET /a HTTP/1.1\r\n{named}\r\n"))
            .gives(METHOD, ["GET"])
            .gives(REQUEST_LINE, ["GET /a HTTP/1.1"])
            .gives(PROTOCOL, ["HTTP/1.1"])
            .gives(HOST, ["www.example.com"])
            .gives(RAW_HOST, ["WWW.Example.com:81"])
            .gives_numbers(PORT, [81])
            .gives(USER_AGENT, ["ua"])
            .gives(ACCEPT, ["*/*"])
            .gives(ACCEPT_ENCODING, ["br"])
            .gives(ACCEPT_LANGUAGE, ["fr"])
            .gives(REFERER, ["/r"])
            .gives(CONNECTION, ["close"])
            .gives(CONTENT_TYPE, ["a/b"])
            .gives(HEADER, [named])
            .gives(START, [format!("GET /a HTTP/1.1\r\n{named}\r\n")])
            .lacks(COOKIE)
            .lacks(REQUEST_BODY)
            .lacks(common::EVENT),
        case("untidy headers")
            .client("\r\nGET  /a b  HTTP/1.0\nA:%41\n c\nCookie: x=%2541\nUser-Agent:\na : d \nCookie: y\n\n")
            .gives(RAW_URI, ["/a b"])
            .gives(HEADER, ["A: %41 c, d\r\nUser-Agent: \r\n"])
            .gives(RAW_HEADER, ["A:%41\n c\nCookie: x=%2541\nUser-Agent:\na : d \nCookie: y\n\n"])
            .gives(HEADER_NAMES, ["\r\nA\r\nCookie\r\nUser-Agent\r\n\r\n"])
            .gives(REQUEST_HEADER, ["A: %41 c, d", "Cookie: x=%2541, y", "User-Agent: "])
            .gives(USER_AGENT, [""])
            .gives(COOKIE, ["x=%2541, y"])
            .gives(SNORT3_COOKIE, ["x=A, y"])
            .gives(SNORT3_HEADER, ["A:A\n c\nUser-Agent:\na : d \n"])
            .gives(common::EVENT, ["http.request_header_repetition"]),
        case("response")
            .client(GET)
            .server("HTTP/1.1 100 Continue\r\n\r\n")
            .server("HTTP/1.1 302 Not Here\r\nServer: s\r\nLocation: /l\r\nSet-Cookie: c\r\n\r\n")
            .gives(STATUS_CODE, ["302"])
            .gives(STATUS_MESSAGE, ["Not Here"])
            .gives(RESPONSE_LINE, ["HTTP/1.1 302 Not Here"])
            .gives(SERVER, ["s"])
            .gives(LOCATION, ["/l"])
            .gives(COOKIE, ["c"])
            .gives(HEADER, ["Server: s\r\nLocation: /l\r\n"])
            .gives(RESPONSE_HEADER, ["Server: s", "Location: /l", "Set-Cookie: c"])
            .gives(SNORT2_HEADER, ["\r\n", "\r\nServer: s\r\nLocation: /l\r\nSet-Cookie: c\r\n\r\n"])
            .lacks(common::FILE_DATA),
        case("what only a log shows")
            .client("GET http://a:8080/ HTTP/1.0\r\nX-Forwarded-For: b\r\n\r\n")
            .server("HTTP/1.1 206 Part\r\nContent-Range: bytes 0-1/9\r\n\r\nab")
            .gives_numbers(PORT, [8080])
            .gives(FORWARDED_FOR, ["b"])
            .gives(CONTENT_RANGE, ["bytes 0-1/9"])
            .gives(REQUEST_HEADER_LIST, [bytes![prefixed(4, "X-Forwarded-For"), prefixed(4, "b")]])
            .gives(RESPONSE_HEADER_LIST, [bytes![prefixed(4, "Content-Range"), prefixed(4, "bytes 0-1/9")]])
            .lacks(common::EVENT),
        case("a path is no host").client("CONNECT / HTTP/1.1\r\nHost: a\r\n\r\n").gives(HOST, ["a"]),
        case("HTTP/0.9")
            .client("GET /old\r\n")
            .server("<html>")
            .gives(common::FILE_NAME, ["/old"])
            .gives(common::FILE_DATA, ["<html>"]),
    ]
}

fn targets() -> Vec<Case> {
    let forms = [
        ["/a+b?c+d", "/a+b?c+d", "/a b?c d"],
        ["/a//b/./c/../D%2fe\\f?x=%41//../", "/a/b/D/e/f?x=A//../", "/a/b/D/e/f?x=A//../"],
        ["/%2541%zz%4", "/%41%zz%4", "/A%zz%4"],
        ["/%u0041%uff21", "/AA", "/AA"],
        ["/../../a/b/..", "/a", "/a"],
        ["http://u:p@host:1/p?q", "/p?q", "/p?q"],
    ];
    let request = |[raw, suricata, snort]: [&'static str; 3]| {
        case(raw)
            .client(format!("GET {raw} HTTP/1.0\r\n\r\n"))
            .gives(RAW_URI, [raw])
            .gives(URI, [suricata])
            .gives(SNORT2_URI, [snort])
            .gives(SNORT3_URI, [snort])
    };
    let overlong = case("overlong UTF-8").client("GET /a/..%c0%afb HTTP/1.0\r\n\r\n").gives(URI, ["/b"]);
    let backslash = case("backslash in a query")
        .client("GET /?\\ HTTP/1.0\r\n\r\n")
        .gives(SNORT2_URI, ["/?\\"])
        .gives(SNORT3_URI, ["/?/"]);
    forms.map(request).into_iter().chain([overlong, backslash]).collect()
}

fn bodies() -> Vec<Case> {
    let form = "--b\r\nContent-Disposition: form-data; name=\"x\"\r\n\r\n1\r\n\
                --b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a;b.exe\"\r\n\r\nMZ\r\n--b--\r\n";
    let named_member = bytes![[0x1f, 0x8b, 8, 12], [0; 6], "\x01\0xname\0", compress!(DeflateEncoder, "ur")];
    let form_head = "POST / HTTP/1.0\r\nContent-Type: multipart/form-data; boundary=b\r\n";
    vec![
        Case::tcp("parameters, trailers and a script", 80, "http")
            .client("POST /?a=1+%32&b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n7\r\n\0&c=%26\r\n0\r\nT: 1\r\n\r\n")
            .server("HTTP/1.1 200 OK\r\nContent-Length: 40\r\n\r\n<p><script>eval(x + 'a' + 'b')</script>\n")
            .gives(crate::common::EXTRACT, ["\0a=1 2", "\x01T: 1\r\n", "\0c=&", "\x02eval(var_0000+'ab')"]),
        case("plain upload")
            .client("POST /up?x HTTP/1.0\r\nContent-Length: 9\r\n\r\na=%2541+b")
            .gives(CONTENT_LENGTH, ["9"])
            .gives(REQUEST_BODY, ["a=%2541+b"])
            .gives(SNORT3_BODY, ["a=%2541+b"])
            .gives(SNORT3_CLIENT_BODY, ["a=A+b"])
            .gives(common::FILE_NAME, ["/up"])
            .gives(common::FILE_DATA, ["a=%2541+b"]),
        case("multipart upload")
            .client(format!("{form_head}Content-Length: {}\r\n\r\n{form}", form.len()))
            .gives(REQUEST_BODY, [form])
            .gives(common::FILE_NAME, ["a;b.exe"])
            .gives(common::FILE_DATA, ["MZ"]),
        case("pipelining, HEAD and chunks")
            .client("HEAD /1 HTTP/1.0\r\n\r\nGET /2 HTTP/1.0\r\n\r\nGET /3 HTTP/1.0\r\n\r\n")
            .server("HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n")
            .server(
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\nT: v\r\n\r\n",
            )
            .server("HTTP/1.1 200 OK\r\nContent-Disposition: attachment; filename=x.zip\r\n\r\nPK")
            .gives(common::FILE_NAME, ["/2", "x.zip"])
            .gives(common::FILE_DATA, ["abc", "PK"])
            .counts(UnparsedBytes, 0),
        case("codings")
            .server(coded("gzip", &compress!(GzEncoder, "one")))
            .server(coded("deflate", &compress!(ZlibEncoder, "two")))
            .server(coded("deflate", &compress!(DeflateEncoder, "three")))
            .server(coded("gzip", &bytes![compress!(GzEncoder, "fo"), named_member]))
            .server(coded("br", BROTLI))
            .server(coded("br, gzip", &compress!(GzEncoder, BROTLI)))
            .gives(common::FILE_DATA, ["one", "two", "three", "four", "brotli text", "brotli text"])
            .counts(DecompressionErrors, 0),
        case("false coding")
            .client(GET)
            .server(coded("gzip", b"not gzip"))
            .gives(common::FILE_DATA, ["not gzip"])
            .gives(common::EVENT, ["http.gzip_decompression_failed"])
            .counts(DecompressionErrors, 1),
        case("bomb")
            .body_limit(4)
            .server(coded("gzip", &compress!(GzEncoder, [b'z'; 50_000])))
            .gives(common::FILE_DATA, ["zzzz"]),
        case("limit")
            .body_limit(4)
            .server(coded("identity", b"0123456789").repeat(2))
            .gives(common::FILE_DATA, ["0123", "0123"])
            .counts(BodyPastLimitBytes, 12),
        case("gaps")
            .server("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc")
            .step(Step::Gap(ToClient, 3))
            .server("ghi")
            .step(Step::Gap(ToClient, 500))
            .server("tailHTTP/1.1 404 No\r\n\r\nnext")
            .gives(common::FILE_DATA, ["abc", "ghi", "next"])
            .counts(UnparsedBytes, 4),
    ]
}

fn irregular_heads() -> Vec<Case> {
    let requests: [(&str, &[&str]); 10] = [
        ("GET /a%20b?to=%2520 HTTP/1.1\r\nHost: [::1]:80\r\nContent-Encoding: identity\r\n\r\n", &[]),
        (
            "GET /\n \n \n\n",
            &[
                "invalid_request_field_folding",
                "request_field_missing_colon",
                "request_line_missing_protocol",
            ],
        ),
        ("GET / HTTP/1.0", &["request_line_incomplete"]),
        ("GET\t/\tHTTP/1.0\r\n\r\n", &["method_delim_non_compliant", "uri_delim_non_compliant"]),
        ("GET /%252e HTTP/1.0\r\n\r\n", &["double_encoded_uri"]),
        ("GET http://a..b:0/ HTTP/1.0\r\n\r\n", &["request_uri_host_invalid", "invalid_authority_port"]),
        ("GET / HTTP/1.0\r\nHost: a/b\r\n\r\n", &["request_header_host_invalid"]),
        ("GET / HTTP/1.0\r\nHost: a:b\r\n\r\n", &["request_header_host_invalid"]),
        ("GET / HTTP/1.0\r\n A(: b\r\n\r\n", &["request_header_invalid", "invalid_request_field_folding"]),
        (
            "GET / HTTP/1.0\r\nContent-Encoding: br, x, br\r\n\r\n",
            &["abnormal_ce_header", "too_many_encoding_layers"],
        ),
    ];
    let responses: [(&str, &[&str]); 7] = [
        ("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked", &[]),
        ("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK", &["100_continue_already_seen"]),
        ("HTTP/1.7 2XX OK", &["response_invalid_protocol", "response_invalid_status"]),
        ("HTTP/1.1 200 OK\r\nTransfer-Encoding: x", &["invalid_transfer_encoding_value_in_response"]),
        (
            "HTTP/1.0 200 OK\r\nTransfer-Encoding: xchunked",
            &["response_abnormal_transfer_encoding", "response_chunked_old_proto"],
        ),
        (
            "HTTP/1.1 206 OK\r\nContent-Range: 1-2\r\nContent-Type: multipart/byteranges",
            &["range_invalid", "response_multipart_byteranges"],
        ),
        ("HTTP/1.1 200 OK\r\n A(: b", &["response_header_invalid", "invalid_response_field_folding"]),
    ];
    let raising = |case: Case, names: &[&str]| {
        case.gives(common::EVENT, names.iter().map(|name| format!("http.{name}")))
    };
    let many = String::from_iter((0..1025).map(|number| format!("{number}:\n")));
    let mut cases = vec![raising(
        case("too many headers")
            .client(format!("GET / HTTP/1.0\r\n{many}\r\n"))
            .server(format!("HTTP/1.0 200 OK\r\n{many}\r\n")),
        &["request_too_many_headers", "response_too_many_headers"],
    )];
    cases.extend(requests.map(|(text, names)| raising(case(text).client(text), names)));
    cases.extend(
        responses
            .map(|(text, names)| raising(case(text).client(GET).server(bytes![text, "\r\n\r\n"]), names)),
    );
    cases
}

fn anomalies() -> Vec<Case> {
    let requests: [(&str, &[&str]); 7] = [
        ("GET / HTTP/1.1\r\n\r\n", &["missing_host_header"]),
        ("GET http://a/ HTTP/1.1\r\nHost: b\r\n\r\n", &["host_header_ambiguous"]),
        (" GET /\r\nA: b\r\n\r\n", &["request_line_leading_whitespace", "request_line_missing_protocol"]),
        ("GET / HTTP/1.0\r\nAuthorization: NTLM x\r\n\r\n", &["request_auth_unrecognized"]),
        ("GET / HTTP/1.0\r\nTransfer-Encoding: x\r\n\r\n", &["invalid_transfer_encoding_value_in_request"]),
        ("POST / HTTP/1.0\r\n\r\na=b", &["request_body_unexpected"]),
        (
            "PUT / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\na\r\nzz\r\n",
            &["request_chunk_extension", "invalid_request_chunk_len"],
        ),
    ];
    let events = |names: &[&str], side: &str| -> Vec<_> {
        names.iter().map(|name| format!("http.{}", name.replace('*', side))).collect()
    };
    let lengths = "oops\r\nContent-Length: x\r\nContent-Length: y\r\n\r\n";
    let length_events = [
        "*_field_missing_colon",
        "*_header_repetition",
        "duplicate_content_length_field_in_*",
        "invalid_content_length_field_in_*",
    ];
    let mut cases = requests
        .map(|(text, names)| case(text).client(text).gives(common::EVENT, events(names, "")))
        .to_vec();
    let long_line = format!("A: {}\r\n\r\n", "a".repeat(18_000));
    cases.extend([
        case("long lines")
            .client(bytes!["GET / HTTP/1.0\r\n", long_line])
            .server(bytes!["HTTP/1.0 200 OK\r\n", long_line])
            .gives(common::EVENT, ["http.request_field_too_long", "http.response_field_too_long"]),
        case("lengths")
            .client(bytes!["GET / HTTP/1.0\r\n", lengths])
            .server(bytes!["HTTP/1.0 200 OK\r\n", lengths])
            .gives(
                common::EVENT,
                [events(&length_events, "request"), events(&length_events, "response")].concat(),
            ),
        case("junk, and only an interim response")
            .client(GET)
            .server("junk\r\nHTTP/1.1 100 Continue\r\n\r\n")
            .gives(common::FILE_DATA, ["junk\r\n"]),
        case("bad chunks")
            .client(GET)
            .server("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\na\r\nzz\r\nrest")
            .gives(common::FILE_DATA, ["azz\r\nrest"])
            .gives(common::EVENT, ["http.response_chunk_extension", "http.invalid_response_chunk_len"]),
    ]);
    cases
}
