//! What must hold for any input. The cases are seeded.

use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use nids::{Counter, Direction, Engine};
use nidsd_testkit::messages::*;
use nidsd_testkit::traffic::Capture;
use nidsd_testkit::wire::ACK;
use nidsd_testkit::{demo, wire};

use crate::rig::*;

const STARTER_RULES: &str = include_str!("../../../../rules/starter.rules");
pub const RULES: &str = r#"
alert tcp any any -> any any (content:"a raw needle that is longer than any fast pattern"; sid:1;)
alert tcp any any -> any any (content:"first"; content:"second"; distance:900; within:200; sid:2;)
alert tcp any any -> any any (content:"GET /one"; content:!"absent"; distance:0; sid:3;)
alert tcp any any -> any any (pcre:"/x-token: \d{6}\r/i"; sid:4;)
alert http any any -> any any (http.uri; content:"/one two"; flowbits:set,one; sid:5;)
alert http any any -> any any (flowbits:isset,one; file.data; content:"zipped"; content:!"absent"; sid:6;)
alert http any any -> any any (http.uri; content:"/upload"; http.request_body; content:"chunked body"; sid:7;)
alert http any any -> any any (content:"X-Token: 123456"; http.method; content:"GET"; sid:8;)
alert http any any -> any any (content:"a raw needle"; http.stat_code; content:"200"; sid:9;)
alert tls any any -> any any (tls.sni; dotprefix; content:".bad.example"; endswith; sid:10;)
alert dns any any -> any any (dns.query; content:"bad.example"; sid:11;)
alert tcp any any -> any any (content:"absent"; sid:99;)
"#;

pub fn conversations() -> [(Vec<Vec<u8>>, Vec<u32>); 3] {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all("zipped ".repeat(500).as_bytes()).unwrap();
    let filler = |length| ".".repeat(length);
    let page = [
        &filler(3600),
        "first",
        &filler(1000),
        "second",
        &filler(3500),
        "a raw needle that is longer than any fast pattern",
    ];
    let upload = "POST /upload HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nchun\r\n8\r\nked body\r\n0\r\n\r\n";
    let http = vec![
        http_get("h", "/one%20two", "X-Token: 123456\r\n"),
        http_response("Content-Encoding: gzip\r\n", &gzip.finish().unwrap()),
        upload.into(),
        http_response("", page.concat().as_bytes()),
    ];
    let query = dns_query("www.bad.example");
    [
        (http, (1..=9).collect()),
        (vec![tls_client_hello("bad.example")], vec![10]),
        (vec![[&[0, query.len() as u8], &query[..]].concat()], vec![11]),
    ]
}

/// Each turn is cut anywhere, some pieces are sent twice or overlap, and all arrive in any order.
pub fn mangle(turns: &[Vec<u8>], must_close: bool, random: &mut Rng) -> Capture {
    let (mut connection, longest) = (connection(), 1 << random.usize(..14));
    let longest = longest + turns.iter().map(Vec::len).sum::<usize>() / 2000;
    let mut capture = Capture::of(connection.handshake());
    for (turn, direction) in turns.iter().zip(Direction::BOTH.into_iter().cycle()) {
        let (mut packets, mut at) = (Vec::new(), 0);
        while at < turn.len() {
            let end = turn.len().min(at + random.usize(1..=longest));
            let starts = [at, at.saturating_sub(random.usize(..30))];
            for &start in &starts[..1 + usize::from(random.u8(..8) == 0)] {
                packets.push(connection.segment(direction, start as i32, ACK, &turn[start..end]));
            }
            at = end;
        }
        if random.bool() {
            random.shuffle(&mut packets);
        }
        connection.send(direction, turn);
        capture.add(packets);
    }
    if must_close || random.bool() {
        capture.add(connection.close());
    }
    capture
}

#[test]
fn any_segmentation_and_order_gives_the_same_alerts() {
    let engine = engine(RULES);
    for (turns, expected) in conversations() {
        for seed in 0..200 {
            let mut found =
                scan_frames(&engine, mangle(&turns, false, &mut Rng::with_seed(seed)).frames()).sids();
            found.sort_unstable();
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}

#[test]
fn a_rules_fast_pattern_never_hides_a_match() {
    let mut random = Rng::with_seed(1);
    let mut word = |longest: usize| {
        String::from_iter((0..random.usize(1..longest)).map(|_| ['a', 'b', 'A'][random.usize(..3)]))
    };
    let modifiers =
        ["", "nocase;", "startswith;", "endswith;", "offset:2; depth:9;", "depth:8;", "nocase; offset:1;"];
    let followers = ["", "distance:0;", "within:8;", "distance:-3; within:9;", "isdataat:!1,relative;"];
    let mut rule = |sid: usize| {
        let (first, second, size) = (modifiers[sid % 7], followers[sid % 5], ["", "dsize:<12;", ""][sid % 3]);
        format!(
            "alert udp any any -> any any ({size} content:\"{}\"; {first} content:\"{}\"; {second} sid:{sid};)\n",
            word(7),
            word(5)
        )
    };
    let rules: String = (1..=150).map(&mut rule).collect();
    let capture = Capture::of((0..400).map(|_| wire::udp(client(), server(9), word(24).as_bytes())));
    let filtered = scan(&rules, &capture).alerts;
    assert!(filtered.len() > 1000);
    for (line, sid) in rules.lines().zip(1..) {
        // An explained rule is checked on every packet, with no fast pattern.
        let plain = scan_with(Engine::builder().explain(sid), text(line), &capture).alerts;
        assert_eq!(
            Vec::from_iter(filtered.iter().filter(|alert| alert.signature.sid == sid)),
            Vec::from_iter(&plain),
            "{line}"
        );
    }
}

#[test]
fn damaged_packets_are_all_counted_and_never_panic() {
    let (engine, mut random) = (engine(&[STARTER_RULES, RULES].concat()), Rng::with_seed(1));
    for _ in 0..400 {
        let mut capture = demo::capture();
        for _ in 0..60 {
            let at = random.usize(..capture.frames.len());
            let frame = &mut capture.frames[at].1;
            let place = random.usize(..=frame.len().min(90));
            match frame.get_mut(place).filter(|_| random.u8(..5) > 0) {
                Some(byte) => *byte = random.u8(..),
                None => frame.truncate(place),
            }
        }
        assert_eq!(
            scan_frames(&engine, capture.frames()).counters[Counter::Frames],
            capture.frames.len() as u64
        );
    }
}

#[test]
fn a_damaged_rule_loads_or_is_reported_and_never_panics() {
    let (mut random, capture) = (Rng::with_seed(1), demo::capture());
    let originals: Vec<_> =
        STARTER_RULES.lines().chain(RULES.lines()).filter(|line| line.starts_with("alert")).collect();
    let alphabet: Vec<_> = "\";:,|\\()[]!-09 $/\u{e9}".chars().collect();
    for _ in 0..1500 {
        let mut line: Vec<_> = originals[random.usize(..originals.len())].chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(6..line.len());
            line.splice(
                at..at + random.usize(..2),
                random.bool().then(|| alphabet[random.usize(..alphabet.len())]),
            );
        }
        let line = String::from_iter(line);
        let rules = text(&line).lint().load().unwrap();
        assert_eq!(rules.report().loaded + rules.report().skipped.len(), 1, "{line}");
        if rules.report().loaded == 1 {
            scan_frames(&Engine::builder().build(rules).unwrap(), capture.frames());
        }
    }
}
