//! The stage after the workers, which holds all state that spans flows.

mod conditions;
mod datasets;
mod merger;
mod table;
mod tags;

use foldhash::HashSet;
use nidsd_detect::Finding;
use nidsd_rules::Rule;
use nidsd_types::{Alert, Context, Counter, Counters, Event, Timestamp, prefetch};

use crate::{Settings, Worker};
use conditions::{Conditions, Subject};
pub(crate) use conditions::{Outcome, SharedConditions, after};
pub use datasets::SavedDataset;
pub use merger::Merger;
pub(crate) use table::Table;
use tags::Tags;

/// Findings by which fetching a rule runs ahead of using it.
const FINDINGS_AHEAD: usize = 8;

/// Applies changing datasets, `xbits`, `hostbits`, suppressions, rate limits and tags to findings, in the order given.
pub struct OrderedStage {
    conditions: Conditions,
    /// Inline, the workers have applied these instead.
    shared: Option<SharedConditions>,
    /// `None` unless tagged packets are logged.
    tags: Option<Tags>,
    /// The open flows that have alerted, if flows are logged.
    alerted: Option<HashSet<u64>>,
    alerts: u64,
}

impl OrderedStage {
    pub fn new(settings: &Settings) -> Self {
        let logs = settings.reporting.logs;
        Self {
            conditions: Conditions::new(settings),
            shared: None,
            tags: logs.contains("packet").then(|| Tags(Table::new(settings.host_table_capacity()))),
            alerted: logs.contains("flow").then(HashSet::default),
            alerts: 0,
        }
    }

    /// Inline, has it report the counters and datasets of the tests that this worker and its fellows make.
    #[must_use]
    pub fn sharing_with(self, worker: &Worker) -> Self {
        Self { shared: worker.shared_conditions(), ..self }
    }

    /// The events that are to be raised.
    pub fn decide_all(&mut self, mut findings: std::vec::Drain<'_, Finding>) -> Vec<Event> {
        let mut events = Vec::with_capacity(findings.len());
        while let Some(finding) = findings.next() {
            if let Some(rule) = findings.as_slice().get(FINDINGS_AHEAD).and_then(Finding::conditional_rule) {
                prefetch(rule, size_of::<Rule>());
            }
            events.extend(self.decide(finding));
        }
        events
    }

    /// The finding's event, if it is to be raised.
    pub fn decide(&mut self, mut finding: Finding) -> Option<Event> {
        if let Event::Alert(alert) = &finding.event {
            let is_raised = match (finding.conditional_rule(), finding.is_raised) {
                (None, None) => true,
                (Some(rule), None) => {
                    self.conditions.datasets.pass(&finding.dataset_values)
                        && self.raises(rule, alert, finding.clock)
                }
                (rule, Some(is_raised)) => {
                    rule.inspect(|rule| self.add_tags(rule, alert, finding.clock));
                    is_raised
                }
            };
            is_raised.then_some(())?;
            self.alerts += 1;
        }
        (finding.is_raised != Some(false)).then_some(())?;
        if let Event::Packet(packet, _, frame) = &finding.event {
            self.is_tagged(packet, frame.len(), finding.clock).then_some(())?;
        }
        match (&mut finding.event, &mut self.alerted) {
            (Event::Alert(alert), Some(alerted)) => drop(alerted.insert(alert.flow_id)),
            (Event::Flow(flow, end), Some(alerted)) => end.has_alerted = alerted.remove(&flow.flow_id),
            _ => {}
        }
        Some(finding.event)
    }

    /// Applies the rule's host bits, suppressions and rate limits to one match, and says whether it alerts.
    pub fn raises(&mut self, rule: &Rule, alert: &Alert, now: Timestamp) -> bool {
        let counts = self.conditions.apply_bits(rule, alert, now)
            && (!rule.alerts || self.conditions.limit(rule, alert, now) == Outcome::Alerts);
        if counts {
            self.add_tags(rule, alert, now);
        }
        counts && rule.alerts
    }

    /// Counts a frame of `length` bytes against the tags that cover it, and says whether one wants it.
    pub fn is_tagged(&mut self, packet: &Context, length: usize, now: Timestamp) -> bool {
        self.tags.as_mut().is_some_and(|tags| tags.take(packet, length, now))
    }

    fn add_tags(&mut self, rule: &Rule, alert: &Alert, now: Timestamp) {
        if let Some(tags) = &mut self.tags {
            rule.tags.iter().for_each(|tag| tags.add(tag, alert, now));
        }
    }

    /// What has been counted so far.
    pub fn counters(&self) -> Counters {
        let mut counters = Counters::default();
        counters[Counter::Alerts] = self.alerts;
        counters[Counter::HostStateEvicted] = self.tags.as_ref().map_or(0, |tags| tags.0.evicted);
        self.conditions.add_counters(&mut counters);
        self.shared.iter().for_each(|shared| shared.lock().add_counters(&mut counters));
        counters
    }

    /// The datasets that rules have changed and want saved.
    pub fn datasets_to_save(&self) -> Vec<SavedDataset> {
        match &self.shared {
            Some(shared) => shared.lock().datasets.to_save(),
            None => self.conditions.datasets.to_save(),
        }
    }

    /// Forgets all state but the datasets, and returns what was counted.
    pub fn finish(&mut self) -> Counters {
        let counters = self.counters();
        self.conditions.clear();
        self.shared.iter().for_each(|shared| shared.lock().clear());
        self.tags.iter_mut().for_each(|tags| tags.0.clear());
        self.alerts = 0;
        counters
    }
}
