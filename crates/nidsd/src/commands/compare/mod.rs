//! `nidsd compare`: another engine's alerts beside nidsd's, by rule and flow.
//!
//! One scan finds nidsd's alerts. One more explains all that are missing, each rule on its own flows.

mod old_alerts;
mod reasons;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use nids::sensor::{counted, grouped};
use nids::{Counter, Event, FlowEnds, Question, summary};
use serde_json::{Value, json};

use super::explain::answers::Answers;
use super::explain::explanation::{flow_json, merged};
use super::explain::replay::Replay;
use super::explain::rule_name::{RuleKey, key};
use crate::config::Config;
use crate::failure::Failure;
use crate::{console, rules, sensor};
use reasons::Reasons;

#[derive(clap::Args)]
pub struct Arguments {
    /// The other engine's eve.json, plain or gzip; - is standard input
    old_eve: PathBuf,
    /// How many flows to show for each rule; --json has them all
    #[arg(long, value_name = "N", default_value_t = 3)]
    flows: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A rule on a flow.
struct Finding {
    rule: RuleKey,
    rev: u32,
    message: Arc<str>,
    /// From the sender of its first alert.
    flow: FlowEnds,
    alerts: u64,
}

/// One engine's. Engines differ in how often they repeat an alert and in which packet they put it down to, so neither
/// counts.
#[derive(Default)]
struct Findings {
    all: BTreeMap<(RuleKey, FlowEnds), Finding>,
    messages: HashMap<RuleKey, Arc<str>>,
}

impl Findings {
    fn add(&mut self, rule: RuleKey, rev: u32, message: &str, mut flow: FlowEnds) {
        if !flow.has_ports() {
            [&mut flow.source, &mut flow.destination].into_iter().for_each(|end| end.set_port(0));
        }
        let first = || {
            let message = self.messages.entry(rule).or_insert_with(|| message.into()).clone();
            Finding { rule, rev, message, flow, alerts: 0 }
        };
        self.all.entry((rule, flow.either_way())).or_insert_with(first).alerts += 1;
    }

    /// Those that `other` lacks, by rule.
    fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Finding> {
        self.all.iter().filter(|(key, _)| !other.all.contains_key(key)).map(|(_, finding)| finding)
    }
}

/// A finding of one engine only, with the reason if it is the old one's.
type Difference<'a> = (&'a Finding, Option<String>);

pub fn run(
    config: &Config,
    Arguments { old_eve, flows: most_flows, json }: &Arguments,
) -> Result<(), Failure> {
    if config.captures.is_empty() {
        return Err(Failure::Usage(
            "compare needs --pcap PATH, the captures that the old engine read".into(),
        ));
    }
    if old_eve.as_os_str() == "-" && config.captures.contains(old_eve) {
        return Err(Failure::Usage("standard input can't be both the eve.json and a capture".into()));
    }
    sensor::filter(config)?;
    let old = old_alerts::read(old_eve)?;
    let loaded = rules::builder(config).lint().load()?;
    rules::announce(config, loaded.report())?;
    let (report, related) =
        (loaded.report().clone(), loaded.related(|rule| old.messages.contains_key(&key(rule)))?);

    let (replay, found) = (Replay::new(config, &config.captures)?, Arc::new(Mutex::new(Findings::default())));
    let collector = found.clone();
    let stats = replay.scan_events(replay.engine(), loaded, move |event| {
        if let Event::Alert(alert) = event {
            let (rule, mut found) =
                (&alert.signature, collector.lock().unwrap_or_else(PoisonError::into_inner));
            let flow =
                FlowEnds { protocol: alert.protocol, source: alert.source, destination: alert.destination };
            found.add(key(rule), rule.rev, &rule.message, flow);
        }
    })?;
    let failure = stats.failure.map_or(Ok(()), |error| Err(error.into()));
    if failure.is_err() && stats.counters[Counter::Frames] == 0 {
        return failure;
    }
    let new = found.lock().unwrap_or_else(PoisonError::into_inner);

    let question =
        |&Finding { rule: (gid, sid), flow, .. }: &Finding| Question { gid, sid, flow, is_directed: true };
    let missing = HashSet::<_>::from_iter(old.without(&new).map(|finding| finding.rule));
    let related = related.related(|rule| missing.contains(&key(rule)))?;
    let answers = Answers::ask(&replay, related, &report, old.without(&new).map(question).collect())?;
    let mut reasons =
        Reasons { answers, report: &report, counters: &stats.counters, remarks: HashMap::new() };
    let only_old = Vec::from_iter(old.without(&new).map(|finding| (finding, Some(reasons.of(finding)))));
    let only_new = Vec::from_iter(new.without(&old).map(|finding| (finding, None)));
    let both = old.all.len() - only_old.len();
    match json {
        true => {
            let [only_old, only_new] =
                [&only_old, &only_new].map(|all| Vec::from_iter(all.iter().map(to_json)));
            console::print_verbatim(&format!(
                "{}\n",
                json!({ "both": both, "only_old": only_old, "only_new": only_new })
            ))?
        }
        false => console::print(&lines(both, &only_old, &only_new, *most_flows).join("\n"))?,
    }
    summary::warnings(&stats.counters).into_iter().for_each(console::warn);
    failure
}

fn to_json((Finding { rule: (gid, sid), rev, message, flow, alerts }, reason): &Difference<'_>) -> Value {
    let rule = json!({ "gid": gid, "sid": sid, "rev": rev, "signature": &**message, "alerts": alerts });
    merged(
        merged(rule, flow_json(*flow)),
        reason.as_ref().map_or(Value::Null, |reason| json!({ "reason": reason })),
    )
}

fn lines(
    both: usize,
    only_old: &[Difference<'_>],
    only_new: &[Difference<'_>],
    most_flows: usize,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (title, differences) in [("Only the old engine:", only_old), ("Only nidsd:", only_new)] {
        let mut by_rule = Vec::from_iter(differences.chunk_by(|a, b| a.0.rule == b.0.rule));
        by_rule.sort_by_key(|flows| std::cmp::Reverse(flows.len()));
        lines.extend((!by_rule.is_empty()).then(|| title.to_owned()));
        for flows in &by_rule {
            let Finding { rule: (gid, sid), rev, message, .. } = flows[0].0;
            lines.push(format!("  [{gid}:{sid}:{rev}] {message}, on {}", counted(flows.len(), "flow")));
            for (finding, reason) in flows.iter().take(most_flows) {
                lines.push(format!("    {}", finding.flow));
                lines.extend(reason.iter().map(|reason| format!("      {reason}")));
            }
            let more = flows.len().saturating_sub(most_flows);
            lines.extend(
                (more > 0 && most_flows > 0).then(|| format!("    and {} more", grouped(more as u64))),
            );
        }
        lines.extend((!by_rule.is_empty()).then(String::new));
    }
    let [both, only_old, only_new] =
        [both, only_old.len(), only_new.len()].map(|count| grouped(count as u64));
    lines.push(format!(
        "Rules on flows: {both} found by both, {only_old} only by the old engine, {only_new} only by nidsd."
    ));
    lines
}
