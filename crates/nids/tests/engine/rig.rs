//! What the tests share.

use std::io::Write;
use std::net::SocketAddr;

use nids::{Alert, Counters, Dialect, Engine, EngineBuilder, Frame, Report, Rules, RulesBuilder, Settings};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

pub fn client() -> SocketAddr {
    end("10.0.0.1:40000")
}

pub fn server(port: u16) -> SocketAddr {
    SocketAddr::from(([203, 0, 113, 9], port))
}

pub fn connection() -> Connection {
    Connection::new(client(), server(80))
}

/// A whole connection to port 80.
pub fn talk(turns: &[impl AsRef<[u8]>]) -> Capture {
    Capture::of(connection().talk(turns))
}

pub fn datagram(payload: impl AsRef<[u8]>) -> Capture {
    Capture::of([wire::udp(client(), server(9), payload.as_ref())])
}

/// A rule for any traffic, with sid 1.
pub fn rule(options: &str) -> String {
    format!("alert ip any any -> any any ({options} sid:1;)")
}

pub fn report(text: &str) -> Report {
    RulesBuilder::new().text("test.rules", text).lint().load().unwrap().report().clone()
}

#[track_caller]
pub fn load(builder: RulesBuilder) -> Rules {
    let rules = builder.load().unwrap();
    assert_eq!(rules.report().skipped, []);
    rules
}

pub fn text(rules: &str) -> RulesBuilder {
    RulesBuilder::new().text("test.rules", rules)
}

pub struct Outcome {
    pub alerts: Vec<Alert>,
    pub counters: Counters,
}

impl Outcome {
    pub fn sids(&self) -> Vec<u32> {
        self.alerts.iter().map(|alert| alert.signature.sid).collect()
    }
}

pub fn scan_frames<'a>(engine: &Engine, frames: impl Iterator<Item = Frame<'a>>) -> Outcome {
    let mut scanner = engine.scanner().unwrap();
    frames.for_each(|frame| scanner.push(frame));
    Outcome { counters: scanner.finish(), alerts: scanner.alerts().collect() }
}

#[track_caller]
pub fn engine(rules: &str) -> Engine {
    Engine::builder().build(load(text(rules))).unwrap()
}

#[track_caller]
pub fn scan_with(engine: EngineBuilder, rules: RulesBuilder, capture: &Capture) -> Outcome {
    scan_frames(&engine.build(load(rules)).unwrap(), capture.frames())
}

#[track_caller]
pub fn scan_set(change: impl FnOnce(&mut Settings), rules: &str, capture: &Capture) -> Outcome {
    let mut settings = Settings::default();
    change(&mut settings);
    scan_with(Engine::builder().settings(settings), text(rules), capture)
}

#[track_caller]
pub fn scan(rules: &str, capture: &Capture) -> Outcome {
    scan_frames(&engine(rules), capture.frames())
}

#[track_caller]
pub fn sids(rules: &str, capture: &Capture) -> Vec<u32> {
    scan(rules, capture).sids()
}

#[track_caller]
pub fn sids_in(dialect: Dialect, rules: &str, capture: &Capture) -> Vec<u32> {
    scan_with(Engine::builder(), text(rules).dialect(dialect), capture).sids()
}

/// A rule for each of `options`, numbered from 1.
pub fn numbered(protocol: &str, options: &[&str]) -> String {
    let rule = |(options, sid)| format!("alert {protocol} any any -> any any ({options} sid:{sid};)\n");
    options.iter().zip(1..).map(rule).collect()
}

/// The sids that alert, each once and in order.
#[track_caller]
pub fn sid_set(outcome: Outcome) -> Vec<u32> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(outcome.sids()))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

pub const NONE: [u32; 0] = [];
