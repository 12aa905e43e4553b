//! The cores that the process may run on.

use nids::settings::{Setting, quoted, text};
use rustix::thread::{CpuSet, sched_setaffinity};
use toml::Value;

use crate::failure::Failure;

/// With none, those that it was started with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cpus(Vec<usize>);

impl Cpus {
    /// Threads inherit it, so it must come before any is started.
    pub fn apply(&self) -> Result<(), Failure> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut set = CpuSet::new();
        self.0.iter().for_each(|&cpu| set.set(cpu));
        let blame = |error| Failure::Usage(format!("cpus: can't run on cores {:?}: {error}", self.0));
        sched_setaffinity(None, &set).map_err(blame)
    }
}

impl Setting for Cpus {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let list =
            value.as_integer().map_or_else(|| text(value).map(String::from), |cpu| Ok(cpu.to_string()))?;
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (first <= last && last < CpuSet::MAX_CPU).then_some(first..=last)
        };
        let ranges: Option<Vec<_>> = list.split(',').filter(|_| list != "all").map(range).collect();
        self.0 = ranges.ok_or("expected all, or cores such as \"2-7,10\"")?.into_iter().flatten().collect();
        Ok(())
    }

    fn show(&self) -> Option<String> {
        let list = Vec::from_iter(self.0.iter().map(usize::to_string)).join(",");
        Some(quoted(if list.is_empty() { "all" } else { &list }))
    }
}
