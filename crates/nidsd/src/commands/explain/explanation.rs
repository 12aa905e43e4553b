//! All that is found out about one rule on some captures, as text and as JSON.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use nids::output::protocol_name;
use nids::sensor::{RunStats, counted};
use nids::{ExplainedRule, FlowEnds, NearMiss, Question, Rules, summary};
use serde_json::{Value, json};

use super::answers::{Answers, seen};
use super::hints::{self, Hint};
use super::replay::Replay;
use super::rule_name::{RuleKey, key};
use crate::failure::Failure;

pub struct Explanation {
    pub rule: ExplainedRule,
    /// Of the scan in which the rule was checked on all traffic.
    pub stats: RunStats,
    alerts: u64,
    /// The nearest flows, each with why the bits that it lacked weren't set.
    flows: Vec<(NearMiss, Vec<String>)>,
    hints: Vec<Hint>,
}

/// A flow's members in EVE's words.
pub fn flow_json(flow: FlowEnds) -> Value {
    let (source, destination) = (flow.source, flow.destination);
    json!({
        "src_ip": source.ip(), "src_port": source.port(), "dest_ip": destination.ip(), "dest_port": destination.port(),
        "proto": protocol_name(flow.protocol),
    })
}

/// One object with the members of both.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

impl Explanation {
    /// The rule must be one of `loaded`, which were loaded with their lints.
    pub fn new(
        replay: &Replay,
        loaded: &Rules,
        id @ (gid, sid): RuleKey,
        most_flows: usize,
    ) -> Result<Self, Failure> {
        let related = || loaded.related(|rule| key(rule) == id);
        let rule = related()?.explained().find(|rule| key(&rule.signature) == id).expect("it is loaded");
        let mut stats = replay.scan(replay.engine().explain_in(gid, sid), related()?)?;
        let mut misses = std::mem::take(&mut stats.near_misses);
        let hints = if stats.matched_flows == 0 { hints::find(replay, loaded, &misses)? } else { Vec::new() };
        misses.truncate(most_flows);
        let lacking = misses.iter().filter(|miss| !miss.missing_bits.is_empty());
        let questions = lacking.map(|miss| Question { gid, sid, flow: miss.flow(), is_directed: true });
        let answers = Answers::ask(replay, related()?, loaded.report(), questions.collect())?;
        let with_setters = |miss| {
            let setters = answers.why_unset(&miss);
            (miss, setters)
        };
        let alerts = stats.alerts.iter().find(|own| key(&own.signature) == id).map_or(0, |own| own.count);
        Ok(Self { rule, stats, alerts, flows: misses.into_iter().map(with_setters).collect(), hints })
    }

    fn blind_spots(&self) -> Vec<String> {
        if self.stats.matched_flows == 0 { summary::blind_spots(&self.stats.counters) } else { Vec::new() }
    }

    /// With `names_captures`, it says which file each flow is in.
    pub fn lines(&self, names_captures: bool) -> Vec<String> {
        let mut lines = vec![match (self.stats.matched_flows, self.flows.len()) {
            (0, 0) => "It never matched: no traffic held the protocol or buffers that it reads.".into(),
            (0, _) => "It never matched. These flows came nearest:".into(),
            (flows, _) => format!(
                "It matched on {}, and raised {}.",
                counted(flows, "flow"),
                counted(self.alerts, "alert")
            ),
        }];
        if self.stats.matched_flows > 0 {
            lines.extend(self.rule.restraints.iter().cloned());
            if self.alerts == 0 && self.rule.restraints.is_empty() {
                lines.push("A `pass` rule or a dataset held its alerts back.".into());
            }
        }
        let mut named = None;
        for (miss, setters) in &self.flows {
            lines.push(String::new());
            if let Some(capture) = miss.capture.as_ref().filter(|&name| names_captures && named != Some(name))
            {
                lines.push(format!("  In {capture}:"));
                named = Some(capture);
            }
            lines.push(format!("  {}, packet {}", miss.flow(), miss.packet_number));
            let reason = [miss.failure.clone().unwrap_or("matched".into())].into_iter().chain(seen(miss));
            lines.extend(reason.chain(setters.iter().cloned()).map(|line| format!("    {line}")));
        }
        for Hint { summary, rule, matches } in &self.hints {
            let title = format!("Hint: {summary}. This rule matches {}:", counted(*matches, "time"));
            lines.extend([String::new(), title, format!("  {rule}")]);
        }
        if !self.hints.is_empty() {
            lines.extend(self.rule.restraints.iter().cloned());
        }
        if let blind_spots @ [_, ..] = &self.blind_spots()[..] {
            lines.extend(
                [String::new(), "Not fully inspected:".into()].into_iter().chain(blind_spots.iter().cloned()),
            );
        }
        lines
    }

    pub fn to_json(&self) -> Value {
        let ExplainedRule { signature, location, dialect, restraints, .. } = &self.rule;
        let flow = |(miss, setters): &(NearMiss, Vec<String>)| {
            let seen = json!({
                "offset": miss.seen_offset, "base64": BASE64_STANDARD.encode(&miss.seen), "truncated": miss.has_more,
            });
            let own = json!({
                "pcap_filename": miss.capture, "pcap_cnt": miss.packet_number, "matched": miss.failure.is_none(),
                "reason": miss.failure, "seen": (!miss.seen.is_empty()).then_some(seen), "setters": setters,
            });
            merged(flow_json(miss.flow()), own)
        };
        let hint = |hint: &Hint| json!({ "hint": hint.summary, "rule": hint.rule, "matches": hint.matches });
        json!({
            "gid": signature.gid, "rev": signature.rev, "signature": signature.message,
            "file": &*location.file, "line": location.line, "dialect": dialect.to_string(),
            "matched_flows": self.stats.matched_flows, "alerts": self.alerts, "restraints": restraints,
            "flows": Vec::from_iter(self.flows.iter().map(flow)),
            "hints": Vec::from_iter(self.hints.iter().map(hint)),
            "not_inspected": Vec::from_iter(self.blind_spots().iter().map(|line| line.trim_start())),
        })
    }
}
