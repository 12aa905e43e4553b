//! The limits below the protocols: each is a setting, and reaching it is counted.

use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire::{self, ACK};
use nidsd_types::Direction::ToServer;

use crate::rig::{Workdir, sids};

/// The sids, and one counter's value.
fn scan(rule: &str, capture: &Capture, setting: &str, counter: &str) -> (Vec<u32>, u64) {
    let dir = Workdir::new();
    dir.write("a.rules", rule).write("in.pcap", capture.to_pcap());
    let run = dir.succeed(&format!("-S a.rules -r in.pcap --workers 2 --stats stats.json --set {setting}"));
    (sids(&run.out), dir.json("stats.json").pointer(counter).unwrap().as_u64().unwrap())
}

#[test]
fn holes_in_a_stream() {
    let connection = Connection::new(end("10.0.0.1:1025"), end("203.0.113.9:80"));
    let byte = |at: usize| connection.segment(ToServer, at as i32, ACK, &b"evil bytes"[at..=at]);
    let mut capture = Capture::of(connection.handshake());
    capture.add([1, 3, 5, 7, 9, 0, 2, 4, 6, 8].map(byte));
    let rule = r#"alert tcp any any -> any any (content:"evil bytes"; sid:1;)
        alert tcp any any -> any any (content:"bytes"; sid:2;)"#;
    let (found, given_up) = scan(rule, &capture, "stream.max-holes=5", "/tcp/too_many_holes");
    assert_eq!((found.len(), given_up), (2, 0));
    assert_eq!(scan(rule, &capture, "stream.max-holes=4", "/tcp/too_many_holes"), (vec![2], 1));
}

#[test]
fn tunnels_in_tunnels() {
    let (a, b) = (end("192.0.2.1:1025"), end("192.0.2.2:9"));
    let rule = "alert udp any any -> any 9 (sid:1;)";
    for (depth, limit, is_opened) in
        [(1, 0, false), (0, 0, true), (12, 12, true), (12, 11, false), (16, 200, false)]
    {
        let packet =
            (0..depth).fold(wire::udp(a, b, b"deep"), |inner, _| wire::ip(a.ip(), b.ip(), 4, &inner));
        let setting = format!("decoder.max-tunnel-depth={limit}");
        let expected = if is_opened { (vec![1], 0) } else { (vec![], 1) };
        assert_eq!(
            scan(rule, &Capture::of([packet]), &setting, "/decoder/tunnel_too_deep"),
            expected,
            "{depth}"
        );
    }
}
