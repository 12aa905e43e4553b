//! The tests of a match that span flows: changing datasets, host bits, suppressions, rate limits and rate filters.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nidsd_rules::{
    BitChange, Dialect, HostBit, HostBitOperation, NewAction, RateFilter, RateKind, RateLimit, Rule, Track,
};
use nidsd_types::{Address, Alert, Counter, Counters, Timestamp};

use super::datasets::Datasets;
use super::table::Table;
use crate::Settings;

/// Whom an entry is about. A host is the same as a source and as a destination.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Host(Address),
    Pair(Address, Address),
    Flow(u64),
    Transaction(u64, Option<u64>),
    Everyone,
}

fn subject(track: Track, alert: &Alert) -> Subject {
    let (source, destination) = (Address::from(alert.source.ip()), Address::from(alert.destination.ip()));
    match track {
        Track::Source => Subject::Host(source),
        Track::Destination => Subject::Host(destination),
        Track::Pair => Subject::Pair(source.min(destination), source.max(destination)),
        Track::Flow => Subject::Flow(alert.flow_id),
        Track::Transaction => Subject::Transaction(alert.flow_id, alert.transaction),
        Track::Rule => Subject::Everyone,
    }
}

pub(crate) fn after(time: Timestamp, seconds: u32) -> Timestamp {
    time.after(Duration::from_secs(seconds.into()))
}

#[derive(Default)]
struct Tally {
    matches: u32,
    next_alert: u32,
}

/// What suppressions and rate limits leave of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Alerts,
    /// It doesn't alert, but inline its action is taken.
    Acts,
    Nothing,
}

pub(crate) struct Conditions {
    bits: Table<(Arc<str>, Subject), ()>,
    /// By gid, sid and the limit's place in the rule, so that they outlast a reload.
    tallies: Table<([u32; 3], Subject), Tally>,
    pub datasets: Datasets,
    suppressed: u64,
}

/// Inline, workers make the tests themselves, before a frame leaves.
#[derive(Clone)]
pub(crate) struct SharedConditions(Arc<Mutex<Conditions>>);

impl SharedConditions {
    pub fn new(settings: &Settings) -> Self {
        Self(Arc::new(Conditions::new(settings).into()))
    }

    pub fn lock(&self) -> MutexGuard<'_, Conditions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Conditions {
    pub fn new(settings: &Settings) -> Self {
        let capacity = settings.host_table_capacity();
        let datasets = Datasets::new(settings.dataset_budget());
        Self { bits: Table::new(capacity), tallies: Table::new(capacity), datasets, suppressed: 0 }
    }

    /// Whether the rule's tests of host bits pass. If they do, its changes are made.
    pub fn apply_bits(&mut self, rule: &Rule, alert: &Alert, now: Timestamp) -> bool {
        let key = |bit: &HostBit| (bit.name.clone(), subject(bit.track, alert));
        let fails = |bit: &HostBit| matches!(bit.operation, HostBitOperation::Test { set } if self.bits.contains(&key(bit), now) != set);
        if rule.host_bits.iter().any(fails) {
            return false;
        }
        for bit in &rule.host_bits {
            let HostBitOperation::Change(change) = bit.operation else { continue };
            let was_set = self.bits.contains(&key(bit), now);
            self.bits.remove(&key(bit));
            if change == BitChange::Set || (change == BitChange::Toggle && !was_set) {
                self.bits.entry(key(bit), now, after(now, bit.expire_seconds));
            }
        }
        true
    }

    /// Counts a match against the rule's limits.
    pub fn limit(&mut self, rule: &Rule, alert: &Alert, now: Timestamp) -> Outcome {
        let (source, destination) = (Address::from(alert.source.ip()), Address::from(alert.destination.ip()));
        let is_suppressed = rule
            .suppressions
            .iter()
            .any(|by| by.sources.contains(source.0) || by.destinations.contains(destination.0));
        let mut fails = |&(at, limit): &(usize, &RateLimit)| {
            let key = ([rule.signature.gid, rule.signature.sid, at as u32], subject(limit.track, alert));
            let tally = self.tallies.entry(key, now, after(now, limit.seconds));
            let (passes, matches) = (tally.count(limit), tally.matches);
            // The next match starts a new period.
            if passes && limit.kind == RateKind::Threshold {
                self.tallies.remove(&key);
            }
            // In Snort, only a detection_filter has a say in what is dropped.
            let is_too_early = limit.kind == RateKind::DetectionFilter
                || (rule.dialect == Dialect::Suricata && matches < limit.count);
            (!passes).then_some(if is_too_early { Outcome::Nothing } else { Outcome::Acts })
        };
        // A suppressed match counts only toward the filter that says what a match is.
        let limits = rule.rate_limits.iter().enumerate();
        let outcome = match is_suppressed {
            false => limits.into_iter().find_map(|it| fails(&it)).unwrap_or(Outcome::Alerts),
            true => limits
                .filter(|(_, limit)| rule.blocking.is_some() && limit.kind == RateKind::DetectionFilter)
                .find_map(|it| fails(&it))
                .unwrap_or(Outcome::Acts),
        };
        self.suppressed += u64::from(outcome != Outcome::Alerts && rule.alerts);
        outcome
    }

    /// Counts a match against the rule's rate filters. The first that is in force gives the rule another action.
    pub fn new_action(&mut self, rule: &Rule, alert: &Alert, now: Timestamp) -> Option<NewAction> {
        let mut found = None;
        for (filter, at) in rule.rate_filters.iter().zip(0..) {
            let RateFilter { track, count, seconds, timeout, action, ref hosts } = *filter;
            let host = if track == Track::Destination { alert.destination } else { alert.source };
            if hosts.as_ref().is_some_and(|hosts| !hosts.contains(Address::from(host.ip()).0)) {
                continue;
            }
            let key = ([rule.signature.gid, rule.signature.sid, u32::MAX - at], subject(track, alert));
            let tally = self.tallies.entry(key, now, after(now, seconds));
            tally.matches = tally.matches.saturating_add(1);
            let matches = tally.matches;
            if matches - 1 == count {
                // From here on the entry lasts as long as the new action does.
                self.tallies.remove(&key);
                self.tallies.entry(key, now, after(now, timeout)).matches = matches;
            }
            found = found.or((matches > count).then_some(action));
        }
        found
    }

    pub fn add_counters(&self, counters: &mut Counters) {
        counters[Counter::AlertsSuppressed] += self.suppressed;
        counters[Counter::HostStateEvicted] +=
            self.bits.evicted + self.tallies.evicted + self.datasets.dropped;
    }

    /// Forgets all but the datasets.
    pub fn clear(&mut self) {
        self.bits.clear();
        self.tallies.clear();
        (self.suppressed, self.datasets.dropped) = (0, 0);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_limit_lets_its_own_matches_alert() {
        for (kind, expected) in [
            (RateKind::Limit, &[1, 2][..]),
            (RateKind::Both, &[2]),
            (RateKind::DetectionFilter, &[3, 4, 5, 6, 7, 8]),
            (RateKind::Backoff { multiplier: 2 }, &[2, 4, 8]),
        ] {
            let (mut tally, limit) =
                (Tally::default(), RateLimit { kind, track: Track::Rule, count: 2, seconds: 1 });
            assert_eq!(Vec::from_iter((1..=8).filter(|_| tally.count(&limit))), expected, "{kind:?}");
        }
    }
}
