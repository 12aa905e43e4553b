//! Floods of each kind: the limit that meets one is counted, and an attack in its midst is still found.

use nids::{Counter, Counters, Engine, Frame, LinkType, Settings, Timestamp};
use nidsd_testkit::hostile::{self, Packets, with_attack};

use crate::rig::*;

#[track_caller]
fn survive(flood: Packets<'_>, attack_at: usize) -> Counters {
    let mut settings = Settings::default();
    (settings.memory, settings.stream_depth, settings.body_limit) = (16 << 20, 1 << 20, 100 << 10);
    let engine = Engine::builder().settings(settings).build(load(text(hostile::RULES))).unwrap();
    let mut scanner = engine.scanner().unwrap();
    for (packet, micros) in with_attack(flood, attack_at).zip(0..) {
        scanner.push(Frame::new(LinkType::RAW, Timestamp::from_nanos(1000 * micros), &packet));
    }
    let counters = scanner.finish();
    assert_eq!(Vec::from_iter(scanner.alerts().map(|alert| alert.signature.sid)), [1]);
    counters
}

#[test]
fn half_open_flows_give_way_to_one_that_talks() {
    assert!(survive(hostile::half_open_flows(50_000), 30_000)[Counter::FlowsEvicted] > 30_000);
}

#[test]
fn bytes_in_reverse_order_are_put_together() {
    assert_eq!(survive(hostile::reversed_bytes(20_000), 10_000)[Counter::TcpGapBytes], 0);
}

#[test]
fn unfinished_fragments_are_evicted() {
    assert!(survive(hostile::unfinished_fragments(5000), 3000)[Counter::FragmentsEvicted] > 4000);
}

#[test]
fn gzip_bombs_are_cut_off() {
    let counters = survive(hostile::gzip_bombs(20), 300);
    assert_eq!(counters[Counter::DecompressionLimit], 20);
    assert!(counters[Counter::SearchedBytes] < 20 << 20);
}

#[test]
fn the_flows_that_hold_the_most_are_shed() {
    let counters = survive(hostile::unfinished_bodies(1000), 30_000);
    assert!(counters[Counter::FlowsShed] > 900);
    assert_eq!(counters[Counter::FlowsEvicted], 0);
}

#[test]
fn backtracking_stops_at_its_limit() {
    assert!(survive(hostile::backtracking(100), 0)[Counter::RegexLimit] >= 100);
}

#[test]
fn memory_that_flows_held_is_given_back_when_they_end() {
    let mut scanner = engine(hostile::RULES).scanner().unwrap();
    for packet in hostile::unfinished_bodies(10).chain(hostile::reversed_bytes(500).take(400)) {
        scanner.push(Frame::new(LinkType::RAW, Timestamp::default(), &packet));
    }
    scanner.flush();
    let levels = [Counter::FlowsActive, Counter::TcpMemory, Counter::ReassemblyMemory];
    let [flows, held, _] = levels.map(|level| scanner.counters()[level]);
    assert_eq!(flows, 10);
    assert!((10 * (90 << 10)..10 * (300 << 10)).contains(&held), "{held}");
    scanner.finish();
    assert_eq!(levels.map(|level| scanner.counters()[level]), [0; 3]);
}
