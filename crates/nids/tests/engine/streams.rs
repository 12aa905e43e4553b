//! Reassembly, and what is counted when it can't be done.

use nids::Direction::{ToClient, ToServer};
use nids::{Counter, OverlapPolicy};
use nidsd_testkit::messages::*;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire::{self, ACK, RST, URG};

use crate::rig::*;

fn evil() -> String {
    rule(r#"content:"evil";"#)
}

/// A handshake, then the client's segments at their offsets.
fn segments(pieces: &[(i32, u8, &str)]) -> Capture {
    let segment = |&(offset, flags, bytes): &(i32, u8, &str)| {
        connection().segment(ToServer, offset, flags | ACK, bytes.as_bytes())
    };
    Capture::of(connection().handshake().into_iter().chain(pieces.iter().map(segment)))
}

#[test]
fn an_overlap_is_resolved_by_the_receivers_policy() {
    let capture = segments(&[(1, 0, "xxx"), (1, 0, "vil"), (0, 0, "e")]);
    assert_eq!(sids(&evil(), &capture), NONE);
    let host = server(0).ip();
    let by_host = scan_set(
        |settings| settings.host_policies = vec![(host..=host, OverlapPolicy::Last)],
        &evil(),
        &capture,
    );
    assert_eq!(by_host.sids(), [1]);
}

#[test]
fn a_forged_reset_or_an_urgent_byte_hides_nothing() {
    assert_eq!(sids(&evil(), &segments(&[(0, 0, "ev"), (999, RST, ""), (2, 0, "il")])), [1]);
    assert_eq!(sids(&evil(), &segments(&[(0, 0, "-"), (1, RST, ""), (1, 0, "ev"), (3, 0, "il")])), [1]);
    assert_eq!(sids(&evil(), &segments(&[(0, URG, "ev!"), (3, 0, "il")])), [1]);
    assert_eq!(sids(&evil(), &segments(&[(3, 0, "il"), (2, URG, "!"), (0, 0, "ev")])), [1]);
}

#[test]
fn bytes_after_a_gap_are_inspected_and_the_gap_is_counted() {
    let outcome = scan(&evil(), &segments(&[(0, 0, "ev"), (10, 0, "il ev"), (15, 0, "il")]));
    assert_eq!((outcome.sids(), outcome.counters[Counter::TcpGapBytes]), (vec![1], 8));
}

#[test]
fn a_one_sided_flow_picked_up_at_its_response_knows_its_client() {
    let capture = Capture::of(connection().send(ToClient, &http_response("", b"evil")));
    let outcome = scan(&rule(r#"flow:established,to_client; file.data; content:"evil";"#), &capture);
    assert_eq!((outcome.sids(), outcome.counters[Counter::TcpOneSided]), (vec![1], 1));
    assert_eq!(
        scan_set(|settings| settings.midstream = false, &rule(r#"file.data; content:"evil";"#), &capture)
            .sids(),
        NONE
    );
}

#[test]
fn a_silent_flow_times_out_and_its_ports_start_anew() {
    let after = |seconds| {
        let mut capture = segments(&[(0, 0, "ev")]);
        capture.pause(seconds).add([connection().segment(ToServer, 2, ACK, b"il")]);
        let outcome = scan(&evil(), &capture);
        (outcome.alerts.len(), outcome.counters[Counter::Flows])
    };
    assert_eq!([599, 602].map(after), [(1, 1), (0, 2)]);
}

#[test]
fn bytes_past_a_limit_are_counted() {
    let capture = talk(&[http_get("h", "/", ""), http_response("", &[&[b'-'; 5000][..], b"evil"].concat())]);
    let in_body = rule(r#"file.data; content:"evil";"#);
    let short_body = scan_set(|settings| settings.body_limit = 1000, &in_body, &capture);
    assert_eq!((short_body.sids(), short_body.counters[Counter::BodyPastLimitBytes]), (vec![], 4004));
    let shallow = scan_set(|settings| settings.stream_depth = 1460, &evil(), &capture);
    assert_eq!(shallow.sids(), [1], "packets are still checked singly");
    assert!(shallow.counters[Counter::TcpPastDepthBytes] > 3000);
}

#[test]
fn encrypted_records_are_skipped_and_counted_unless_asked_for() {
    let records = ["early", "evil"].map(|text| tls_application_data(text.as_bytes()));
    let capture = talk(&[&tls_client_hello("a.example"), &tls_server_flight(b""), &records[0], &records[1]]);
    let outcome = scan(&evil(), &capture);
    assert_eq!((outcome.sids(), outcome.counters[Counter::EncryptedBytes]), (vec![], 9));
    assert_eq!(scan_set(|settings| settings.inspect_encrypted = true, &evil(), &capture).sids(), [1]);
}

#[test]
fn raw_bytes_far_into_a_body_meet_their_heads_buffers() {
    let text = rule(r#"content:"a rare marker"; http.stat_code; content:"200";"#);
    for distance in [0, 20_000, 200_000] {
        let body = ["-".repeat(distance), "a rare marker".into()].concat();
        assert_eq!(
            sids(&text, &talk(&[http_get("h", "/", ""), http_response("", body.as_bytes())])),
            [1],
            "{distance}"
        );
    }
    assert_eq!(
        sids(&text, &talk(&[http_get("h", "/", ""), b"HTTP/1.0 404 No\r\n\r\na rare marker".into()])),
        NONE
    );
}

#[test]
fn fragments_are_joined_in_any_order_and_unfinished_ones_are_counted() {
    for (from, to) in [(client(), server(9)), (end("[2001:db8::1]:1"), end("[2001:db8::2]:9"))] {
        let mut pieces = wire::fragments(&wire::udp(from, to, b"------evil------------"), 8);
        pieces.reverse();
        assert_eq!(sids(&evil(), &Capture::of(pieces.clone())), [1]);
        let outcome = scan(&evil(), &Capture::of(pieces.drain(1..)));
        assert_eq!((outcome.sids(), outcome.counters[Counter::FragmentsUnfinished]), (vec![], 3));
    }
}

#[test]
fn a_full_flow_table_sheds_half_open_flows_first() {
    let mut capture = segments(&[(0, 0, "ev")]);
    capture.add((1..=200).map(|port| Connection::new(client(), server(1000 + port)).handshake().remove(0)));
    capture.add([connection().segment(ToServer, 2, ACK, b"il")]);
    let outcome = scan_set(|settings| settings.max_flows = 50, &evil(), &capture);
    assert_eq!((outcome.sids(), outcome.counters[Counter::FlowsEvicted]), (vec![1], 151));
}
