//! Rules for unit tests.

use nidsd_automaton::Layout;
use nidsd_rules::{Dialect, LoadOptions, Loader, Rule};

use crate::{Ruleset, validate_regex};

/// Whole rules, in Suricata's dialect.
pub fn load(text: &str) -> Vec<Rule> {
    let options =
        LoadOptions { dialect: Some(Dialect::Suricata), variables: vec![], lint: false, validate_regex };
    let mut loader = Loader::new(options);
    loader.add_text("test", text);
    let loaded = loader.finish();
    assert!(loaded.report.skipped.is_empty(), "{:?}", loaded.report.skipped);
    loaded.rules
}

/// A set of one TCP rule with these options.
pub fn compiled(options: &str) -> Ruleset {
    let rules = load(&format!("alert tcp any any -> any any ({options} sid:1;)"));
    Ruleset::compile(rules, Layout::Auto, None, None).unwrap()
}

pub const LIMITS: crate::Limits =
    crate::Limits { regex_match_limit: 100_000, retry_limit: 100, regex_memory: 1 << 20 };
