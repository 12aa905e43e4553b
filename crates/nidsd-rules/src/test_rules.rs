//! Loads rule text for the unit tests.

use crate::check::Check;
use crate::dialect::Dialect;
use crate::loader::{LoadOptions, Loaded, Loader};
use crate::rule::Rule;

pub fn load(dialect: Dialect, text: &str) -> Loaded {
    let options = LoadOptions {
        dialect: Some(dialect),
        variables: Vec::new(),
        lint: false,
        validate_regex: |_| Ok(()),
    };
    let mut loader = Loader::new(options);
    loader.add_text("test.rules", text);
    loader.finish()
}

/// The text of a rule for any TCP packet.
pub fn tcp_rule(options: &str) -> String {
    format!("alert tcp any any -> any any ({options} sid:1;)")
}

/// The rule with these options, or why it is skipped.
pub fn rule(dialect: Dialect, options: &str) -> Result<Rule, String> {
    let Loaded { mut rules, mut report, .. } = load(dialect, &tcp_rule(options));
    rules.pop().ok_or_else(|| report.skipped.remove(0).reason)
}

/// The last check of the rule with these options, or why the rule is skipped.
pub fn last_check(dialect: Dialect, options: &str) -> Result<Check, String> {
    Ok(rule(dialect, options)?.sections.pop().unwrap().checks.pop().unwrap())
}
