//! Events about one packet or message: tagged packets and anomalies.

use base64::prelude::{BASE64_STANDARD, Engine};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;
use serde_json::{Value, json};

use super::{connection, rows, scan};

/// A second apart: the match, three more of its flow, another flow of its sender, and one of a stranger.
fn datagrams() -> Capture {
    let mut capture = Capture::default();
    for (from, to, text) in [
        ("10.0.0.1:5", "10.0.0.2:6", "evil"),
        ("10.0.0.2:6", "10.0.0.1:5", "2"),
        ("10.0.0.1:5", "10.0.0.2:6", "3"),
        ("10.0.0.2:6", "10.0.0.1:5", "4"),
        ("10.0.0.3:7", "10.0.0.1:8", "5"),
        ("10.0.0.3:7", "10.0.0.4:8", "6"),
    ] {
        capture.add([wire::udp(end(from), end(to), text.as_bytes())]).pause(1);
    }
    capture
}

fn tagged(tag: &str, options: &str) -> Vec<Value> {
    let rule = format!(r#"alert udp any any -> any 6 (content:"evil"; {tag} sid:1;)"#);
    scan(&datagrams(), &rule, options).into_iter().filter(|event| event["event_type"] == "packet").collect()
}

#[test]
fn a_tag_logs_the_packets_of_its_subject_until_its_count_is_reached() {
    for (tag, expected) in [
        ("tag:session;", &[2, 3, 4][..]),
        ("tag:session; noalert;", &[2, 3, 4]),
        ("tag:session,3,packets;", &[2, 3]),
        ("tag:session,2,seconds;", &[2]),
        ("tag:session,100,bytes;", &[2, 3]),
        ("tag:host,100,packets,src;", &[2, 3, 4, 5]),
        ("tag:host,100,packets,dst;", &[2, 3, 4]),
        ("tag:session; threshold:type threshold, track by_src, count 2, seconds 9;", &[]),
        ("", &[]),
    ] {
        for workers in [1, 3] {
            let events = tagged(tag, &format!("--log packet --workers {workers}"));
            assert_eq!(
                Vec::from_iter(events.iter().map(|it| it["pcap_cnt"].as_u64().unwrap())),
                expected,
                "{tag}"
            );
        }
    }
    assert_eq!(tagged("tag:session;", ""), [Value::Null; 0]);
}

#[test]
fn a_tagged_packet_has_its_frame() {
    let first = &tagged("tag:session;", "--log packet")[0];
    assert_eq!(first["packet"], BASE64_STANDARD.encode(&datagrams().frames[1].1));
    assert_eq!(first["packet_info"], json!({"linktype": 1, "linktype_name": "EN10MB"}));
    assert_eq!(first["src_ip"], "10.0.0.2");
}

#[test]
fn a_message_that_breaks_its_protocol_is_an_anomaly() {
    let capture = Capture::of(connection(80).talk(&["GET / HTTP/1.1\r\n\r\n"]));
    let anomaly = json!({"app_proto": "http", "type": "applayer", "event": "MISSING_HOST_HEADER", "layer": "proto_parser"});
    assert_eq!(
        rows(&scan(&capture, "", "--log anomaly"), "anomaly", &["/anomaly", "/tx_id"]),
        json!([[anomaly, 0]])
    );
    assert_eq!(scan(&capture, "", "--log anomaly --log-option anomaly.types.applayer=no"), [Value::Null; 0]);
}

#[test]
fn arp_is_logged_with_its_vlan_and_without_a_flow() {
    let request =
        [&[0, 1, 8, 0, 6, 4, 0, 1][..], &[2, 0, 0, 0, 0, 1], &[10, 0, 0, 1], &[0; 6], &[10, 0, 0, 2]]
            .concat();
    let mut capture = datagrams();
    capture.add_frames([
        wire::tagged(&wire::ethernet_of(0x0806, &request), 7),
        wire::ethernet_of(0x0806, &request[..27]),
    ]);
    let arp = json!({
        "hw_type": "ethernet", "proto_type": "ipv4", "opcode": "request", "src_mac": "02:00:00:00:00:01",
        "src_ip": "10.0.0.1", "dest_mac": "00:00:00:00:00:00", "dest_ip": "10.0.0.2",
    });
    let members = ["/arp", "/vlan", "/pcap_cnt", "/flow_id", "/src_ip"];
    assert_eq!(rows(&scan(&capture, "", "--log arp"), "arp", &members), json!([[arp, [7], 7, null, null]]));

    let ends = ["192.0.2.1", "192.0.2.2"].map(|it| it.parse().unwrap());
    let in_gre = Capture::of([wire::ip(ends[0], ends[1], 47, &[&[0, 0, 8, 6], &request[..]].concat())]);
    assert_eq!(rows(&scan(&in_gre, "", "--log arp"), "arp", &["/arp"]), json!([[arp]]));
}

#[test]
fn a_malformed_packet_is_logged_only_on_request() {
    let [source, destination] = ["10.0.0.1:0", "10.0.0.2:0"].map(|text| end(text).ip());
    let capture = Capture::of([wire::ip(source, destination, 17, &[0; 3])]);
    assert_eq!(scan(&capture, "", "--log anomaly"), [Value::Null; 0]);
    let events = scan(
        &capture,
        "",
        "--log anomaly --log-option anomaly.types.decode=yes --log-option anomaly.packethdr=yes",
    );
    let header = BASE64_STANDARD.encode(&capture.frames[0].1[..32]);
    assert_eq!(
        rows(&events, "anomaly", &["/anomaly", "/packet"]),
        json!([[{"type": "decode", "event": "decoder.udp.hlen_too_small"}, header]])
    );
}

#[test]
fn a_joined_datagram_is_shown_as_the_frame_that_it_would_have_been() {
    let whole = wire::udp(end("[2001:db8::1]:5"), end("[2001:db8::2]:6"), b"a long and evil payload");
    let rule = r#"alert udp any any -> any any (content:"and evil"; sid:1;)"#;
    let events = scan(&Capture::of(wire::fragments(&whole, 16)), rule, "--packet");
    let frame = BASE64_STANDARD.encode(wire::ethernet(&whole));
    assert_eq!(rows(&events, "alert", &["/packet", "/pkt_src"]), json!([[frame, "defrag"]]));
}
