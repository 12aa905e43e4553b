//! A worker that changes its rules between any two packets.

use std::time::Duration;

use fastrand::Rng;
use nids::{Engine, EngineBuilder, Settings};
use nidsd_testkit::messages::{tls_application_data, tls_client_hello};
use nidsd_testkit::traffic::Capture;

use crate::properties::{RULES, conversations, mangle};
use crate::rig::*;

fn live() -> EngineBuilder {
    let mut settings = Settings::default();
    settings.settle_after = Some(Duration::from_secs(1));
    Engine::builder().settings(settings)
}

/// Each generation replaces the one before it.
fn generations(texts: &[&str]) -> Vec<Engine> {
    let mut engines = vec![live().build(load(text(texts[0]))).unwrap()];
    for rules in &texts[1..] {
        engines.push(engines.last().unwrap().successor(load(text(rules))).unwrap());
    }
    engines
}

/// The sids that alert when generation `n` takes over before packet number `moments[n - 1]`.
fn sids_across(engines: &[Engine], moments: &[usize], capture: &Capture) -> Vec<u32> {
    let mut scanner = engines[0].scanner().unwrap();
    for (number, frame) in capture.frames().enumerate() {
        for (engine, _) in engines[1..].iter().zip(moments).filter(|&(_, &moment)| moment == number) {
            scanner.reload(engine).unwrap();
        }
        scanner.push(frame);
    }
    scanner.finish();
    let mut sids = Vec::from_iter(scanner.alerts().map(|alert| alert.signature.sid));
    sids.sort_unstable();
    sids
}

#[test]
fn a_rule_in_both_sets_alerts_as_if_there_were_no_reload() {
    // These renumber the rules and their bits, and make some of their bytes look common.
    let rule = |sid| {
        format!(
            "drop tcp any any -> any any (content:\"a raw needle that is first{sid}\"; content:\"/upload\"; \
             flowbits:set,bit{sid}; sid:{sid};)\n"
        )
    };
    let more = String::from_iter((100..400).map(rule)) + RULES;
    let engines = generations(&[RULES, &more, RULES, &more]);
    for (turns, expected) in conversations() {
        for seed in 0..200 {
            let random = &mut Rng::with_seed(seed);
            let capture = mangle(&turns, false, random);
            let mut moments = [(); 3].map(|()| random.usize(..capture.frames.len()));
            moments.sort_unstable();
            assert_eq!(sids_across(&engines, &moments, &capture), expected, "seed {seed}");
        }
    }
}

#[test]
fn new_rules_apply_to_open_flows_and_removed_ones_stop() {
    let engines = generations(&[
        r#"alert udp any any -> any any (content:"x"; sid:9;)"#,
        r#"alert tcp any any -> any any (content:"two"; content:!"no"; sid:2;)
           alert tcp any any -> any any (content:"four"; sid:4;)"#,
        r#"alert tcp any any -> any 80 (content:"three"; sid:3;)
           alert tcp any any -> any any (content:"other"; sid:2;)"#,
    ]);
    assert_eq!(sids_across(&engines, &[4, 6], &talk(&["one", "two", "..", "..", "three four"])), [2, 3]);
    assert_eq!(sids_across(&engines, &[4, 5], &talk(&["one", "two", "..", "..", "three four"])), [3]);
}

#[test]
fn thresholds_and_host_bits_outlast_a_reload() {
    let rules = r#"
        alert tcp any any -> any any (content:"a"; threshold:type limit, track by_src, count 1, seconds 60; sid:1;)
        alert tcp any any -> any any (content:"a"; xbits:set,seen,track ip_src; noalert; sid:2;)
        alert tcp any any -> any any (content:"b"; xbits:isset,seen,track ip_dst; sid:3;)"#;
    let more = format!("drop udp any any -> any any (content:\"x\"; sid:9;)\n{rules}");
    assert_eq!(sids_across(&generations(&[rules, &more]), &[4], &talk(&["a", "b", "a"])), [1, 3]);
}

#[test]
fn a_flow_is_finished_with_only_when_no_rule_could_match_it() {
    let finished = |rules: &str| {
        let mut scanner = engine(rules).scanner().unwrap();
        scanner.finished_flows();
        for frame in talk(&[tls_client_hello("a.example"), tls_application_data(b"secret")]).frames() {
            scanner.push(frame);
        }
        scanner.flush();
        Vec::from_iter(scanner.finished_flows().iter().map(|flow| flow.ends))
    };
    let on_every_ack = "alert tcp any any -> any any (flags:A; window:77; sid:1;)";
    assert_eq!(finished(&rule(r#"content:"x";"#)), [[client(), server(80)]]);
    assert!(finished(on_every_ack).is_empty());
    assert_eq!(finished(&format!("{on_every_ack}\npass tls any any -> any any (sid:2;)")).len(), 1);
}
