//! What a scan has counted, as plain Python values, and the program's summary of them.

use std::collections::BTreeMap;
use std::time::Duration;

use nids::sensor::{Notice, RunStats};
use nids::summary::{RuleCount, Summary};
use nids::{Counter, Counters};
use pyo3::prelude::*;

/// The gid, sid, message and count.
type RuleRow = (u32, u32, String, u64);

/// It becomes a `dict`.
#[derive(IntoPyObject)]
pub struct Outcome {
    counters: BTreeMap<&'static str, u64>,
    alerts: Vec<RuleRow>,
    unopened: BTreeMap<String, u64>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

impl Outcome {
    pub fn new(Summary { counters, rules, unopened, .. }: Summary) -> Self {
        Self {
            counters: counters.iter().map(|(counter, value)| (counter.name(), value)).collect(),
            alerts: rules.into_iter().map(|rule| (rule.gid, rule.sid, rule.message, rule.count)).collect(),
            unopened,
            warnings: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub fn of_scan(stats: &RunStats, notices: Vec<Notice>) -> Self {
        let mut outcome = Self::new(Summary::new(&stats.counters, &stats.alerts, &stats.undecoded));
        for notice in notices {
            match notice {
                Notice::Info(_) => {}
                Notice::Warning(text) => outcome.warnings.push(text),
                Notice::Error(text) => outcome.errors.push(text),
            }
        }
        outcome
    }
}

#[pyfunction]
pub fn summary_lines(
    counters: BTreeMap<String, u64>,
    alerts: Vec<RuleRow>,
    unopened: BTreeMap<String, u64>,
    seconds: f64,
) -> Vec<String> {
    let mut all = Counters::default();
    Counter::ALL.iter().for_each(|&it| all[it] = counters.get(it.name()).copied().unwrap_or(0));
    let mut summary = Summary::default();
    (summary.counters, summary.unopened) = (all, unopened);
    summary.rules.extend(alerts.into_iter().map(|(gid, sid, message, count)| RuleCount {
        gid,
        sid,
        message,
        count,
    }));
    let lines = summary.lines(Duration::try_from_secs_f64(seconds).unwrap_or_default());
    lines.iter().map(|line| printable(&line.to_string())).collect()
}

#[pyfunction]
pub fn printable(text: &str) -> String {
    nids::output::printable(text)
}
