//! What the tests share.

use nids::output::{Format, Formatter, Source, Style};
use nids::{Counters, Engine, Logs, Rules, RulesBuilder, Scanner, Settings};
use nidsd_testkit::traffic::Capture;
use serde_json::Value;

/// A rule for each of `options`, numbered from 1.
pub fn numbered(protocol: &str, options: &[&str]) -> String {
    let rule = |(options, sid)| format!("alert {protocol} any any -> any any ({options} sid:{sid};)\n");
    options.iter().zip(1..).map(rule).collect()
}

pub fn load(rules: &str) -> Rules {
    let rules = RulesBuilder::new().text("test.rules", rules).load().unwrap();
    assert_eq!(rules.report().skipped, []);
    rules
}

pub fn scan(rules: &str, logs: &[&str], capture: &Capture) -> Outcome {
    let mut settings = Settings::default();
    settings.reporting.logs = logs.iter().fold(Logs::default(), |logs, name| logs.with(name).unwrap());
    let mut scanner = Engine::builder().settings(settings).build(load(rules)).unwrap().scanner().unwrap();
    capture.frames().for_each(|frame| scanner.push(frame));
    Outcome::of(scanner)
}

pub struct Outcome {
    pub events: Vec<Value>,
    pub counters: Counters,
}

impl Outcome {
    pub fn of(mut scanner: Scanner) -> Self {
        let (counters, mut eve) = (scanner.finish(), Formatter::new(Format::Eve, Style::default()));
        let to_json = |event| {
            let mut line = Vec::new();
            eve.write(&event, Source::default(), &mut line);
            serde_json::from_slice(&line).unwrap()
        };
        Self { events: scanner.events().map(to_json).collect(), counters }
    }

    /// The member `key` of each event of a type.
    pub fn members(&self, event_type: &str, key: &str) -> Vec<Value> {
        self.events.iter().filter(|it| it["event_type"] == event_type).map(|it| it[key].clone()).collect()
    }

    /// The sid of each alert, sorted.
    pub fn sids(&self) -> Vec<u64> {
        let alerts = self.members("alert", "alert");
        let mut sids = Vec::from_iter(alerts.iter().map(|alert| alert["signature_id"].as_u64().unwrap()));
        sids.sort_unstable();
        sids
    }
}
