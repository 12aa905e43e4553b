//! One rule text, and what each dialect makes of it.

use nids::Dialect::{self, Snort2, Snort3, Suricata};
use nids::{Counter, Engine};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection};
use nidsd_testkit::wire;

use crate::rig::*;

const ALL: [Dialect; 3] = [Snort2, Snort3, Suricata];

/// The number of alerts in Snort 2, Snort 3 and Suricata.
#[track_caller]
fn counts(rules: &str, capture: &Capture) -> [usize; 3] {
    ALL.map(|dialect| sids_in(dialect, rules, capture).len())
}

#[track_caller]
fn count(dialect: Dialect, options: &str, capture: &Capture) -> usize {
    sids_in(dialect, &rule(options), capture).len()
}

fn post(uri: &str, headers: &str, body: &str) -> Capture {
    talk(&[format!(
        "POST {uri} HTTP/1.1\r\nHost: h\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    )])
}

#[test]
fn an_http_modifier_points_back_except_in_snort_3() {
    let text = rule(r#"content:"aaa"; http_uri; content:"bbb";"#);
    assert_eq!(counts(&text, &post("/aaa", "", "bbb")), [1, 0, 1]);
    assert_eq!(counts(&text, &post("/bbb", "", "aaa")), [0, 1, 0]);
}

#[test]
fn relative_isdataat_needs_a_byte_more_in_snort() {
    assert_eq!(counts(&rule(r#"content:"a"; isdataat:2,relative;"#), &datagram("a12")), [0, 0, 1]);
    assert_eq!(counts(&rule(r#"content:"a"; isdataat:!1,relative;"#), &datagram("a1")), [1, 1, 0]);
    assert_eq!(counts(&rule("isdataat:2;"), &datagram("a1")), [0, 0, 0]);
}

#[test]
fn a_range_includes_its_ends_only_in_snort_2() {
    assert_eq!(counts(&rule("dsize:3<>5;"), &datagram("123")), [1, 0, 0]);
    assert_eq!(count(Snort3, "dsize:3<=>5;", &datagram("123")), 1);
}

#[test]
fn urilen_is_raw_in_snort_2_and_normalised_in_suricata() {
    let capture = post("/%61", "", "");
    assert_eq!([Snort2, Suricata].map(|dialect| count(dialect, "urilen:4;", &capture)), [1, 0]);
    assert_eq!(
        (count(Snort2, "urilen:2,norm;", &capture), count(Suricata, "urilen:4,raw;", &capture)),
        (1, 1)
    );
    assert_eq!(count(Snort3, "http_uri; bufferlen:2;", &capture), 1);
}

#[test]
fn a_snort_3_service_overrules_ports_once_the_flow_is_recognised() {
    let text = r#"alert tcp any any -> any 81 (content:"evil"; service:http; sid:1;)"#;
    let on =
        |port, turns: &[&[u8]]| sids(text, &Capture::of(Connection::new(client(), server(port)).talk(turns)));
    assert_eq!(on(9999, &[b"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\nevil"]), [1]);
    assert_eq!((on(81, &[b"\0evil"]), on(82, &[b"\0evil"])), (vec![1], vec![]));
    assert_eq!(on(81, &[b"SSH-2.0-a\r\n", b"SSH-2.0-b\r\n", b"evil"]), NONE);
    assert_eq!(on(81, &[b"SSH-2.0-evil\r\n"]), [1], "the first bytes are also checked by port");

    let elsewhere = post("/evil", "", "evil");
    assert_eq!(
        sids_in(Snort3, r#"alert tcp any any -> any 81 (http_uri; content:"evil"; sid:1;)"#, &elsewhere),
        [1]
    );
    assert_eq!(counts(r#"alert http any any -> any 81 (content:"evil"; sid:1;)"#, &elsewhere)[1..], [0, 0]);
    assert_eq!(
        sids_in(
            Snort2,
            r#"alert tcp any any -> any 81 (content:"evil"; metadata:service http; sid:1;)"#,
            &elsewhere
        ),
        NONE
    );
}

#[test]
fn http_covers_both_versions_and_http1_only_one() {
    let capture = talk(&[b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x03\x01\x05\0\0\0\x01\x82\x86\x84"]);
    let rules = "alert http any any -> any any (http.method; content:\"GET\"; sid:1;)\n\
        alert http1 any any -> any any (http.method; content:\"GET\"; sid:2;)\n\
        alert tcp any any -> any any (http_method; content:\"GET\", nocase; service:http; sid:3;)";
    let mut found = sids(rules, &capture);
    found.sort_unstable();
    assert_eq!(found, [1, 3]);
}

#[test]
fn bare_content_beside_an_http_buffer_is_the_body_in_snort_3() {
    let capture = post("/a", "X: raw\r\n", "body");
    assert_eq!(count(Snort3, r#"content:"raw"; http_uri; content:"/a";"#, &capture), 0);
    assert_eq!(count(Snort3, r#"content:"body"; http_uri; content:"/a";"#, &capture), 1);
    assert_eq!(
        [Snort2, Suricata].map(|d| count(d, r#"content:"raw"; content:"/a"; http_uri;"#, &capture)),
        [1, 1]
    );
}

#[test]
fn bare_content_sees_the_stream_unless_the_rule_asks_for_packets() {
    let mut split = connection();
    split.segment_size = 2;
    let capture = Capture::of(split.talk(&["evil"]));
    let text = |protocol| format!(r#"alert {protocol} any any -> any any (content:"evil"; sid:1;)"#);
    assert_eq!(counts(&text("tcp"), &capture), [1, 1, 1]);
    assert_eq!((sids(&text("tcp-stream"), &capture), sids(&text("tcp-pkt"), &capture)), (vec![1], vec![]));
}

#[test]
fn dsize_beside_an_http_buffer_is_the_size_of_the_packet_that_completes_it() {
    let capture = talk(&["GET /a HTTP/1.0\r\n\r\n"]);
    assert_eq!(
        [19, 20].map(|size| count(Snort2, &format!(r#"dsize:{size}; content:"/a"; http_uri;"#), &capture)),
        [1, 0]
    );
}

#[test]
fn a_negation_that_starts_past_the_end_holds() {
    assert_eq!(count(Snort2, r#"content:"a"; content:!"b"; distance:5;"#, &datagram("a")), 1);
    assert_eq!(count(Snort3, r#"content:"a"; content:!"b", distance 5;"#, &datagram("a")), 1);
}

#[test]
fn a_negated_regex_at_its_match_limit_does_not_match_and_is_counted() {
    let outcome = scan(&rule(r#"pcre:!"/^(?=a)(a+)+\1(?!b)[bc]/";"#), &datagram("a".repeat(61) + "b"));
    assert_eq!((outcome.alerts.len(), outcome.counters[Counter::RegexLimit]), (0, 1));
}

#[test]
fn a_regex_is_retried_a_byte_after_its_start() {
    assert_eq!(counts(&rule(r#"pcre:"/aa/"; pcre:"/^b/R";"#), &datagram("aaab")), [1, 1, 1]);
}

#[test]
fn a_relative_option_follows_an_http_modifier() {
    let capture = post("/abc", "", "x");
    for options in
        [r#"content:"/a"; http_uri; pcre:"/^bc$/UR";"#, r#"content:"bc"; http_uri; isdataat:!1,relative;"#]
    {
        assert_eq!([Snort2, Suricata].map(|dialect| count(dialect, options, &capture)), [1, 1], "{options}");
    }
    let after_payload = r#"content:"POST"; content:"bc"; http_uri; pcre:"/^ \/abc/R";"#;
    assert_eq!([Snort2, Suricata].map(|dialect| count(dialect, after_payload, &capture)), [1, 0]);
}

#[test]
fn a_modifier_after_file_data_takes_its_content_to_the_header() {
    let capture = talk(&[http_get("h", "/", ""), http_response("X: head\r\n", b"body")]);
    assert_eq!(count(Snort2, r#"file_data; content:"body"; content:"head"; http_header;"#, &capture), 1);
}

#[test]
fn extracted_variables_reach_across_buffers() {
    let options = r#"http.uri; byte_extract:1,1,a,string,dec; byte_extract:1,2,b,string,dec; byte_extract:1,3,c,string,dec;
        http.request_body; content:"x"; offset:c; depth:a;"#.replace('\n', "");
    assert_eq!(["---x", "--x-"].map(|body| count(Suricata, &options, &post("/123", "", body))), [1, 0]);
}

#[test]
fn an_address_only_rule_alerts_once_a_direction_in_suricata() {
    let capture = Capture::of(vec![wire::udp(client(), server(9), b"x"); 3]);
    assert_eq!(counts("alert ip 10.0.0.1 any -> any any (sid:1;)", &capture), [3, 3, 1]);
    assert_eq!(counts("alert ip !10.0.0.2 any -> any any (sid:1;)", &capture), [3, 3, 3]);
}

#[test]
fn pass_silences_a_packet_in_snort_and_a_stream_in_suricata() {
    let rules = "pass tcp any any -> any any (content:\"ok\"; sid:1;)\n\
        alert tcp any any -> any any (content:\"evil\"; sid:2;)";
    assert_eq!(counts(rules, &talk(&["evil ok", "-", "evil"])), [1, 1, 0]);
}

#[test]
fn rawbytes_leaves_file_data_only_in_snort_2() {
    let capture = talk(&[http_get("h", "/", ""), http_response("X: head\r\n", b"body")]);
    let options = r#"file_data; content:"head"; rawbytes;"#;
    assert_eq!([Snort2, Suricata].map(|dialect| count(dialect, options, &capture)), [1, 0]);
}

#[test]
fn fast_pattern_only_is_caseless_in_snort_2() {
    let options = r#"content:"evil"; fast_pattern:only;"#;
    assert_eq!([Snort2, Suricata].map(|dialect| count(dialect, options, &datagram("EVIL"))), [1, 0]);
}

#[test]
fn a_flowbit_is_set_before_it_is_tested_whatever_the_order_of_the_rules() {
    let rules = "alert udp any any -> any any (flowbits:isset,b; content:\"x\"; sid:3;)\n\
        alert udp any any -> any any (flowbits:isset,a; flowbits:set,b; content:\"x\"; sid:2;)\n\
        alert udp any any -> any any (flowbits:set,a; content:\"x\"; sid:1;)";
    assert_eq!(ALL.map(|dialect| sids_in(dialect, rules, &datagram("x"))), [[1, 2, 3]; 3]);
}

#[test]
fn an_unknown_class_warns_and_takes_the_dialects_priority() {
    let text = rule("classtype:made-up;");
    assert!(report(&text).warnings[0].reason.contains("made-up"));
    let severity = |dialect| {
        scan_with(Engine::builder(), crate::rig::text(&text).dialect(dialect), &datagram("x")).alerts[0]
            .signature
            .severity
    };
    assert_eq!([Snort3, Suricata].map(severity), [0, 3]);
}

#[test]
fn of_two_rules_with_one_sid_the_higher_rev_stays_and_a_tie_goes_by_dialect() {
    let pair = |revs: [u8; 2]| {
        format!(
            "{}\n{}",
            rule(&format!("content:\"a\"; rev:{};", revs[0])),
            rule(&format!("content:\"b\"; rev:{};", revs[1]))
        )
    };
    assert_eq!(counts(&pair([2, 1]), &datagram("a")), [1, 1, 1]);
    assert_eq!(counts(&pair([1, 2]), &datagram("a")), [0, 0, 0]);
    assert_eq!(counts(&pair([1, 1]), &datagram("a"))[1..], [0, 1]);
    let duplicate = &report(&pair([1, 2])).duplicates[0];
    assert_eq!(
        (duplicate.location.line, &*duplicate.reason),
        (1, "rev 1 gives way to rev 2 at test.rules:2")
    );
}

#[test]
fn only_snort_3_has_c_escapes() {
    let options = r#"content:"a\x41\n";"#;
    assert_eq!(count(Snort3, options, &datagram("aA\n")), 1);
    assert_eq!(text(&rule(options)).dialect(Suricata).load().unwrap().report().skipped.len(), 1);
}

#[test]
fn each_dialect_normalises_http_in_its_own_way() {
    let capture = post("/a+b\\c%2541", "X: %41\r\nCookie: k=%42\r\n", "v=%2543");
    let sees = |buffer: &str, bytes: &str| {
        let back = format!("content:\"{bytes}\"; {buffer};");
        ALL.map(|d| {
            count(
                d,
                &if d == Snort3 { format!("{buffer}; content:\"{bytes}\";") } else { back.clone() },
                &capture,
            )
        })
    };
    assert_eq!(sees("http_uri", "a b"), [1, 1, 0]);
    assert_eq!(sees("http_uri", "b/cA"), [1, 1, 0]);
    assert_eq!(sees("http_header", "|0d 0a 0d 0a|")[0], 1);
    assert_eq!(sees("http_header", "|0d 0a 0d 0a|")[2], 0);
    assert_eq!(sees("http_header", "X: A"), [0, 1, 0]);
    assert_eq!(sees("http_header", "k="), [1, 0, 0]);
    assert_eq!(sees("http_cookie", "k=B"), [0, 1, 0]);
    assert_eq!(sees("http_client_body", "v=C"), [0, 1, 0]);
    assert_eq!(count(Snort3, r#"http_header:field x; content:"%41", depth 3;"#, &capture), 1);
}

#[test]
fn a_rule_on_a_response_can_read_its_request() {
    let capture = |uri| talk(&[http_get("h", uri, ""), http_response("", b"body")]);
    for text in [
        r#"alert http (flow:to_client; http_uri; content:"/a"; file_data; content:"body"; sid:1;)"#,
        r#"alert http any any => any any (http.uri; content:"/a"; file.data:to_client; content:"body"; sid:1;)"#,
    ] {
        assert_eq!((sids(text, &capture("/a")), sids(text, &capture("/b"))), (vec![1], vec![]), "{text}");
    }
}

#[test]
fn dialects_mixed_in_one_file_each_keep_their_meaning() {
    let rules = r#"
        alert udp any any -> any any (content:"a"; isdataat:2,relative; metadata:service x; sid:1;)
        alert udp ( content:"a", nocase;
            /* free layout */ isdataat:2,relative; sid:2; )
        alert udp any any -> any any (content:"a"; startswith; isdataat:2,relative; sid:3;)"#;
    assert_eq!(sids(rules, &datagram("a12")), [3]);
    assert_eq!(sids(rules, &datagram("a123")).len(), 3);
}

#[test]
fn contradictory_markers_are_both_named() {
    let reason = &report(&rule(r#"content:"a", nocase; startswith;"#)).skipped[0].reason;
    assert!(reason.contains("`content`") && reason.contains("`startswith`"), "{reason}");
}

#[test]
fn a_port_variable_takes_its_default_from_the_rules_dialect() {
    let capture = Capture::of(Connection::new(client(), server(8080)).talk(&["evil"]));
    assert_eq!(
        counts(r#"alert tcp any any -> any $HTTP_PORTS (content:"evil"; sid:1;)"#, &capture),
        [1, 1, 0]
    );
}
