//! Anomalies of frames, fragments and connections, from rules to alerts. `nidsd-packet` and `nidsd-reassembly` test
//! each event that they find.

use nids::Direction::{ToClient, ToServer};
use nidsd_testkit::messages::{http_get, http_response, tls_client_hello};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire::{self, ACK, FIN, PSH, RST, SYN};

use crate::rig::*;

fn sound_traffic() -> Capture {
    let mut capture = talk(&[http_get("h", "/", ""), http_response("", &[b'.'; 5000])]);
    let over_v6 = wire::udp(end("[2001:db8::1]:1"), end("[2001:db8::2]:2"), &[0; 40]);
    capture.add(
        [wire::udp(client(), server(9), &[0; 40]), over_v6].iter().flat_map(|it| wire::fragments(it, 16)),
    );
    capture.add_frames([wire::ethernet_of(0x0806, &[0; 28])]);
    capture
}

#[track_caller]
fn raises(option: &str, capture: &Capture) {
    let alerts = |capture| scan_set(|it| it.stream_depth = 8000, &rule(option), capture).alerts.len();
    assert_eq!((alerts(capture), alerts(&sound_traffic())), (1, 0), "{option}");
}

fn after_handshake(segments: impl IntoIterator<Item = Vec<u8>>) -> Capture {
    Capture::of(connection().handshake().into_iter().chain(segments))
}

#[test]
fn a_frame_with_no_packet_meets_only_the_rules_on_its_events() {
    let mut capture = Capture::default();
    capture.add_frames([vec![0; 9], wire::ethernet_of(0x0800, &[0x45; 9])]);
    let rules = numbered(
        "pkthdr",
        &[
            "decode-event:ethernet.pkt_too_small; flowbits:set,short;",
            "engine-event:decoder.ipv4.pkt_too_small; flowbits:isnotset,short;",
            "decode-event:ipv4.pkt_too_small; ttl:0;",
            "dsize:0;",
            "",
        ],
    );
    let outcome = scan(&rules, &capture);
    assert_eq!((outcome.sids(), outcome.counters[nids::Counter::Flows]), (vec![1, 2], 0));
}

#[test]
fn fragments_that_overlap() {
    for (name, from, to) in [("ipv4", client(), server(9)), ("ipv6", end("[::1]:1"), end("[::2]:2"))] {
        let datagram = wire::udp(from, to, &[0; 40]);
        let pieces = [wire::fragments(&datagram, 16).remove(0), wire::fragments(&datagram, 8).remove(1)];
        raises(&format!("decode-event:{name}.frag_overlap;"), &Capture::of(pieces));
    }
}

#[test]
fn segments_that_do_not_fit_their_connection() {
    let segment = |direction, ahead, flags, payload| connection().segment(direction, ahead, flags, payload);
    let (mut lossy, flags) = (connection(), PSH | ACK);
    let sent = [
        lossy.push(ToServer, flags, b"lost"),
        lossy.push(ToServer, flags, b"seen"),
        lossy.push(ToClient, ACK, b""),
    ];
    for (event, capture) in [
        ("est_packet_out_of_window", after_handshake([segment(ToServer, 1 << 24, ACK, b"")])),
        ("rst_with_data", after_handshake([segment(ToServer, 0, RST, b"why")])),
        ("rst_but_no_session", Capture::of([segment(ToServer, 0, RST, b"")])),
        ("fin_but_no_session", Capture::of([segment(ToServer, 0, FIN, b"")])),
        ("fin_syn", Capture::of([segment(ToServer, 0, FIN | SYN, b"")])),
        ("reassembly_seq_gap", after_handshake(sent[1..].to_vec())),
        ("reassembly_depth_reached", talk(&[[b'.'; 9000]])),
    ] {
        raises(&format!("stream-event:{event};"), &capture);
    }
}

#[test]
fn a_segment_with_an_anomaly_is_still_inspected() {
    let rules = numbered("tcp", &["stream-event:est_invalid_ack;", r#"content:"evil";"#]);
    let wrong_ack =
        connection().starting_at([u32::MAX - 19, 1 << 30]).segment(ToServer, 0, PSH | ACK, b"evil");
    assert_eq!(sid_set(scan(&rules, &after_handshake([wrong_ack]))), [1, 2]);
}

#[test]
fn ends_that_disagree_on_the_protocol() {
    let (request, response) = (http_get("h", "/", ""), http_response("", b""));
    raises(
        "app-layer-event:applayer_mismatch_protocol_both_directions;",
        &talk(&[&request[..], b"SSH-2.0-x\r\n"]),
    );
    raises("app-layer-event:applayer_wrong_direction_first_data;", &talk(&[&b""[..], &response]));
    raises(
        "app-layer-event:applayer_detect_protocol_only_one_direction;",
        &talk(&[&request[..], &[0xee; 20]]),
    );
}

#[test]
fn starttls_must_lead_to_tls() {
    let then = |bytes: &[u8]| {
        talk(&[&b""[..], b"220 hi\r\n", b"EHLO a\r\n", b"250 ok\r\n", b"STARTTLS\r\n", b"220 go\r\n", bytes])
    };
    let options =
        ["no_tls_after_starttls", "unexpected_protocol"].map(|it| format!("app-layer-event:applayer_{it};"));
    let rules = numbered("tcp", &options.each_ref().map(String::as_str));
    let openings = [vec![0xee; 20], http_get("h", "/", ""), tls_client_hello("a.example")];
    assert_eq!(openings.map(|it| sids(&rules, &then(&it))), [vec![1], vec![2], vec![]]);
}

#[test]
fn a_rule_on_the_protocol_alone_alerts_once_for_a_flow() {
    let rules = numbered("tcp", &["app-layer-protocol:tls|http,to_server;", "app-layer-protocol:!http;"]);
    assert_eq!(sids(&rules, &sound_traffic()), [1]);
}

#[test]
fn a_checksum_that_was_left_to_the_card_or_is_ignored_is_not_invalid() {
    let with_checksum = |low: u8| {
        let mut packet = wire::udp(client(), server(9), b"");
        packet[10..12].copy_from_slice(&[0, low]);
        Capture::of([packet])
    };
    let invalid = rule("ipv4-csum:invalid;");
    assert_eq!((sids(&invalid, &with_checksum(1)), sids(&invalid, &with_checksum(0))), (vec![1], vec![]));
    assert_eq!(
        scan_set(|it| it.checksums = nids::Checksums::Inspect, &invalid, &with_checksum(1)).sids(),
        [1]
    );
    assert_eq!(
        scan_set(|it| it.checksums = nids::Checksums::Ignore, &invalid, &with_checksum(1)).sids(),
        NONE
    );
}
