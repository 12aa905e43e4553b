//! A rule on a stream or a body gives the same alerts wherever its bytes lie, and however they arrive.

use fastrand::Rng;
use nidsd_testkit::messages::{http_get, http_response};
use regex::bytes::Regex;

use crate::properties::mangle;
use crate::rig::*;

/// Each rule's options, and a regex for the texts that it must match. `A` and `B` stand for its contents.
const RULES: [(&str, &str); 9] = [
    (r#"A B distance:0;"#, "A.*B"),
    (r#"B A"#, "A.*B|B.*A"),
    (r#"A B within:120;"#, "A.{0,110}B"),
    (r#"A B distance:40; within:400;"#, "A.{40,430}B"),
    (r#"B A distance:-300; within:200;"#, "A.{90,280}B"),
    (r#"A pcre:"/^.{0,200}?second\d/Rs";"#, "A.{0,200}B"),
    (r#"A content:!"second7890"; within:200;"#, "^[^s]*A[^s]{191}|^[^s]*A[^s]*$|B.*A"),
    (r#"A content:!"second7890";"#, "^[^s]*A[^s]*$"),
    (r#"A isdataat:!500,relative;"#, "A.{0,500}$"),
];

/// The filler has none of the contents' letters, and parts of the contents are strewn over it.
fn text(length: usize, marks: [(usize, &str); 2], random: &mut Rng) -> Vec<u8> {
    let mut text = Vec::from_iter((0..length).map(|_| random.choice(*b".-+ 01").unwrap()));
    for _ in 0..random.usize(..20) {
        let (at, part) =
            (random.usize(..length - 6), random.choice([b"12345x", b"nd7890", b"alpha1"]).unwrap());
        text[at..at + 6].copy_from_slice(part);
    }
    marks.iter().for_each(|&(at, mark)| text[at..at + mark.len()].copy_from_slice(mark.as_bytes()));
    text
}

fn check(buffer: &str, reach: usize, seeds: std::ops::Range<u64>) {
    let contents = [r#"content:"alpha12345";"#, r#"content:"second7890";"#];
    // A content that many other rules share counts as common, which makes the other one the fast pattern.
    let engines = [0, 1].map(|common| {
        let own = RULES.map(|(options, _)| {
            let [a, b] =
                [0, 1].map(|at| [contents[at], if at == common { "" } else { " fast_pattern;" }].concat());
            let options = options.split(' ').map(|word| {
                if word == "A" {
                    &a
                } else if word == "B" {
                    &b
                } else {
                    word
                }
            });
            format!("flow:to_client; {buffer} {}", Vec::from_iter(options).join(" "))
        });
        let others = vec![format!("dsize:0; {}", contents[common]); 200];
        let all = Vec::from_iter(own.iter().chain(&others).map(String::as_str));
        engine(&numbered("tcp", &all))
    });
    let regexes = RULES.map(|(_, regex)| {
        Regex::new(&format!("(?s-u){}", regex.replace('A', "alpha12345").replace('B', "second7890"))).unwrap()
    });
    let mut matches = [0; RULES.len()];
    for seed in seeds {
        let random = &mut Rng::with_seed(seed);
        let distance = 10 + random.usize(..[100, 500, reach - 20][seed as usize % 3]);
        let (offset, after) =
            (random.usize(..3 * reach), 10 + random.usize(..[600, 2 * reach][seed as usize % 2]));
        let (mut marks, length) = (["alpha12345", "second7890"], offset + distance + after);
        if random.u8(..4) == 0 {
            marks.reverse();
        }
        if random.u8(..6) == 0 {
            marks = marks.map(|mark| if mark.starts_with('s') { "" } else { mark });
        }
        let text = text(length, [(offset, marks[0]), (offset + distance, marks[1])], random);
        let expected =
            Vec::from_iter((1..).zip(&regexes).filter(|(_, regex)| regex.is_match(&text)).map(|it| it.0));
        expected.iter().for_each(|&sid| matches[sid as usize - 1] += 1);
        let response = match (buffer, random.bool()) {
            ("", _) => text,
            (_, true) => http_response("", &text),
            (_, false) => http_response("Content-Encoding: gzip\r\n", &gzip(&text)),
        };
        let request = if buffer.is_empty() { b"\xee".to_vec() } else { http_get("h", "/", "") };
        for engine in &engines {
            let capture = mangle(&[request.clone(), response.clone()], true, random);
            let mut found = scan_frames(engine, capture.frames()).sids();
            found.sort_unstable();
            assert_eq!(found, expected, "seed {seed}: {marks:?}, {distance} apart at {offset} of {length}");
        }
    }
    assert!(matches.iter().all(|&count| count > 0), "{matches:?}");
}

#[test]
fn a_streams_alerts_do_not_depend_on_offset_segmentation_order_or_fast_pattern() {
    check("", 8 << 10, 0..300);
}

#[test]
fn a_bodys_alerts_do_not_either() {
    check("file.data;", 100 << 10, 0..60);
}

#[test]
fn a_rules_own_options_can_reach_further_than_the_default() {
    let rules = numbered(
        "tcp",
        &[
            r#"content:"abc"; content:"a rare second mark"; fast_pattern; distance:30000; within:100;"#,
            r#"content:"abc"; content:"a rare second mark"; distance:0;"#,
            r#"content:"abc"; content:!"a rare second mark"; within:40000;"#,
            r#"content:"abc"; content:!"a rare second mark"; within:20000;"#,
        ],
    );
    let stream = [&"-".repeat(5000), "abc", &"-".repeat(30_050), "a rare second mark"].concat();
    assert_eq!(sid_set(scan(&rules, &talk(&[stream]))), [1, 4]);
}

#[test]
fn in_a_download_a_negation_is_not_escaped_by_a_distant_occurrence() {
    let options = r#"content:"header"; content:"table"; distance:0; content:!"plain"; within:50;"#;
    for (distance, to_client) in [(3000, 1), (6000, 0)] {
        let stream = format!("header {:-<distance$}{:-<100}", "table plain", "table");
        for (turns, alerts) in [(vec![&*stream], 1), (vec!["?", &stream], to_client)] {
            let turns = Vec::from_iter(turns.iter().map(|turn| turn.as_bytes().to_vec()));
            for seed in 0..10 {
                let capture = mangle(&turns, true, &mut Rng::with_seed(seed));
                assert_eq!(sids(&rule(options), &capture).len(), alerts, "{distance}, seed {seed}");
            }
        }
    }
}

#[test]
fn occurrences_that_lie_apart_each_alert_once() {
    for (count, spacing, alerts) in [(5, 20_000, 5), (5000, 8, 5), (3, 100, 1)] {
        let stream = format!("{:-<spacing$}", "marker").repeat(count).into_bytes();
        for seed in 0..10 {
            let capture = mangle(std::slice::from_ref(&stream), false, &mut Rng::with_seed(seed));
            assert_eq!(sids(&rule(r#"content:"marker";"#), &capture).len(), alerts, "{spacing}, seed {seed}");
        }
    }
}
