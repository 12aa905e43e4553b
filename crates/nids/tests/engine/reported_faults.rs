//! Faults that users of other engines have reported.

use nids::Checksums;
use nids::Direction::ToServer;
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::Capture;
use nidsd_testkit::wire::{self, ACK, FIN, PSH};

use crate::rig::*;

#[test]
fn one_occurrence_raises_one_alert() {
    let request = http_get("h", "/evil", "");
    let mut connection = connection();
    let mut capture = Capture::of(connection.handshake());
    let segments = connection.send(ToServer, &request);
    capture
        .add(segments.clone())
        .add(segments)
        .add(connection.send(ToServer.reverse(), &http_response("", b"ok")));
    capture.add(connection.send(ToServer, &http_get("h", "/fine", ""))).add(connection.close());
    for options in [
        r#"content:"evil";"#,
        r#"content:"evil"; depth:20;"#,
        r#"http.uri; content:"evil";"#,
        r#"content:"evil"; http.method; content:"GET";"#,
    ] {
        assert_eq!(sids(&rule(options), &capture), [1], "{options}");
    }
}

#[test]
fn a_negation_covers_the_whole_body() {
    let text = rule(r#"file.data; content:!"AAAA"; content:"BBBB";"#);
    let download = |start: &str| {
        let body = format!("{start}{}BBBB{}", "-".repeat(83_000), "-".repeat(17_000));
        talk(&[http_get("h", "/", ""), http_response("", body.as_bytes())])
    };
    assert_eq!((sids(&text, &download("AAAA")), sids(&text, &download("aaaa"))), (vec![], vec![1]));
}

#[test]
fn a_pattern_deep_in_a_jumbo_segment_is_found() {
    let mut jumbo = connection();
    jumbo.segment_size = 9000;
    let payload = format!("{}evil{}", "-".repeat(8000), "-".repeat(996));
    assert_eq!(sids(&rule(r#"content:"evil";"#), &Capture::of(jumbo.talk(&[&payload, &payload]))), [1, 1]);
}

#[test]
fn checksums_left_for_the_card_are_inspected_and_corrupt_ones_are_not() {
    let with_checksum = |checksum: [u8; 2]| {
        let mut packets = connection().talk(&["evil"]);
        packets[3][36..38].copy_from_slice(&checksum);
        Capture::of(packets)
    };
    // The sum of the pseudo-header: both addresses, the protocol and the length.
    let sum = 0x0a00 + 0x0001 + 0xcb00 + 0x7109 + 6 + 24;
    let (unfinished, corrupt) = (with_checksum(((sum % 0xffff) as u16).to_be_bytes()), with_checksum([1, 2]));
    let alerts = |mode| {
        [&unfinished, &corrupt].map(|capture| {
            scan_set(|s| s.checksums = mode, &rule(r#"content:"evil";"#), capture).alerts.len()
        })
    };
    assert_eq!([Checksums::Auto, Checksums::Verify, Checksums::Ignore].map(alerts), [[1, 0], [0, 0], [1, 1]]);
}

#[test]
fn a_request_is_http_however_it_comes() {
    let request = http_get("h", "/evil", "");
    let segment = |flags| vec![connection().segment(ToServer, 0, flags, &request)];
    let handshake = connection().handshake();
    for packets in [
        segment(PSH | ACK),
        [&handshake[..2], &segment(ACK)].concat(),
        [handshake.clone(), segment(FIN | ACK)].concat(),
        vec![connection().segment(ToServer, -1, wire::SYN, &request)],
    ] {
        let text = r#"alert http any any -> any any (flow:established,to_server; http.uri; content:"/evil"; sid:1;)"#;
        assert_eq!(sids(text, &Capture::of(packets)), [1]);
    }
}

#[test]
fn moving_fast_pattern_changes_nothing() {
    let parts =
        [r#"content:"Agent";"#, r#"http.uri; content:"/evil";"#, r#"http.host; content:"h"; bsize:1;"#];
    for (uri, expected) in [("/evil", &[1][..]), ("/EVIL", &[])] {
        for marked in 0..parts.len() {
            let mut options = parts.map(String::from);
            options[marked] += " fast_pattern;";
            assert_eq!(
                sids(&rule(&options.join(" ")), &talk(&[http_get("h", uri, "User-Agent: x\r\n")])),
                expected
            );
        }
    }
}

#[test]
fn an_escaped_semicolon_loads_and_a_missing_one_is_an_error_at_its_column() {
    let alerts = scan(&rule(r#"msg:"a\; b"; pcre:"/x\;y/";"#), &datagram("x;y")).alerts;
    assert_eq!(alerts[0].signature.message, "a; b");

    let text = rule(r#"msg:"a" content:"x";"#);
    let skipped = &report(&text).skipped[0];
    assert!(skipped.reason.contains("`;`"), "{}", skipped.reason);
    let gap = text.find(" content").unwrap() as u32 + 1;
    assert!((gap..=gap + 1).contains(&skipped.location.column), "{skipped}");
}
