//! A limit that cuts inspection short is logged, with its flow and its rule.

use nids::{Counter, Engine, Event, Logs, Settings};
use nidsd_testkit::hostile;
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection, end};

use crate::rig::*;

/// Each anomaly's counter, client port and sid.
fn anomalies(
    change: impl FnOnce(&mut Settings),
    rules: &str,
    capture: &Capture,
) -> Vec<(Counter, u16, Option<u32>)> {
    let mut settings = Settings::default();
    settings.reporting.logs = Logs::default().with("anomaly").unwrap();
    change(&mut settings);
    let mut scanner =
        Engine::builder().settings(settings).build(load(text(rules))).unwrap().scanner().unwrap();
    capture.frames().for_each(|frame| scanner.push(frame));
    scanner.finish();
    let describe = |event| match event {
        Event::Anomaly(flow, anomaly) => {
            Some((anomaly.counter, flow.source.port(), anomaly.signature.map(|it| it.sid)))
        }
        _ => None,
    };
    scanner.events().filter_map(describe).collect()
}

#[test]
fn each_limit_names_the_flow_that_reached_it_once() {
    let long = [http_get("h", "/", &"A: b\r\n".repeat(99)), http_response("", &[b'.'; 9000])];
    let mut capture =
        Capture::of(Connection::new(end("10.0.0.1:1111"), server(80)).talk(&[http_get("h", "/", "")]));
    capture.add(connection().talk(&long));
    let rules = rule(r#"file.data; content:"never";"#);
    let found = |change: fn(&mut Settings)| anomalies(change, &rules, &capture);
    assert_eq!(found(|_| {}), []);
    assert_eq!(found(|it| it.stream_depth = 3000), [(Counter::TcpPastDepthBytes, 40_000, None)]);
    assert_eq!(found(|it| it.body_limit = 100), [(Counter::BodyPastLimitBytes, 40_000, None)]);
    assert!(found(|it| it.protocol_limits.header = 300).contains(&(Counter::HeaderLimit, 40_000, None)));
    assert_eq!(found(|it| it.max_flows = 1), [(Counter::FlowsEvicted, 1111, None)]);
    assert_eq!(found(|it| (it.body_limit, it.reporting.logs) = (100, Logs::default())), []);
}

#[test]
fn a_stopped_search_names_its_rule() {
    let capture = talk(&[[&b"nested "[..], &[b'a'; 1400], b"bc"].concat()]);
    assert_eq!(anomalies(|_| {}, hostile::RULES, &capture)[0], (Counter::RegexLimit, 40_000, Some(2)));
}

#[test]
fn a_flow_that_keeps_forcing_retries_gets_fewer() {
    // Each `a` is tried against all later ones: costly, but well within one check's limit.
    let rules = rule(r#"http.uri; content:"a"; pcre:"/^[^b]*c/R";"#);
    let turns = |count| {
        vec![[http_get("h", &format!("/{}", "a".repeat(2000)), ""), http_response("", b"")]; count].concat()
    };
    let stops = |count| scan(&rules, &talk(&turns(count))).counters[Counter::RetryLimit];
    assert_eq!(stops(2), 0);
    assert!(stops(60) > 10);
}
