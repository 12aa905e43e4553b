//! A sensor that falls behind. It is paused while frames are sent, so that no outcome depends on speed.

use std::net::SocketAddr;

use nids::Direction::ToServer;
use nidsd_pinner::Pinner;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::veth::VethPair;
use nidsd_testkit::wire;

use crate::rig::Workdir;
use crate::sensor_rig::{Sensor, alerts_so_far, eventually};

const SERVER: &str = "192.0.2.1:9";
const RULE: &str = r#"alert tcp any any -> any any (flow:established; content:"two halves"; sid:1;)"#;

/// Clients whose traffic all hashes to one worker.
fn clients_of(worker: usize, workers: usize) -> impl Iterator<Item = SocketAddr> {
    let (pinner, server) = (Pinner::new(workers), end(SERVER).ip().into());
    let clients = (0x0a00_0000_u32..).map(|bits| SocketAddr::from((bits.to_be_bytes(), 1025)));
    clients.filter(move |client| pinner.owner(client.ip().into(), server) == worker)
}

fn count(dir: &Workdir, name: &str) -> usize {
    dir.json("stats.json").pointer(name).unwrap().as_u64().unwrap() as usize
}

/// Overfills both queues of a paused sensor, and then of the running one, with frames for its last worker.
fn flood(pair: &VethPair, dir: &Workdir, workers: usize, options: &str) {
    const SENT: usize = 60_000;
    let clients = clients_of(workers - 1, workers).take(100);
    let frames = Capture::of(clients.map(|client| wire::udp(client, end(SERVER), &[7; 1400]))).frames;
    let send = || {
        pair.send(
            frames.iter().cycle().take(SENT).enumerate().map(|(at, frame)| (at * 2 / SENT, &frame.1[..])),
        )
    };
    let sensor = Sensor::start(pair, dir, &format!("--workers {workers} {options}"));
    sensor.paused(send);
    send();
    let summary = sensor.stop("TERM");
    let [arrived, read, dropped] =
        ["/capture/kernel_packets", "/decoder/pkts", "/capture/kernel_drops"].map(|name| count(dir, name));
    assert!(read > 0 && dropped > 0 && summary.contains("frames dropped"), "{options}: {summary}");
    assert_eq!((arrived, read + dropped), (2 * SENT, 2 * SENT), "{options}");
}

#[test]
fn every_frame_is_inspected_or_counted_as_dropped() {
    let Some(pair) = VethPair::new(2) else { return };
    for options in ["--capture xdp", "--capture xdp --set reorder=never", "--capture packet"] {
        flood(&pair, &Workdir::new(), 2, options);
    }
}

#[test]
fn so_is_every_frame_for_a_worker_that_cannot_keep_up_even_at_the_stop() {
    let Some(pair) = VethPair::new(2) else { return };
    // Each is tried at every byte of every frame.
    let slow = |sid| {
        format!(
            "alert udp any any -> any any (content:\"|07070707|\"; byte_test:1,=,{sid},0,relative; sid:{sid};)\n"
        )
    };
    let rules: String = (10..30).map(slow).collect();
    for (workers, options) in [(3, "--set reorder=never"), (1, "--capture packet")] {
        let dir = Workdir::new();
        flood(&pair, dir.write("slow.rules", &rules), workers, &format!("-S slow.rules {options}"));
        assert_eq!(count(&dir, "/capture/hand_over_drops") > 0, workers > 1);
    }
}

#[test]
fn new_pairs_are_spilled_and_no_flow_moves() {
    const PAIRS: usize = 1500;
    let Some(pair) = VethPair::new(2) else { return };
    for (options, spills) in [("", true), ("--set reorder=never", true), ("--set spill.enabled=false", false)]
    {
        let dir = Workdir::new();
        let sensor = Sensor::start(&pair, dir.write("a.rules", RULE), &format!("-S a.rules {options}"));
        let send =
            |packets: Vec<Vec<u8>>| pair.send(Capture::of(packets).frames().map(|frame| (0, frame.bytes)));
        let alerts = |count| assert!(eventually(|| alerts_so_far(&dir) == count), "{options}");
        let begin = |connection: &mut Connection| {
            [connection.handshake(), connection.send(ToServer, b"two h")].concat()
        };
        let go_on = |connection: &mut Connection| {
            let fragments = wire::fragments(&connection.send(ToServer, b"alves")[0], 24);
            [fragments, connection.close()].concat()
        };
        let mut connections: Vec<_> =
            clients_of(0, 2).take(20 + PAIRS).map(|client| Connection::new(client, end(SERVER))).collect();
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

        let spilled = count(&dir, "/capture/spilled_pairs");
        assert!(if spills { spilled > PAIRS / 2 } else { spilled == 0 }, "{options}: {spilled}");
        assert!(count(&dir, "/capture/spilled") >= 9 * spilled);
        assert_eq!(
            ["/tcp/sessions", "/tcp/midstream_pickups"].map(|name| count(&dir, name)),
            [20 + PAIRS, 0]
        );
        assert_eq!(count(&dir, "/decoder/pkts"), 9 * (20 + PAIRS));
    }
}
