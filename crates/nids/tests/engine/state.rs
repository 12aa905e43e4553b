//! Rules that remember: bits, numbers and rates. And the header's lists.

use nids::{Counter, Engine};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;

use crate::rig::*;

/// Each rule is its content and its other options. Sids count from 1.
fn rules(rows: &[(&str, &str)]) -> String {
    let line = |((content, options), sid): (&(&str, &str), u32)| {
        format!("alert udp any any -> any any (content:\"{content}\"; {options} sid:{sid};)\n")
    };
    rows.iter().zip(1..).map(line).collect()
}

/// A datagram for each letter, a second apart. A capital comes from a second host.
fn spell(letters: &str) -> Capture {
    let mut capture = Capture::default();
    for letter in letters.bytes() {
        let from = if letter.is_ascii_uppercase() { end("10.0.0.2:1") } else { client() };
        capture.add([wire::udp(from, server(9), &[letter.to_ascii_lowercase()])]).pause(1);
    }
    capture
}

fn alerting_packets(text: &str, letters: &str) -> Vec<u64> {
    scan(text, &spell(letters)).alerts.iter().map(|alert| alert.packet_number).collect()
}

#[test]
fn flowbits_in_all_their_forms() {
    let changes = [
        ("a", "flowbits:set,a,group; flowbits:noalert;"),
        ("b", "flowbits:set,b,group; flowbits:noalert;"),
        ("u", "flowbits:unset,a; flowbits:noalert;"),
        ("t", "flowbits:toggle,a; flowbits:noalert;"),
        ("x", "flowbits:setx,b,group; flowbits:noalert;"),
        ("r", "flowbits:reset; flowbits:noalert;"),
    ];
    for (test, letters, expected) in [
        ("isset,a", "qaqQuqtqtq", &[3, 8][..]),
        ("isnotset,a", "qaq", &[1]),
        ("isset,a&b", "aqbqxq", &[4]),
        ("isset,a|b", "qbqrq", &[3]),
        ("isset,all,group", "aqbq", &[4]),
    ] {
        let text = rules(&[&changes[..], &[("q", &format!("flowbits:{test};"))]].concat());
        assert_eq!(alerting_packets(&text, letters), expected, "{test}");
    }
}

#[test]
fn flowint_counts_within_a_flow() {
    let text = rules(&[("a", "flowint:n,+,1; noalert;"), ("q", "flowint:n,>,1;")]);
    assert_eq!(alerting_packets(&text, "qaqAAaq"), [7]);
}

#[test]
fn xbits_and_hostbits_span_flows_and_expire() {
    let text =
        rules(&[("a", "xbits:set,x,track ip_dst,expire 3; noalert;"), ("q", "xbits:isset,x,track ip_dst;")]);
    assert_eq!(alerting_packets(&text, "QaQQQQ"), [3, 4]);
    let text = rules(&[("a", "hostbits:set,h; noalert;"), ("q", "hostbits:isset,h;")]);
    assert_eq!(alerting_packets(&text, "qaQq"), [4]);
}

#[test]
fn a_test_across_flows_may_not_decide_a_flowbit() {
    assert!(
        report(&rule("xbits:isset,x,track ip_src; flowbits:set,a;")).skipped[0]
            .reason
            .contains("spans flows")
    );
}

#[test]
fn rates() {
    for (options, letters, expected) in [
        ("threshold:type limit,track by_src,count 1,seconds 4;", "aaAaaa", &[1, 3, 5][..]),
        ("threshold:type threshold,track by_dst,count 2,seconds 60;", "aAaaa", &[2, 4]),
        ("threshold:type both,track by_rule,count 2,seconds 60;", "aAaaa", &[2]),
        ("threshold:type backoff,track by_flow,count 1,multiplier 2;", "aaaaa", &[1, 2, 4]),
        ("detection_filter:track by_src,count 2,seconds 60;", "aaAaa", &[4, 5]),
    ] {
        assert_eq!(alerting_packets(&rules(&[("a", options)]), letters), expected, "{options}");
    }
}

#[test]
fn drop_and_reject_alert_and_pass_wins_wherever_it_stands() {
    let text = "drop udp any any -> any any (content:\"a\"; sid:1;)\nreject udp any any -> any any (content:\"a\"; sid:2;)\n\
        pass udp 10.0.0.2 any -> any any (content:\"a\"; sid:3;)";
    assert_eq!(alerting_packets(text, "Aa"), [2, 2]);
}

#[test]
fn a_blocked_address_alerts_once_a_flow_and_its_content_is_still_inspected() {
    let text = "drop ip 10.0.0.1 any -> any any (sid:1;)\ndrop ip any any -> 10.0.0.1 any (sid:2;)\n\
        alert tcp any any -> any any (content:\"evil\"; sid:3;)";
    assert_eq!(sids(text, &talk(&["-", "evil"])), [1, 3]);
}

#[test]
fn headers_take_lists_negations_and_variables() {
    for (header, expected) in [
        ("$HOME_NET any -> $EXTERNAL_NET 9", 1),
        ("$EXTERNAL_NET any -> any any", 0),
        ("any 9 <> 10.0.0.0/30 40000:", 1),
        ("[10.0.0.0/8,!10.0.0.1] any -> any any", 0),
        ("![10.0.0.2,[::1,192.168.0.0/16]] !80 -> any [1:10,!8]", 1),
        ("any any -> any [1:10,!9]", 0),
        ("$MINE any -> any $SOME_PORTS", 1),
    ] {
        let rules = text(&format!("alert udp {header} (content:\"x\"; sid:1;)"))
            .variable("MINE", "[$HOME_NET,192.0.2.1]")
            .variable("SOME_PORTS", "[9,$HTTP_PORTS]");
        assert_eq!(scan_with(Engine::builder(), rules, &datagram("x")).alerts.len(), expected, "{header}");
    }
    assert!(report("alert udp $NOBODY any -> any any (sid:1;)").skipped[0].reason.contains("NOBODY"));
}

#[test]
fn thousands_of_address_rules_cost_a_flow_one_check() {
    let line =
        |n: u32| format!("alert ip any any -> [203.{}.{}.9,198.18.0.1] any (sid:{n};)\n", n >> 8, n & 255);
    let outcome = scan(&String::from_iter((1..5000).map(line)), &datagram("x"));
    assert_eq!((outcome.sids(), outcome.counters[Counter::Candidates]), (vec![113], 1));
}
