//! The pieces of a rotated capture are one stream, and unrelated captures are not.

use std::io::Write;
use std::time::Duration;

use nidsd_testkit::capture_writer::Writer;
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

use crate::rig::{Workdir, sids};

const RULES: &str = r#"
    alert http any any -> any any (http.uri; content:"/a"; flowbits:set,asked; flowbits:noalert; sid:1;)
    alert http any any -> any any (flowbits:isset,asked; file.data; content:"marker"; sid:2;)
    alert http any any -> any any (flowbits:isnotset,asked; file.data; content:"marker"; sid:3;)
    alert udp any any -> any any (threshold:type limit,track by_rule,count 1,seconds 9000; sid:4;)"#;

fn dir() -> Workdir {
    let dir = Workdir::new();
    dir.write("a.rules", RULES);
    dir
}

fn download(filler: usize) -> Capture {
    let response = http_response("", (".".repeat(filler) + "marker").as_bytes());
    Capture::of(
        Connection::new(end("10.0.0.1:1"), end("203.0.113.9:80")).talk(&[http_get("h", "/a", ""), response]),
    )
}

fn piece(capture: &Capture, frames: std::ops::Range<usize>, later_by: u64) -> Capture {
    let mut piece = Capture::default();
    let moved = |(time, bytes): &(nids::Timestamp, Vec<u8>)| {
        (time.after(Duration::from_secs(later_by)), bytes.clone())
    };
    piece.frames = capture.frames[frames].iter().map(moved).collect();
    piece
}

fn pcapng(capture: &Capture) -> Vec<u8> {
    let mut writer = Writer::pcapng(false);
    writer.interface(1, 0, 9, 0);
    capture.frames.iter().for_each(|(time, bytes)| writer.enhanced(0, time.nanos(), bytes));
    writer.bytes
}

fn gzip(capture: &Capture) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&capture.to_pcap()).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn pieces_are_recognised_whatever_their_names_formats_and_neighbours() {
    let whole = download(2_000_000);
    let cuts = [0, 1, 4, 600, 1200, whole.frames.len()];
    for store in [Capture::to_pcap, pcapng, gzip] {
        let dir = dir();
        for (name, cut) in ["q", "x.pcap", "dump2", "dump10", "b"].into_iter().zip(cuts.windows(2)) {
            dir.write(&format!("in/{name}"), store(&piece(&whole, cut[0]..cut[1], 0)));
        }
        dir.write("in/stranger", store(&piece(&download(0), 4..5, 86_400)));
        let runs = [1, 2, 5].map(|workers| dir.succeed(&format!("-S a.rules -r in --workers {workers}")));
        assert_eq!(sids(&runs[0].out), [2, 3]);
        assert!(
            runs.iter().all(|run| run.out == runs[0].out && run.err.contains("5 files, from in/q to in/b"))
        );
        assert!(!sids(&dir.succeed("-S a.rules -r in --separate").out).contains(&2));
    }
    assert_eq!(dir().run("-r demo.pcap --separate --one-stream").status, 2);
}

#[test]
fn a_gap_is_bridged_only_as_far_as_the_evidence_reaches() {
    let whole = download(0);
    for (names, gap, expected) in
        [(["a", "b"], 5, 2), (["a", "b"], 60, 3), (["a1", "a2"], 500, 2), (["a1", "a2"], 4000, 3)]
    {
        let dir = dir();
        dir.write(names[0], piece(&whole, 0..4, 0).to_pcap())
            .write(names[1], piece(&whole, 4..8, gap).to_pcap());
        let run = dir.succeed(&format!("-S a.rules -r {} -r {}", names[1], names[0]));
        assert_eq!(sids(&run.out), [expected], "{names:?} {gap}");
    }
}

#[test]
fn with_no_flow_across_the_cut_only_numbered_names_join_files() {
    let probes =
        Capture::of((1..=20).map(|port| wire::udp(end("10.0.0.1:1"), end(&format!("10.0.0.2:{port}")), b"")));
    for (names, second, gap, alerts) in [
        (["scan.pcap", "scan.pcap1"], 10..20, 0, 1),
        (["scan.pcap", "other.pcap"], 10..20, 0, 2),
        (["run1.pcap", "run2.pcap"], 10..20, 20, 2),
        (["copy1.pcap", "copy2.pcap"], 0..10, 0, 2),
        (["tap1.pcap", "tap2.pcap"], 3..20, 0, 2),
    ] {
        let dir = dir();
        dir.write(names[0], piece(&probes, 0..10, 0).to_pcap())
            .write(names[1], piece(&probes, second, gap).to_pcap());
        let options = format!("-S a.rules -r {} -r {}", names[0], names[1]);
        assert_eq!(sids(&dir.succeed(&options).out).len(), alerts, "{names:?}");
        assert_eq!(sids(&dir.succeed(&format!("{options} --one-stream")).out), [4]);
    }
}

#[test]
fn only_a_unicast_flow_shows_that_files_with_other_names_belong_together() {
    for (receiver, alerts) in [("10.0.0.2:67", 1), ("255.255.255.255:67", 2), ("224.0.0.251:5353", 2)] {
        let (dir, flow) = (dir(), Capture::of(vec![wire::udp(end("10.0.0.1:68"), end(receiver), b""); 20]));
        dir.write("a.pcap", piece(&flow, 0..10, 0).to_pcap())
            .write("b.pcap", piece(&flow, 10..20, 1).to_pcap());
        assert_eq!(sids(&dir.succeed("-S a.rules -r a.pcap -r b.pcap").out).len(), alerts, "{receiver}");
    }
}

#[test]
fn wrong_times_give_the_same_output_for_any_workers_and_are_named() {
    let (dir, mut capture) = (dir(), download(1_000_000));
    for at in (50..capture.frames.len()).step_by(43) {
        capture.frames[at].0 = capture.frames[at].0.after(Duration::from_secs(40_000_000));
    }
    dir.write("in.pcap", capture.to_pcap());
    let runs = [1, 2, 5]
        .map(|workers| dir.succeed(&format!("-S a.rules -r in.pcap --log flow --workers {workers}")));
    assert!(runs[0].out.lines().count() == 2 && runs[0].out.contains(r#""signature_id":2"#));
    assert!(
        runs.iter().all(|run| run.out == runs[0].out && run.err.contains("15 frames had a time")),
        "{}",
        runs[0].err
    );
}
