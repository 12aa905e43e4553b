//! The stage after the workers, which holds all state that spans flows.

mod merger;
mod table;

use std::sync::Arc;
use std::time::Duration;

use nidsd_detect::{Finding, RuleId, Ruleset};
use nidsd_rules::{BitChange, HostBit, HostBitOperation, RateKind, RateLimit, Track};
use nidsd_types::{Address, Alert, Counter, Counters, Timestamp};

use crate::Settings;
pub use merger::Merger;
use table::Table;

/// Whom an entry is about. A host is the same as a source and as a destination.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Host(Address),
    Pair(Address, Address),
    Flow(u64),
    Everyone,
}

#[derive(Default)]
struct Tally {
    matches: u32,
    next_alert: u32,
}

/// Applies `xbits`, `hostbits`, suppressions and rate limits to findings, in the order given.
pub struct OrderedStage {
    rules: Arc<Ruleset>,
    bits: Table<(Arc<str>, Subject), ()>,
    /// By rule, and the limit's place in it.
    tallies: Table<(RuleId, usize, Subject), Tally>,
    counters: Counters,
}

fn subject(track: Track, alert: &Alert) -> Subject {
    let (source, destination) = (Address::from(alert.source.ip()), Address::from(alert.destination.ip()));
    match track {
        Track::Source => Subject::Host(source),
        Track::Destination => Subject::Host(destination),
        Track::Pair => Subject::Pair(source.min(destination), source.max(destination)),
        Track::Flow => Subject::Flow(alert.flow_id),
        Track::Rule => Subject::Everyone,
    }
}

fn after(time: Timestamp, seconds: u32) -> Timestamp {
    time.after(Duration::from_secs(seconds.into()))
}

impl OrderedStage {
    pub fn new(rules: Arc<Ruleset>, settings: &Settings) -> Self {
        let capacity = settings.max_host_entries / 2;
        Self {
            rules,
            bits: Table::new(capacity),
            tallies: Table::new(capacity),
            counters: Counters::default(),
        }
    }

    /// The finding's alert, if it is to be raised.
    pub fn decide(&mut self, Finding { rule: id, alert, .. }: Finding) -> Option<Alert> {
        let rule = self.rules.rule(id);
        let key = |bit: &HostBit| (bit.name.clone(), subject(bit.track, &alert));
        let fails = |bit: &HostBit| matches!(bit.operation, HostBitOperation::Test { set } if self.bits.contains(&key(bit), alert.time) != set);
        if rule.host_bits.iter().any(fails) {
            return None;
        }
        for bit in &rule.host_bits {
            let HostBitOperation::Change(change) = bit.operation else { continue };
            let was_set = self.bits.contains(&key(bit), alert.time);
            self.bits.remove(&key(bit));
            if change == BitChange::Set || (change == BitChange::Toggle && !was_set) {
                self.bits.entry(key(bit), alert.time, after(alert.time, bit.expire_seconds));
            }
        }
        if !rule.alerts {
            return None;
        }

        let (source, destination) = (Address::from(alert.source.ip()), Address::from(alert.destination.ip()));
        let is_suppressed = rule
            .suppressions
            .iter()
            .any(|by| by.sources.contains(source.0) || by.destinations.contains(destination.0));
        let mut passes = |(at, limit): (usize, &RateLimit)| {
            let key = (id, at, subject(limit.track, &alert));
            let passes = self.tallies.entry(key, alert.time, after(alert.time, limit.seconds)).count(limit);
            // The next match starts a new period.
            if passes && limit.kind == RateKind::Threshold {
                self.tallies.remove(&key);
            }
            passes
        };
        let is_raised = !is_suppressed && rule.rate_limits.iter().enumerate().all(&mut passes);
        self.counters[if is_raised { Counter::Alerts } else { Counter::AlertsSuppressed }] += 1;
        is_raised.then_some(alert)
    }

    /// Forgets all state, and returns what was counted.
    pub fn finish(&mut self) -> Counters {
        self.counters[Counter::HostStateEvicted] += self.bits.clear() + self.tallies.clear();
        std::mem::take(&mut self.counters)
    }
}

impl Tally {
    /// Counts a match, and says whether it alerts.
    fn count(&mut self, limit: &RateLimit) -> bool {
        self.matches = self.matches.saturating_add(1);
        match limit.kind {
            RateKind::Limit => self.matches <= limit.count,
            RateKind::Threshold | RateKind::Both => self.matches == limit.count,
            RateKind::DetectionFilter => self.matches > limit.count,
            RateKind::Backoff { multiplier } => {
                let is_due = self.matches == self.next_alert.max(limit.count);
                if is_due {
                    self.next_alert = self.matches.saturating_mul(multiplier);
                }
                is_due
            }
        }
    }
}
