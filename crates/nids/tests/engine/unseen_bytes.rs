//! Bytes that were not seen are unknown: no test passes on their absence.

use nids::Direction::{ToClient, ToServer};
use nids::Frame;
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection};
use nidsd_testkit::wire::{self, ACK, PSH};

use crate::rig::*;

/// Each is true of a value that is `<start>`, filler and no more, and false once `<end>` follows. The last
/// five hold either way, and the start shows it.
const ON_THE_END: [&str; 15] = [
    r#"content:"<start>"; content:!"<end>";"#,
    r#"content:"<start>"; content:!"<end>"; distance:0;"#,
    r#"content:"<start>"; pcre:!"/<end>/";"#,
    r#"content:"<start>"; pcre:"/\.$/";"#,
    r#"content:"<start>"; pcre:"/^(?!.*<end>)/Rs";"#,
    r#"content:"<start>"; content:"."; endswith;"#,
    r#"content:"<start>"; content:"."; isdataat:!1,relative;"#,
    r#"content:"<start>"; bsize:<1010;"#,
    r#"content:"<start>"; isdataat:!1010;"#,
    r#"content:"<start>"; byte_jump:0,0,from_end,post_offset -1; content:"."; within:1;"#,
    r#"content:"<start>"; content:!"<end>"; within:8;"#,
    r#"content:"<start>"; pcre:!"/^<end>/R";"#,
    r#"pcre:"/<start\b.*>\B/";"#,
    r#"content:"<start>"; isdataat:5,relative;"#,
    r#"content:"<start>"; bsize:>10;"#,
];
const SURE: [u32; 5] = [11, 12, 13, 14, 15];

fn value(end: &str) -> Vec<u8> {
    format!("<start>{}{end}", ".".repeat(1000)).into()
}

fn on(buffer: &str) -> String {
    numbered("ip", &ON_THE_END.map(|options| format!("{buffer} {options}")).each_ref().map(String::as_str))
}

fn snapped(rules: &str, capture: &Capture, length: usize) -> Vec<u32> {
    let frames = capture.frames.iter().map(|(time, bytes)| {
        Frame::new(nids::LinkType::ETHERNET, *time, &bytes[..bytes.len().min(length)])
            .with_wire_length(bytes.len() as u32)
    });
    sid_set(scan_frames(&engine(rules), frames))
}

fn download(headers: &str, body: &[u8]) -> Capture {
    talk(&[http_get("h", "/", ""), http_response(headers, body)])
}

#[test]
fn the_tests_pass_on_a_whole_value_that_is_as_they_say() {
    let all = Vec::from_iter(1..=15);
    assert_eq!(sid_set(scan(&on("file.data;"), &download("", &value("")))), all);
    assert_eq!(sid_set(scan(&on(""), &datagram(value("")))), all);
    assert_eq!(sid_set(scan(&on(""), &talk(&[value("")]))), all);
    let at_the_limit = |settings: &mut nids::Settings| settings.body_limit = value("").len();
    assert_eq!(sid_set(scan_set(at_the_limit, &on("file.data;"), &download("", &value("")))), all);
    let zipped = download("Content-Encoding: gzip\r\n", &gzip(&value("")));
    assert_eq!(sid_set(scan_set(at_the_limit, &on("file.data;"), &zipped)), all);
    assert_eq!(sid_set(scan(&on("file.data;"), &download("", &value("<end>")))), SURE);
}

#[test]
fn a_body_or_file_cut_by_a_limit_has_an_unknown_end() {
    let body = value("<end>");
    let form =
        [b"--b\r\nContent-Disposition: form-data; filename=a\r\n\r\n", &body[..], b"\r\n--b--\r\n"].concat();
    let head = format!(
        "POST / HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: {}\r\n\r\n",
        form.len()
    );
    let mail =
        [b"EHLO a\r\nDATA\r\nContent-Disposition: attachment; filename=a\r\n\r\n", &body[..], b"\r\n.\r\n"]
            .concat();
    for (name, capture) in [
        ("plain", download("", &body)),
        ("gzip", download("Content-Encoding: gzip\r\n", &gzip(&body))),
        ("multipart", talk(&[[head.as_bytes(), &form].concat()])),
        ("mail", Capture::of(Connection::new(client(), server(25)).talk(&[mail]))),
    ] {
        assert_eq!(
            sid_set(scan_set(|settings| settings.body_limit = 500, &on("file.data;"), &capture)),
            SURE,
            "{name}"
        );
    }
    let mut connection = connection();
    connection.segment_size = 300;
    let capture = Capture::of(connection.talk(&[http_get("h", "/", ""), http_response("", &body)]));
    for buffer in ["file.data;", "flow:only_stream;"] {
        assert_eq!(
            sid_set(scan_set(|settings| settings.stream_depth = 500, &on(buffer), &capture)),
            SURE,
            "{buffer}"
        );
    }
}

#[test]
fn a_body_or_stream_whose_last_segment_is_missing_has_an_unknown_end() {
    let response = http_response("", &value("<end>"));
    for is_closed in [false, true] {
        let mut connection = connection();
        let mut capture = Capture::of(connection.handshake());
        capture
            .add(connection.send(ToServer, &http_get("h", "/", "")))
            .add(connection.send(ToClient, &response[..600]));
        connection.push(ToClient, PSH | ACK, &response[600..]);
        assert_eq!(sid_set(scan(&on("file.data;"), &capture)), SURE);
        capture.add(if is_closed { connection.close() } else { connection.send(ToServer, b"next") });
        assert_eq!(sid_set(scan(&on("file.data;"), &capture)), SURE, "{is_closed}");
        assert_eq!(sid_set(scan(&on(""), &capture)), SURE, "{is_closed}");
    }
}

#[test]
fn a_packet_cut_by_the_snap_length_has_an_unknown_end() {
    assert_eq!(snapped(&on(""), &datagram(value("<end>")), 200), SURE);
    assert_eq!(snapped(&on(""), &talk(&[value("<end>"), b"reply".into()]), 200), SURE);
    assert_eq!(snapped(&on("dsize:>0;"), &talk(&[value("<end>")]), 200), SURE);
    assert_eq!(snapped(&on("file.data;"), &download("", &value("<end>")), 200), SURE);
}

#[test]
fn of_a_head_that_is_cut_only_the_values_that_reach_the_cut_are_unknown() {
    let rules = numbered(
        "http",
        &[
            r#"http.uri; content:"/a.php"; endswith;"#,
            r#"http.host; content:"shop"; bsize:4;"#,
            r#"http.user_agent; content:"long";"#,
            r#"http.user_agent; bsize:<100;"#,
            r#"http.header_names; content:!"Referer";"#,
            r#"http.header; content:!"Referer";"#,
            r#"http.uri; content:"/a"; http.referer; absent;"#,
        ],
    );
    let request = |rest: &str| talk(&[http_get("SHOP", "/a.php", &format!("User-Agent: long{rest}\r\n"))]);
    assert_eq!(sid_set(scan(&rules, &request(""))), [1, 2, 3, 4, 5, 6, 7]);
    let capture = request(&format!("{}\r\nReferer: x", "g".repeat(300)));
    assert_eq!(snapped(&rules, &capture, 128), [1, 2, 3]);
    assert_eq!(
        sid_set(scan_set(|settings| settings.protocol_limits.header = 256, &rules, &capture)),
        [1, 2, 3]
    );
    assert_eq!(snapped(&rules, &talk(&[http_get("h", "/a.php.txt", "")]), 54 + "GET /a.php".len()), NONE);
}

#[test]
fn sizes_and_flags_are_read_from_headers_however_much_else_is_cut() {
    let rules = numbered("ip", &["dsize:1012;", "dsize:1<>1000;", "flags:S;", "flags:F+;", "tcp.mss:1460;"]);
    assert_eq!(snapped(&rules, &datagram(value("<end>")), 60), [1]);
    assert_eq!(snapped(&rules, &talk(&[value("<end>")]), 54), [1, 3, 4]);
    assert_eq!(snapped(&rules, &talk(&[value("<end>")]), 58), [1, 3, 4, 5]);
}

#[test]
fn a_length_that_only_a_header_claims_skips_no_bytes_of_the_stream() {
    let mut connection = connection();
    let mut forged = connection.segment(ToServer, 0, PSH | ACK, b"e");
    forged[2] = 0x40;
    let mut capture = Capture::of(connection.handshake());
    connection.segment_size = 2;
    capture.add([wire::sealed(forged)]).add(connection.send(ToServer, b"evil bytes"));
    assert_eq!(sids(&rule(r#"content:"evil bytes";"#), &capture), [1]);
}

#[test]
fn a_bit_whose_setters_were_all_skipped_is_unknown_too() {
    let skipped = |rules: &[&str]| {
        Vec::from_iter(report(&numbered("ip", rules)).skipped.iter().filter_map(|it| it.sid))
    };
    let lost = "no_such_keyword; flowbits:set,a; xbits:set,x,track ip_src; flowint:n,+,1;";
    let tests = [
        lost,
        "flowbits:isnotset,a; flowbits:set,b;",
        "flowbits:isnotset,b;",
        "flowbits:isset,a; flowbits:set,c;",
        "flowbits:isnotset,c;",
        "xbits:isnotset,x,track ip_src;",
        "flowint:n,notset;",
        "flowbits:isnotset,never_set;",
    ];
    assert_eq!(skipped(&tests), [1, 2, 3, 5, 6, 7]);
    assert_eq!(skipped(&[lost, "flowbits:set,a;", "flowbits:isnotset,a;"]), [1]);
    assert!(report(&numbered("ip", &tests)).skipped[1].reason.contains("flowbit `a`"));

    let rules =
        text(&numbered("udp", &[lost, "flowbits:set,b; flowbits:noalert;", "flowbits:isnotset,a|b;"]));
    let engine = nids::Engine::builder().build(rules.load().unwrap()).unwrap();
    assert_eq!(scan_frames(&engine, datagram("x").frames()).sids(), NONE);
}
