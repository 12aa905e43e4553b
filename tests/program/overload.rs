//! A sensor that falls behind. It is paused while frames are sent, so that no outcome depends on speed.

use std::net::SocketAddr;

use nids::Direction::ToServer;
use nidsd_pinner::Pinner;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::veth::VethPair;
use nidsd_testkit::wire;

use crate::rig::Desk;
use crate::sensor_rig::{Sensor, alerts_so_far, eventually};

const SERVER: &str = "192.0.2.1:9";
const RULE: &str = r#"alert tcp any any -> any any (flow:established; content:"two halves"; sid:1;)"#;

/// Clients whose traffic all hashes to one of two workers.
fn clients_of(worker: usize) -> impl Iterator<Item = SocketAddr> {
    let (pinner, server) = (Pinner::new(2), end(SERVER).ip().into());
    let clients = (0x0a00_0000_u32..).map(|bits| SocketAddr::from((bits.to_be_bytes(), 1025)));
    clients.filter(move |client| pinner.owner(client.ip().into(), server) == worker)
}

fn count(desk: &Desk, name: &str) -> usize {
    desk.json("stats.json").pointer(name).unwrap().as_u64().unwrap() as usize
}

#[test]
fn every_frame_is_inspected_or_counted_as_dropped() {
    const SENT: usize = 60_000;
    let Some(pair) = VethPair::new(2) else { return };
    let datagrams = clients_of(0).take(100).map(|client| wire::udp(client, end(SERVER), &[7; 1400]));
    let frames = Capture::of(datagrams).frames;
    let flood = || {
        pair.send(
            frames.iter().cycle().take(SENT).enumerate().map(|(at, frame)| (at * 2 / SENT, &frame.1[..])),
        )
    };
    for options in [
        "--capture xdp",
        "--capture xdp --set reorder=never --set spill.enabled=false",
        "--capture packet --workers 2",
    ] {
        let desk = Desk::new();
        let sensor = Sensor::start(&pair, &desk, options);
        sensor.paused(flood);
        flood();
        let summary = sensor.stop("TERM");
        let [arrived, read, dropped] = ["/capture/kernel_packets", "/decoder/pkts", "/capture/kernel_drops"]
            .map(|name| count(&desk, name));
        assert!(read > 0 && dropped > 0 && summary.contains("frames dropped"), "{options}: {summary}");
        assert_eq!((arrived, read + dropped), (2 * SENT, 2 * SENT), "{options}");
    }
}

#[test]
fn new_pairs_are_spilled_and_no_flow_moves() {
    const PAIRS: usize = 1500;
    let Some(pair) = VethPair::new(2) else { return };
    for (options, spills) in [("", true), ("--set reorder=never", true), ("--set spill.enabled=false", false)]
    {
        let desk = Desk::new();
        let sensor = Sensor::start(&pair, desk.write("a.rules", RULE), &format!("-S a.rules {options}"));
        let send =
            |packets: Vec<Vec<u8>>| pair.send(Capture::of(packets).frames().map(|frame| (0, frame.bytes)));
        let alerts = |count| assert!(eventually(|| alerts_so_far(&desk) == count), "{options}");
        let begin = |connection: &mut Connection| {
            [connection.handshake(), connection.send(ToServer, b"two h")].concat()
        };
        let go_on = |connection: &mut Connection| {
            let fragments = wire::fragments(&connection.send(ToServer, b"alves")[0], 24);
            [fragments, connection.close()].concat()
        };
        let mut connections: Vec<_> =
            clients_of(0).take(20 + PAIRS).map(|client| Connection::new(client, end(SERVER))).collect();
        let (early, late) = connections.split_at_mut(20);

        // The early flows begin in calm and end under load, and the late ones the other way round.
        send(early.iter_mut().flat_map(begin).collect());
        send(go_on(&mut early[19]));
        alerts(1);
        sensor.paused(|| {
            send(early[..19].iter_mut().flat_map(go_on).collect());
            send(late.iter_mut().flat_map(begin).collect());
        });
        alerts(20);
        late.chunks_mut(100).for_each(|some| send(some.iter_mut().flat_map(go_on).collect()));
        alerts(20 + PAIRS);
        sensor.stop("TERM");

        let spilled = count(&desk, "/capture/spilled_pairs");
        assert!(if spills { spilled > PAIRS / 2 } else { spilled == 0 }, "{options}: {spilled}");
        assert!(count(&desk, "/capture/spilled") >= 9 * spilled);
        assert_eq!(
            ["/tcp/sessions", "/tcp/midstream_pickups"].map(|name| count(&desk, name)),
            [20 + PAIRS, 0]
        );
        assert_eq!(count(&desk, "/decoder/pkts"), 9 * (20 + PAIRS));
    }
}
