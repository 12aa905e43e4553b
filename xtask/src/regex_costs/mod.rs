//! Builds the worst input that it can for each rule with a regex, and times all the rules on it.

mod inputs;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use nidsd_automaton::Backend;
use nidsd_cpu::CpuMatcher;
use nidsd_detect::{BufferVerifier, Ruleset, rules_for_buffers};
use nidsd_engine::Settings;
use nidsd_rules::Rule;
use nidsd_types::{Counter, Direction};

#[derive(clap::Args)]
pub struct RegexCosts {
    rules: PathBuf,
    /// How many of the costliest to list
    #[arg(long, default_value_t = 5)]
    top: usize,
}

impl RegexCosts {
    pub fn print(&self) -> Result<()> {
        ensure!(!cfg!(debug_assertions), "times need `cargo run --release --package xtask -- regex-costs`");
        // A sender can arrange all that stands before a rule's buffers, such as its flowbits.
        let free = |rule| Rule {
            conditions: Vec::new(),
            flow_tests: Vec::new(),
            host_bits: Vec::new(),
            alerts: true,
            ..rule
        };
        let (rules, _) =
            rules_for_buffers(crate::rules::load_rules(&self.rules)?.into_iter().map(free).collect());
        let ruleset = Arc::new(Ruleset::compile(rules.clone(), Default::default(), None, None)?);
        let mut backend = CpuMatcher::new(ruleset.patterns().clone()).backend();
        let (mut verifier, mut matches) =
            (BufferVerifier::new(ruleset, Settings::default().check_limits()), Vec::new());
        let stops = |verifier: &BufferVerifier| {
            verifier.counters()[Counter::RegexLimit] + verifier.counters()[Counter::RetryLimit]
        };

        let mut costs = Vec::new();
        for rule in &rules {
            let (mut worst, stops_before) = (None::<f64>, stops(&verifier));
            for message in inputs::messages(rule) {
                // The first round compiles the regexes.
                let mut least = f64::MAX;
                for _ in 0..3 {
                    let started = Instant::now();
                    verifier.begin(rule.directions.iter().next().unwrap_or(Direction::ToServer));
                    message.iter().for_each(|(input, bytes)| verifier.add(*input, bytes));
                    backend.submit(verifier.batch())?;
                    backend.collect(verifier.batch(), &mut matches)?;
                    verifier.verify(&matches).count();
                    least = least.min(started.elapsed().as_secs_f64() * 1e9 / inputs::LENGTH as f64);
                }
                worst = Some(worst.unwrap_or(0.0).max(least));
            }
            costs.extend(worst.map(|worst| (worst, rule.signature.sid, stops(&verifier) > stops_before)));
        }
        ensure!(!costs.is_empty(), "no rule has a regex");
        costs.sort_by(|a, b| b.0.total_cmp(&a.0));
        println!("| Input built for | Nanoseconds a byte | Stopped at a limit |\n|---|---|---|");
        for (cost, sid, is_stopped) in costs.iter().take(self.top) {
            println!("| sid {sid} | {cost:.0} | {} |", if *is_stopped { "Yes" } else { "No" });
        }
        let (count, stopped) = (costs.len(), costs.iter().filter(|cost| cost.2).count());
        println!(
            "| The 99th percentile of {count} rules | {:.0} | {stopped} of them |",
            costs[count / 100].0
        );
        println!("| The median | {:.0} | |", costs[count / 2].0);
        Ok(())
    }
}
