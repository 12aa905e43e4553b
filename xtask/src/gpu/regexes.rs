//! The share of regexes that a GPU can run.

use std::path::PathBuf;

use anyhow::Result;
use nidsd_automaton::Layout;
use nidsd_detect::{RegexShares, Ruleset};
use nidsd_rules::{LoadOptions, Loader};

pub fn print(rule_sets: &[PathBuf]) -> Result<()> {
    println!("| Rules | Distinct regexes | Under 5,000 states | Guard a pattern |\n|---|---|---|---|");
    for path in rule_sets {
        let mut loader = Loader::new(LoadOptions {
            dialect: None,
            variables: Vec::new(),
            lint: false,
            validate_regex: nidsd_detect::validate_regex,
        });
        loader.add_path(path)?;
        let rules = Ruleset::compile(loader.finish().rules, Layout::Auto, None, None)?;
        let RegexShares { total, as_dfa, guarding } = rules.regex_shares();
        let share = |count: usize| format!("{count} ({:.0}%)", 100.0 * count as f64 / total.max(1) as f64);
        let name = path.file_name().unwrap_or_default().display();
        println!("| {name} | {total} | {} | {} |", share(as_dfa), share(guarding));
    }
    Ok(())
}
