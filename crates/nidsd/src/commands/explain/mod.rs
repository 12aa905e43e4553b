//! `nidsd explain`: why a rule does or doesn't alert, and what would make it. `test` and `compare` use its parts.

pub(super) mod answers;
pub(super) mod explanation;
mod hints;
pub(super) mod replay;
pub(super) mod rule_name;

use nids::{Counter, summary};
use serde_json::json;

use crate::cli::Options;
use crate::config::Config;
use crate::failure::Failure;
use crate::{console, rules, sensor};
use explanation::{Explanation, merged};
use replay::Replay;
use rule_name::{RuleName, title};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule, as SID, GID:SID or GID:SID:REV
    sid: Option<RuleName>,
    /// How many of the nearest flows to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    flows: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn complete(&mut self, options: &mut Options) {
        self.sid = self.sid.or_else(|| options.take_trailing_sid());
    }
}

pub fn run(config: &Config, &Arguments { sid, flows: most_flows, json }: &Arguments) -> Result<(), Failure> {
    let name = sid.ok_or_else(|| Failure::Usage("explain needs a rule's sid".into()))?;
    if config.captures.is_empty() {
        return Err(Failure::Usage("explain needs --pcap PATH".into()));
    }
    sensor::filter(config)?;
    let (mut loaded, mut remarks) = (rules::builder(config).lint().load()?, Vec::new());
    let is_running = name.find(loaded.signatures()).is_some();
    if let Some(off) = name.among(&loaded.report().inactive).filter(|_| !is_running) {
        remarks.push(format!("The rule is not running: {}. What follows is as if it were.", off.reason));
        loaded = rules::builder(config).lint().enable(format!("{}:{}", off.gid, off.sid)).load()?;
    }
    remarks.extend(name.remarks(loaded.report()));
    let head = |remarks: &[String]| json!({ "sid": name.sid, "running": is_running, "remarks": remarks });
    let Some(id) = name.find(loaded.signatures()) else {
        return match (remarks.is_empty(), json) {
            (true, _) => Err(Failure::Run(format!("no rule has {name}; check that --rules names its file"))),
            (_, true) => console::print_verbatim(&format!("{}\n", head(&remarks))),
            _ => console::print(&remarks.join("\n")),
        };
    };

    let explanation = Explanation::new(&Replay::new(config, &config.captures)?, &loaded, id, most_flows)?;
    let (rule, stats) = (&explanation.rule, &explanation.stats);
    if let Some(rev) = name.rev.filter(|&rev| rev != rule.signature.rev) {
        remarks.push(format!("Warning: rev {} is loaded, not rev {rev}.", rule.signature.rev));
    }
    if stats.counters[Counter::Frames] > 0 || stats.failure.is_none() {
        let place = format!("at {}, read as {}", rule.location, rule.dialect);
        let lines = [
            vec![title(&rule.signature), place],
            remarks.clone(),
            vec![String::new()],
            explanation.lines(true),
        ];
        match json {
            true => console::print_verbatim(&format!("{}\n", merged(head(&remarks), explanation.to_json())))?,
            false => console::print(&lines.concat().join("\n"))?,
        }
    }
    summary::warnings(&stats.counters).into_iter().for_each(console::warn);
    explanation.stats.failure.map_or(Ok(()), |error| Err(error.into()))
}
