//! However a stream is cut, ordered and repeated, what is forwarded never holds a match of a `drop` rule.

use std::ops::Range;

use fastrand::Rng;
use nids::Direction::{ToClient, ToServer};
use nids::Engine;
use nidsd_testkit::traffic::Capture;
use nidsd_testkit::wire::{self, ACK, PSH};

use crate::inline::{inline_settings, run_in_batches};
use crate::rig::{connection, load, text};

/// A request with a slot for each kind of rule.
const REQUEST: &str = "POST /{uri} HTTP/1.1\r\nHost: example.com\r\nX-Note: {header}\r\nContent-Length: 60\r\n\r\n\
    ..........{body}..............................................";

/// A rule's options, the slot that it reads, and whether a match needs the request from its start.
const RULES: [(&str, &str, bool); 8] = [
    (r#"content:"evil";"#, "{uri}", false),
    (r#"flow:established,only_stream; content:"evil";"#, "{body}", false),
    (r#"content:"ev"; content:"il"; distance:0; within:2;"#, "{header}", false),
    (r#"content:"ev"; pcre:"/ev[a-j]l/";"#, "{body}", false),
    (r#"content:"evil"; content:!"absent";"#, "{body}", true),
    (r#"http.uri; content:"evil";"#, "{uri}", true),
    (r#"http.header; content:"evil";"#, "{header}", true),
    (r#"http.request_body; content:"evil";"#, "{body}", true),
];

/// A segment's place and bytes, and which frames carry it.
struct Sent {
    place: Range<usize>,
    bytes: Vec<u8>,
    frames: Range<usize>,
}

/// Two or three cuttings of the stream, each in some order. With `decoy`, some segments have its bytes instead.
fn send(stream: &[u8], decoy: Option<&[u8]>, random: &mut Rng) -> (Capture, Vec<Sent>) {
    let (ends, mut sent) = (connection(), Vec::new());
    let mut capture = Capture::of(ends.handshake());
    for _ in 0..random.usize(2..=3) {
        let (longest, mut places, mut at) = ([1, 3, 20, 200][random.usize(..4)], Vec::new(), 0);
        while at < stream.len() {
            places.push(at..stream.len().min(at + random.usize(1..=longest)));
            at = places[places.len() - 1].end;
        }
        match random.u8(..3) {
            0 => places.reverse(),
            1 => random.shuffle(&mut places),
            _ => {}
        }
        for place in places {
            let bytes = decoy.filter(|_| random.u8(..4) == 0).unwrap_or(stream)[place.clone()].to_vec();
            let mut packet = ends.segment(ToServer, place.start as i32, PSH | ACK, &bytes);
            packet[4..6].copy_from_slice(&(sent.len() as u16).to_be_bytes());
            let packet = wire::sealed(packet);
            let mut packets = if random.u8(..8) == 0 { wire::fragments(&packet, 8) } else { vec![packet] };
            random.shuffle(&mut packets);
            let first = capture.frames.len();
            capture.add(packets);
            sent.push(Sent { place, bytes, frames: first..capture.frames.len() });
            if random.u8(..30) == 0 {
                capture.add([ends.segment(ToClient, 0, ACK, b"")]);
            }
        }
    }
    (capture, sent)
}

#[test]
fn forwarded_packets_never_hold_a_match_and_clean_ones_all_pass() {
    for (options, slot, needs_start) in RULES {
        let fill = |word| {
            let request = REQUEST.replace(slot, word);
            ["{uri}", "{header}", "{body}"]
                .iter()
                .fold(request, |request, slot| request.replace(slot, "fine"))
        };
        let (evil, clean) = (fill("evil"), fill("evXl"));
        let word_at = evil.find("evil").unwrap();
        // A field of the head has its value only once the head has ended.
        let end = if options.starts_with("http") { evil.find("\r\n\r\n").unwrap() + 4 } else { 0 };
        let needed = if needs_start { 0 } else { word_at }..end.max(word_at + 4);
        let builder = Engine::builder().settings(inline_settings());
        let rules = || load(text(&format!("drop tcp any any -> any any ({options} sid:1;)")));
        let engines = [builder.clone(), builder.live()].map(|it| it.build(rules()).unwrap());
        for seed in 0..60 {
            let random = &mut Rng::with_seed(seed);
            let (engine, batch) = (&engines[random.usize(..2)], [1, 7, 1000][random.usize(..3)]);
            let (capture, _) = send(clean.as_bytes(), None, random);
            assert!(
                run_in_batches(engine, &capture, batch).verdicts.iter().all(|it| it.forwards()),
                "{options}, seed {seed}"
            );

            let (capture, sent) = send(evil.as_bytes(), random.bool().then_some(clean.as_bytes()), random);
            let verdicts = run_in_batches(engine, &capture, batch).verdicts;
            // The receiver may keep whichever copy of a byte suits the sender.
            let mut has_byte = vec![false; evil.len()];
            for Sent { place, bytes, frames } in sent {
                let is_forwarded = verdicts[frames].iter().all(|it| it.forwards());
                place
                    .zip(bytes)
                    .for_each(|(at, byte)| has_byte[at] |= is_forwarded && byte == evil.as_bytes()[at]);
            }
            assert!(has_byte[needed.clone()].contains(&false), "{options}, seed {seed}");
        }
    }
}
