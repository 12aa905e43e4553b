//! Snort 3's options on the parts of a message, each with a value that matches and one that doesn't.

use nids::Dialect::Snort3;
use nidsd_testkit::messages::http_response;
use nidsd_testkit::traffic::{Capture, Connection};
use nidsd_testkit::wire;

use crate::keywords::{Choice, check};
use crate::rig::*;

const REQUEST: &str = "POST http://Www.%61.test:81/a/../b%20c?Id=1&q=x+%2527&id=2#end HTTP/1.1\r\nHost: h\r\n\
    Cookie: a=1; b=2\r\nX-Forwarded-For: 10.0.0.1, 10.0.0.9\r\nAge: 42\r\nTransfer-Encoding: chunked\r\n\r\n\
    e\r\nuser=%61dmin&e\r\n0\r\nSum: %41b\r\nSize: 14\r\n\r\n";
const PAGE: &[u8] = b"<p>eval(2)</p><script>var x = unescape('%62') + 'ad';\neval( x )</script>";

#[rustfmt::skip]
pub const ON_MESSAGES: &[Choice] = &[
    (Snort3, r#"http_param:"id"; content:"{}"; bufferlen:1;"#, "2", "1"),
    (Snort3, r#"http_param:"id", nocase; content:"{}";"#, "1", "3"),
    (Snort3, r#"http_param:"q"; content:"{}";"#, "x '", "id"),
    (Snort3, r#"http_param:"q"; content:"x"; http_param:"user"; content:"{}", depth 5;"#, "admin", "user"),
    (Snort3, r#"http_param:"{}"; content:!"zzz";"#, "user", "other"),
    (Snort3, r#"http_param:"{}";"#, "user", "use"),
    (Snort3, r#"flow:to_client; http_uri; content:"/b"; js_data; content:"{}";"#, "var var_0000='bad'|3b|eval(var_0000)", "eval(2)"),
    (Snort3, r#"http_decoded_uri; content:"{}";"#, "/a/../b c", "%20"),
    (Snort3, r#"http_uri:scheme; content:"{}";"#, "http", "test"),
    (Snort3, r#"http_uri:host; content:"{}"; bufferlen:10;"#, "Www.a.test", "81"),
    (Snort3, r#"http_raw_uri:port; content:"{}";"#, "81", "test"),
    (Snort3, r#"http_raw_uri:path; content:"{}", depth 5;"#, "/a/..", "http:"),
    (Snort3, r#"http_raw_uri:query; content:"{}";"#, "id=2", "end"),
    (Snort3, r#"http_uri:fragment; content:"{}";"#, "end", "id"),
    (Snort3, r#"http_header:field {}; content:!"zzz";"#, "age", "other"),
    (Snort3, r#"http_true_ip; content:"{}";"#, "10.0.0.9", "10.0.0.1"),
    (Snort3, r#"http_trailer; content:"{}";"#, "Sum: Ab", "Host"),
    (Snort3, r#"http_raw_trailer:field sum; content:"{}";"#, "%41b", "14"),
    (Snort3, "flow:to_server; http_num_headers:{};", "5", ">5"),
    (Snort3, "flow:to_client; http_num_cookies:{}, request;", "2", "0"),
    (Snort3, "http_num_trailers:{};", "2", "1"),
    (Snort3, "http_max_header_line:{};", "35", ">35"),
    (Snort3, "http_max_trailer_line:{};", "9", ">9"),
    (Snort3, "http_header_test:field age, check {};", "40<>50", "<42"),
    (Snort3, "http_header_test:field age, numeric {};", "true", "false"),
    (Snort3, "flow:to_server; http_header_test:field {}, absent;", "ag", "AGE"),
    (Snort3, "http_trailer_test:field size, check {};", "14", "15"),
    (Snort3, r#"http_version_match:"{}";"#, "1.0 1.1", "0.9 2.0 other malformed"),
    (Snort3, r#"http2_frame_header; content:"|04|", offset 3, depth 1; http2_frame_data; content:"{}", depth 2;"#, "|00 03|", "|00 00|"),
    (Snort3, "gtp_version:{};", "1", "2"),
    (Snort3, r#"gtp_type:"{}";"#, "1 0x10", "17"),
    (Snort3, r#"gtp_info:{}; content:"apn", offset 3;"#, "131", "14"),
    (Snort3, "pkt_num:{};", "3", ">99"),
];

#[test]
fn on_messages() {
    let mut capture = talk(&[REQUEST.into(), http_response("", PAGE)]);
    let http2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x06\x04\0\0\0\0\0\0\x03\0\0\0\x64";
    capture.add(Connection::new(client(), server(8080)).talk(&[http2]));
    capture.add([wire::udp(
        client(),
        server(2123),
        b"\x32\x10\0\x0c\0\0\0\0\0\x01\0\0\x0e\x07\x83\0\x03apn",
    )]);
    check(ON_MESSAGES, &capture);
}

#[test]
fn gtp_is_read_only_on_its_ports() {
    assert_eq!(sids_in(Snort3, &rule("gtp_version:1;"), &datagram(b"\x32\x10\0\0")), [0; 0]);
}

#[test]
fn a_parameter_is_found_anywhere_in_a_long_form() {
    let body =
        format!("a={}needle{}&{}last=1", "x".repeat(65_530), "y".repeat(70_000), "b=2&".repeat(20_000));
    let capture =
        talk(&[format!("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: {}\r\n\r\n{body}", body.len())]);
    let options = [
        r#""a"; content:"xneedley""#,
        r#""last"; content:"1""#,
        r#""b"; content:"y""#,
        r#""a"; content:"y", depth 1"#,
    ];
    let options = options.map(|it| format!("http_param:{it};"));
    assert_eq!(sid_set(scan(&numbered("http", &options.each_ref().map(String::as_str)), &capture)), [1, 2]);
}

/// One module, `M`, whose source is `Sheeeel x`.
fn document() -> Vec<u8> {
    use std::io::{Cursor, Write};

    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    let directory = b"\x01\x11\x30\x32\0\x02\0\0\0M\0\x31\0\x04\0\0\0\0\0\0\0";
    for (name, bytes) in [("dir", &directory[..]), ("M", b"\x01\x08\xb0\x08She\0\0l x")] {
        file.create_stream(name).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

#[test]
fn a_documents_macros_are_decompressed() {
    let download = |body: &[u8]| -> Capture {
        talk(&[
            b"GET / HTTP/1.1\r\nHost: h\r\n\r\n".into(),
            http_response("Content-Encoding: gzip\r\n", &gzip(body)),
        ])
    };
    let rules =
        numbered("file", &[r#"vba_data; content:"Sheeeel x";"#, r#"file_data; content:"Sheeeel x";"#]);
    assert_eq!(
        [&document()[..], b"Sheeeel x"].map(|body| sids_in(Snort3, &rules, &download(body))),
        [[1], [2]]
    );
}
