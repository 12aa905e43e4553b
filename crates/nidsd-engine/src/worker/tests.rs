use nidsd_automaton::Layout;
use nidsd_cpu::CpuMatcher;
use nidsd_rules::{LoadOptions, Loader};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire::{ACK, RST};
use nidsd_types::Direction::ToServer;

use super::*;
use crate::{Budget, Intake};

fn worker(settings: &Settings) -> Worker {
    let validate_regex = nidsd_detect::validate_regex;
    let mut loader =
        Loader::new(LoadOptions { dialect: None, variables: vec![], lint: false, validate_regex });
    loader.add_text("test", r#"alert tcp any any -> any any (content:"the marker"; sid:1;)"#);
    let rules = Arc::new(Ruleset::compile(loader.finish().rules, Layout::Auto, None, None).unwrap());
    let backend = Box::new(CpuMatcher::new(rules.patterns().clone()).backend());
    let engine = DetectEngine { rules, home_net: RangeSet::all(), backend, fallback: None };
    Worker::new(engine, settings, Budget::new(settings).share(1), None)
}

fn feed(settings: &Settings, capture: &Capture) -> Worker {
    let (mut intake, mut worker) = (Intake::new(settings), worker(settings));
    capture.frames().for_each(|frame| intake.admit(frame, |packet| worker.inspect(packet)));
    intake.flush(|packet| worker.inspect(packet));
    worker
}

fn connection(client_port: u16) -> Connection {
    Connection::new(end(&format!("10.0.0.1:{client_port}")), end("10.0.0.2:7000"))
}

/// A handshake, then segments from the client by their offsets.
fn segments(segments: &[(i32, u8, &str)]) -> Capture {
    let (connection, mut capture) = (connection(1), Capture::default());
    capture.add(connection.handshake());
    capture.add(
        segments.iter().map(|&(at, flags, text)| connection.segment(ToServer, at, flags, text.as_bytes())),
    );
    capture
}

#[test]
fn a_stream_is_joined_in_any_order_but_not_across_a_gap() {
    for (parts, alerts, gap) in [
        (&[(4, ACK, "marker"), (0, ACK, "the ")][..], 1, 0),
        (&[(0, ACK, "the m"), (0, ACK, "the m"), (4, ACK, "marker")], 1, 0),
        (&[(0, ACK, "the "), (900, RST, ""), (4, ACK, "marker")], 1, 0),
        (&[(0, ACK, "the "), (7, ACK, "marker")], 0, 3),
    ] {
        let mut worker = feed(&Settings::default(), &segments(parts));
        let counters = worker.finish();
        assert_eq!(
            (worker.take_findings().len(), counters[Counter::TcpGapBytes]),
            (alerts, gap),
            "{parts:?}"
        );
    }
}

#[test]
fn the_watermark_waits_for_the_batch_that_is_not_verified_yet() {
    let mut worker = feed(&Settings::default(), &segments(&[(0, ACK, "the marker")]));
    let watermark = worker.watermark(Order::END);
    assert!(worker.take_findings().is_empty());
    worker.flush();
    assert!(matches!(&worker.take_findings()[..], [finding] if watermark <= finding.order));
    assert_eq!(worker.watermark(Order::END), Order::END);
}

#[test]
fn a_flow_ends_at_its_timeout_or_when_the_table_is_full() {
    let mut capture = Capture::of((1..=3).flat_map(|port| connection(port).handshake()));
    let counters = feed(&Settings { max_flows: 2, ..Settings::default() }, &capture).counters();
    assert_eq!((counters[Counter::FlowsActive], counters[Counter::FlowsEvicted]), (2, 1));
    capture.pause(602).add(connection(4).handshake());
    let counters = feed(&Settings::default(), &capture).counters();
    assert_eq!((counters[Counter::FlowsActive], counters[Counter::FlowsEvicted]), (1, 0));
}
