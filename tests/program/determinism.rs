//! The output is the same, byte for byte, however the work is done.

use fastrand::Rng;
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::{demo, wire};

use crate::rig::Workdir;

/// State that spans flows, and a rule that is settled only when its flow times out.
const MORE_RULES: &str = r#"
alert tcp any any -> any any (flags:S; threshold:type threshold, track by_rule, count 7, seconds 60; sid:1;)
alert tcp any any -> any 4444 (content:"job control"; xbits:set,shell,track ip_dst,expire 100; sid:2;)
alert tls any any -> any any (tls.sni; content:"ngrok"; xbits:isset,shell,track ip_dst; sid:3;)
alert tcp any any -> any any (content:"Welcome"; content:!"Goodbye"; sid:4;)
"#;

/// Many copies of the demo, interleaved. Some lose packets, and some are in a fragmented tunnel.
pub fn dir() -> Workdir {
    let (mut random, mut capture) = (Rng::with_seed(1), Capture::default());
    let mut copies: Vec<_> = (0..120).map(|copy| (copy, demo::packets(copy).into_iter())).collect();
    while !copies.is_empty() {
        let at = random.usize(..copies.len().min(30));
        match (copies[at].0 % 10, copies[at].1.next()) {
            (_, None) => drop(copies.remove(at)),
            (0 | 1, Some(_)) if random.u8(..4) == 0 => drop(capture.pause(3)),
            (2, Some(packet)) => {
                let [a, b] = ["192.0.2.1:0", "192.0.2.2:0"].map(|text| end(text).ip());
                capture.add(wire::fragments(&wire::ip(a, b, 4, &packet), 64));
            }
            (_, Some(packet)) => drop(capture.add([packet])),
        }
    }
    let dir = Workdir::new();
    dir.write("many.pcap", capture.to_pcap())
        .write("all.rules", [include_str!("../../rules/starter.rules"), MORE_RULES].concat());
    dir
}

pub const SCAN: &str = "-S all.rules -r many.pcap -r demo.pcap";
pub const BATCH_BYTES: [&str; 5] = ["1", "700", "5000", "auto", "64MiB"];

pub fn reference(dir: &Workdir) -> String {
    let out = dir.succeed(&format!("{SCAN} --workers 1 --backend cpu")).out;
    assert!(out.lines().count() > 1500 && (1..=4).all(|sid| crate::rig::sids(&out).contains(&sid)));
    out
}

#[test]
fn for_any_workers_layout_and_batch_size() {
    let dir = dir();
    let expected = reference(&dir);
    for workers in [1, 2, 3, 8] {
        for (bytes, layout) in
            BATCH_BYTES.iter().zip(["auto", "full", "compact"].iter().cycle().skip(workers))
        {
            let options = format!("--workers {workers} --layout {layout} --set batch-bytes={bytes}");
            assert!(dir.succeed(&format!("{SCAN} {options}")).out == expected, "{options}");
        }
    }
}

#[test]
fn with_any_number_of_search_helpers() {
    let dir = dir();
    let expected = reference(&dir);
    for (workers, helpers, bytes) in [(1, 1, "auto"), (1, 3, "700"), (2, 2, "5000"), (8, 1, "1")] {
        let options =
            format!("--workers {workers} --set pipeline.helpers={helpers} --set batch-bytes={bytes}");
        assert!(dir.succeed(&format!("{SCAN} --backend cpu {options}")).out == expected, "{options}");
    }
}
