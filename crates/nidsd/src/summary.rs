//! Prints the closing summary.

use std::collections::BTreeMap;
use std::time::Duration;

use nids::sensor::RuleAlerts;
use nids::summary::Summary;
use nids::{Counters, Undecoded};

use crate::console;

pub fn print(
    counters: &Counters,
    rules: &[RuleAlerts],
    undecoded: &BTreeMap<Undecoded, u64>,
    elapsed: Duration,
) {
    Summary::new(counters, rules, undecoded).lines(elapsed).into_iter().for_each(console::say);
}
