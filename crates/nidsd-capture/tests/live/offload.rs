//! The work that the XDP program does before a worker sees a frame.

use std::net::SocketAddr;
use std::time::Duration;

use nidsd_capture::live::{Interface, Method, Options, Queue, now};
use nidsd_pinner::Pinner;
use nidsd_testkit::traffic::end;
use nidsd_testkit::veth::VethPair;
use nidsd_testkit::wire::{self, ACK, FIN, RST, SYN, URG};
use nidsd_types::{Endpoint, Timestamp};

use crate::rig::{collect, frame, open_with, poll_until};

fn families() -> [[SocketAddr; 2]; 2] {
    [["10.1.2.3:1025", "192.0.2.9:443"], ["[2001:db8::7:1]:1025", "[2001:db8:5::9]:443"]]
        .map(|ends| ends.map(end))
}

fn endpoint(end: SocketAddr) -> Endpoint {
    Endpoint { address: end.ip().into(), port: end.port() }
}

fn segment([from, to]: [SocketAddr; 2], flags: u8) -> Vec<u8> {
    wire::ethernet(&wire::tcp(from, to, [1, 1], flags, b""))
}

#[test]
fn frames_come_with_their_arrival_time_and_plain_tcp_with_a_hint() {
    let Some(pair) = VethPair::new(1) else { return };
    let options = Options { arrival_times: true, hints: true, ..Options::new(Method::Xdp, 1) };
    let (_interface, mut queues) = open_with(&pair, options).unwrap();
    let mut cases = vec![(frame(1, 100), None)];
    for [a, b] in families() {
        let hint = Some((Pinner::fold(a.ip().into(), b.ip().into()), (endpoint(a), endpoint(b))));
        let tagged = std::iter::successors(Some(segment([a, b], ACK)), |frame| Some(wire::tagged(frame, 7)));
        cases.extend(tagged.zip([hint, hint, hint, None]));
        let fragments = wire::fragments(&wire::tcp(a, b, [1, 1], ACK, &[0; 40]), 32);
        cases.extend(fragments.iter().map(|fragment| (wire::ethernet(fragment), None)));
    }

    let mut times = vec![now()];
    pair.send(cases.iter().map(|(frame, _)| (0, &frame[..])));
    let mut seen = Vec::new();
    poll_until(&mut queues, |queues| {
        let received = queues[0].receive(|batch| {
            for arrival in batch {
                let bytes = arrival.frame.bytes;
                let hint = arrival.hint.map(|hint| (hint.folded_addresses, hint.endpoints(bytes).unwrap()));
                seen.push((bytes.to_vec(), hint));
                times.push(arrival.frame.time);
            }
        });
        received.unwrap() == 0 && seen.len() == cases.len()
    });
    times.push(now());
    assert_eq!(seen, cases);
    assert!(times.is_sorted_by(|a, b| a < b), "{times:?}");
}

struct Dropping {
    pair: VethPair,
    interface: Interface,
    queues: Vec<Queue>,
}

impl Dropping {
    fn new(lifetime: Duration) -> Option<Self> {
        let pair = VethPair::new(1)?;
        let options = Options { drop_finished: Some(lifetime), ..Options::new(Method::Xdp, 1) };
        let (interface, queues) = open_with(&pair, options).unwrap();
        Some(Self { pair, interface, queues })
    }

    fn finish(&self, ends: [SocketAddr; 2], last_frame: Timestamp) {
        self.interface.finished_flows().unwrap().add(ends, last_frame).unwrap();
    }

    /// Whether the segment gets through. If not, it must have been counted.
    fn passes(&mut self, ends: [SocketAddr; 2], flags: u8) -> bool {
        let dropped = || self.interface.finished_flows().unwrap().dropped().unwrap();
        let (before, last) = (dropped(), frame(1, 60));
        self.pair.send([&segment(ends, flags)[..], &last].map(|frame| (0, frame)).into_iter());
        let mut received = Vec::new();
        while received.last() != Some(&last) {
            received.extend(collect(&mut self.queues, 1).concat());
        }
        assert_eq!(received.len() as u64 + dropped() - before, 2);
        received.len() == 2
    }
}

#[test]
fn a_finished_flow_is_dropped_until_it_ends_or_the_table_is_cleared() {
    let Some(mut sensor) = Dropping::new(Duration::from_secs(3600)) else { return };
    for [a, b] in families() {
        for ending in [SYN, FIN | ACK, RST, URG | ACK, 0] {
            sensor.finish([a, b], now());
            assert!(!sensor.passes([a, b], ACK) && !sensor.passes([b, a], ACK));
            assert!(sensor.passes([SocketAddr::new(a.ip(), 1026), b], ACK));
            assert!(sensor.passes([a, b], ending) && sensor.passes([a, b], ACK));
        }
        sensor.interface.finished_flows().unwrap().clear().unwrap();
        assert!(sensor.passes([b, a], ACK));
    }
}

#[test]
fn a_late_verdict_spares_the_next_connection_on_the_same_ports() {
    let Some(mut sensor) = Dropping::new(Duration::from_secs(3600)) else { return };
    let (ends, last_frame) = (families()[0], now());
    assert!(sensor.passes(ends, SYN));
    sensor.finish(ends, last_frame);
    assert!(sensor.passes(ends, ACK));
}

#[test]
fn the_engine_is_kept_aware_of_a_finished_flow_and_a_silent_one_is_forgotten() {
    let Some(mut sensor) = Dropping::new(Duration::from_secs(32)) else { return };
    let ago = |seconds: u64| Timestamp::from_seconds(now().seconds() - seconds);
    let ends = families()[0];
    sensor.finish(ends, ago(3));
    assert!(sensor.passes(ends, ACK) && !sensor.passes(ends, ACK));
    sensor.finish(ends, ago(33));
    assert!(sensor.passes(ends, ACK) && sensor.passes(ends, ACK));
}
