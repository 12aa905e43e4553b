//! Live capture on a veth pair, with both ends in namespaces of the test's own.

use nids::Frame;
use nidsd_engine::Intake;
use nidsd_pinner::Pinner;
use nidsd_testkit::demo;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::veth::VethPair;
use serde_json::Value;

use crate::rig::{Desk, events};
use crate::sensor_rig::{Sensor, essence, eventually};

/// Replays copies of the demo, each frame to the queue that `queue` picks given its flow's owner.
/// Returns the banner and the counters.
fn replay(pair: &VethPair, options: &str, signal: &str, queue: fn(usize) -> usize) -> (String, Value) {
    let (desk, capture, pinner) = (Desk::new(), Capture::of((0..20).flat_map(demo::packets)), Pinner::new(2));
    let owner = |frame: Frame<'_>| Intake::addresses(frame).map(|(a, b)| pinner.owner(a, b)).unwrap();
    assert!((0..2).all(|worker| capture.frames().any(|frame| owner(frame) == worker)));
    let expected = essence(&desk.write("many.pcap", capture.to_pcap()).succeed("-r many.pcap").out);
    assert_eq!(expected.len(), 20 * demo::SIDS.len());

    let sensor = Sensor::start(pair, &desk, options);
    let banner = sensor.banner.clone();
    assert_eq!(pair.has_xdp_program(), banner.contains("(AF_XDP"));
    pair.send(capture.frames().map(|frame| (queue(owner(frame)), frame.bytes)));
    sensor.stop(signal);
    assert!(!pair.has_xdp_program());

    let (log, stats) = (desk.read("live.json"), desk.json("stats.json"));
    assert_eq!(essence(&log), expected);
    assert_eq!(events(&log)[0]["in_iface"], pair.sensor_interface());
    let counts =
        [&stats["capture"]["kernel_packets"], &stats["decoder"]["pkts"], &stats["capture"]["kernel_drops"]];
    assert_eq!(counts, [capture.frames.len(), capture.frames.len(), 0]);
    (banner, stats)
}

#[test]
fn two_xdp_queues_give_the_files_alerts_wherever_the_card_puts_the_frames() {
    let Some(pair) = VethPair::new(2) else { return };
    if !pair.can_steer() {
        return nidsd_testkit::skip("it takes two cores to reach both queues");
    }
    // Both workers own flows, so with nothing handed over, both queues received.
    let (banner, stats) = replay(&pair, "", "INT", |owner| owner);
    assert!(banner.contains("AF_XDP, 2 queues"), "{banner}");
    assert_eq!(stats["capture"]["handed_over"], 0);

    let (_, stats) = replay(&pair, "--capture xdp", "TERM", |owner| 1 - owner);
    assert_eq!(stats["capture"]["handed_over"], stats["decoder"]["pkts"]);
}

#[test]
fn af_packet_gives_the_files_alerts() {
    let Some(pair) = VethPair::new(2) else { return };
    assert!(replay(&pair, "--capture packet --workers 3", "TERM", |_| 0).0.contains("AF_PACKET, 3 sockets"));
}

#[test]
fn a_rule_that_waits_for_more_bytes_is_settled_when_its_flow_goes_quiet() {
    let Some(pair) = VethPair::new(1) else { return };
    let desk = Desk::new();
    desk.write("a.rules", r#"alert tcp any any -> any any (content:"evil"; content:!"excuse"; sid:1;)"#);
    let mut capture = Capture::of(Connection::new(end("10.0.0.1:1025"), end("10.0.0.2:9")).talk(&["evil"]));
    capture.frames.truncate(4);
    let sensor = Sensor::start(&pair, &desk, "-S a.rules");
    pair.send(capture.frames().map(|frame| (0, frame.bytes)));
    assert!(eventually(|| desk.read("live.json").ends_with('\n')), "the alert comes while the sensor runs");
    sensor.stop("INT");
    assert_eq!(crate::rig::sids(&desk.read("live.json")), [1]);
}

#[test]
fn sighup_starts_a_new_log_after_rotation() {
    let Some(pair) = VethPair::new(1) else { return };
    let desk = Desk::new();
    let sensor = Sensor::start(&pair, &desk, "");
    std::fs::rename(desk.path("live.json"), desk.path("old.json")).unwrap();
    sensor.signal("HUP");
    assert!(eventually(|| desk.path("live.json").exists()));
    pair.send(demo::capture().frames().map(|frame| (0, frame.bytes)));
    sensor.stop("TERM");
    assert_eq!(
        (desk.read("old.json").len(), crate::rig::sids(&desk.read("live.json"))),
        (0, demo::SIDS.into())
    );
}
