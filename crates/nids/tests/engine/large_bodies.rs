//! With no limit set, every byte of a body is inspected, in work that is linear in it.

use nids::Direction::{ToClient, ToServer};
use nids::{Counter, Settings};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection};

use crate::rig::*;

const MARKER: &str = r#"file.data; content:"the marker";"#;

/// `length` bytes of text, with the marker at `at`.
fn body(length: usize, at: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut body =
        Vec::from_iter((0..length).map(|at| if at % 70 == 69 { b'\n' } else { random.u8(b'0'..=b'9') }));
    body[..5].copy_from_slice(b"first");
    body[at..at + 10].copy_from_slice(b"the marker");
    body
}

fn download(headers: &str, body: &[u8]) -> Capture {
    talk(&[http_get("h", "/", ""), http_response(headers, body)])
}

/// Bodies are then held 1 MiB at a time.
fn little_memory(settings: &mut Settings) {
    settings.memory = 16 << 20;
}

#[test]
fn a_body_that_fits_in_memory_is_checked_whole() {
    let rules = numbered(
        "http",
        &[
            r#"file.data; content:"first"; depth:5; content:"the marker"; endswith;"#,
            r#"file.data; content:"first"; content:!"absent"; bsize:3000000;"#,
            r#"file.data; content:"first"; content:!"the marker";"#,
        ],
    );
    let body = body(3_000_000, 3_000_000 - 10);
    let twice = gzip(&gzip(&body));
    for (headers, sent) in [
        ("", &body),
        ("Content-Encoding: gzip\r\n", &gzip(&body)),
        ("Content-Encoding: gzip,gzip\r\n", &twice),
    ] {
        assert_eq!(sids(&rules, &download(headers, sent)), [1, 2], "{headers}");
    }
}

#[test]
fn a_larger_one_is_cut_into_windows_that_miss_no_marker_and_invent_no_edge() {
    let rules = numbered(
        "ip",
        &[
            MARKER,
            r#"file.data; content:"the marker"; depth:200000;"#,
            r#"file.data; content:"the marker"; content:!"first";"#,
            r#"file.data; content:"the marker"; bsize:<2000000;"#,
            r#"file.name; content:"a.txt"; file.data; content:"the marker";"#,
        ],
    );
    for at in [(1 << 20) - 100, (1 << 20) - 5, (1 << 20) + 5, 2_500_000 - 10] {
        let (body, named) = (body(2_500_000, at), "Content-Disposition: attachment; filename=a.txt\r\n");
        let form = [format!("--b\r\n{named}\r\n").as_bytes(), &body, b"\r\n--b--\r\n"].concat();
        let post = format!(
            "POST / HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: {}\r\n\r\n",
            form.len()
        );
        let mail = [format!("EHLO a\r\nDATA\r\n{named}\r\n").as_bytes(), &body, b"\r\n.\r\n"].concat();
        for (name, capture) in [
            ("plain", download(named, &body)),
            ("gzip", download(&format!("{named}Content-Encoding: gzip\r\n"), &gzip(&body))),
            ("multipart", talk(&[[post.as_bytes(), &form].concat()])),
            ("mail", Capture::of(Connection::new(client(), server(25)).talk(&[mail]))),
        ] {
            let outcome = scan_set(little_memory, &rules, &capture);
            let counts = [Counter::BodyWindows, Counter::FlowsShed].map(|counter| outcome.counters[counter]);
            assert_eq!((outcome.sids(), counts), (vec![1, 5], [2, 0]), "{name}, at {at}");
        }
    }
}

#[test]
fn many_large_bodies_at_once_get_smaller_windows_rather_than_being_shed() {
    let response = http_response("", &body(1_000_000, 1_000_000 - 10));
    let flows = Vec::from_iter((0..8).map(|port| {
        Connection::new((client().ip(), 1000 + port).into(), server(80))
            .talk(&[&http_get("h", "/", ""), &response])
    }));
    let capture =
        Capture::of((0..flows[0].len()).flat_map(|step| flows.iter().map(move |flow| flow[step].clone())));
    let outcome = scan_set(little_memory, &rule(MARKER), &capture);
    assert_eq!((outcome.alerts.len(), outcome.counters[Counter::FlowsShed]), (8, 0));
    assert!(outcome.counters[Counter::BodyWindows] > 0);
}

#[test]
fn a_match_near_the_start_does_not_wait_for_the_end() {
    let mut connection = connection();
    let mut capture = Capture::of(connection.handshake());
    capture.add(connection.send(ToServer, &http_get("h", "/", "")));
    capture.add(connection.send(ToClient, &http_response("", &body(1_000_000, 50))));
    let [alert] = &scan(&rule(MARKER), &capture).alerts[..] else { panic!() };
    assert!(alert.packet_number < 80, "{}", alert.packet_number);
}

#[test]
fn gzip_of_any_ratio_is_read_to_its_end_but_a_bomb_of_two_layers_is_not() {
    let padded = [&vec![0; 6 << 20][..], b"the marker"].concat();
    let small_allowance = |settings: &mut Settings| settings.protocol_limits.decompressed = 32 << 20;
    let outcome =
        scan_set(small_allowance, &rule(MARKER), &download("Content-Encoding: gzip\r\n", &gzip(&padded)));
    assert_eq!((outcome.sids(), outcome.counters[Counter::DecompressionLimit]), (vec![1], 0));
    let bomb = download("Content-Encoding: gzip, gzip\r\n", &gzip(&gzip(&padded)));
    let outcome = scan_set(small_allowance, &rule(MARKER), &bomb);
    assert!(
        outcome.counters[Counter::DecompressionLimit] == 1
            && outcome.counters[Counter::SearchedBytes] < 1 << 20
    );
}

#[test]
fn a_rule_whose_work_is_linear_is_never_stopped_and_one_that_explodes_is() {
    let table = format!("{}<td>the marker</td>", "<td>cell</td>".repeat(20_000));
    let linear = [
        r#"content:"the"; within:3;"#,
        r#"content:"marker"; within:500;"#,
        r#"byte_test:1,=,116,0,relative;"#,
        r#"pcre:"/^the m[a-z]+/R";"#,
        r#"pcre:"/^(?!cell)[a-z]+ /R";"#,
        r#"content:!"cell"; distance:0;"#,
        r#"isdataat:!20,relative;"#,
        r#"pcre:"/absent/R";"#,
    ];
    let rules = linear.map(|rest| format!(r#"file.data; content:"<td>"; {rest}"#));
    let outcome =
        scan(&numbered("http", &rules.each_ref().map(String::as_str)), &download("", table.as_bytes()));
    assert_eq!(outcome.counters[Counter::RetryLimit], 0);
    assert_eq!(sid_set(outcome), [1, 2, 3, 4, 5, 6, 7]);

    let nested = format!(
        r#"file.data; content:"<td>"; {} content:"cellx"; within:9;"#,
        r#"content:"cell"; within:2000;"#.repeat(4)
    );
    let outcome = scan(&rule(&nested), &download("", format!("cellx{table}").as_bytes()));
    assert!(outcome.alerts.is_empty() && outcome.counters[Counter::RetryLimit] > 0);
}
