//! What verification gives.

use std::sync::Arc;

use nidsd_rules::Rule;
use nidsd_types::{Event, Timestamp};

use crate::check::DatasetValue;
use crate::{Job, Order, RuleId, Ruleset};

/// An event on its way to the ordered stage, where an alert still has to pass the tests that span flows.
pub struct Finding {
    pub order: Order,
    pub event: Event,
    /// The engine's time at the event's packet, by which thresholds and host bits expire.
    pub clock: Timestamp,
    /// For a match on the raw bytes of a stream, the offset of its last byte.
    pub(super) stream_offset: Option<u64>,
    /// For an alert. It holds its own generation of rules, since workers reload one after another.
    pub(super) rule: Option<(Arc<Ruleset>, RuleId)>,
    /// For an alert, the values that it has yet to test against datasets.
    pub dataset_values: Box<[DatasetValue]>,
    /// Inline, whether the alert is raised, once the worker has made those tests itself.
    pub is_raised: Option<bool>,
    /// The match is in a stream or a transaction, or needs no payload.
    pub(super) is_about_flow: bool,
}

impl Finding {
    pub(super) fn of_log(job: &Job, event: Event) -> Self {
        Self::new(job.order, job.stamp.clock, event)
    }

    /// For an event that is no alert.
    pub fn new(order: Order, clock: Timestamp, event: Event) -> Self {
        Self {
            order,
            event,
            clock,
            stream_offset: None,
            rule: None,
            dataset_values: Box::default(),
            is_raised: None,
            is_about_flow: false,
        }
    }

    /// Roughly the bytes that it takes.
    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + self.event.memory()
            + self.dataset_values.iter().map(|it| it.value.len()).sum::<usize>()
    }

    /// The rule, if the alert has any test left to pass.
    pub fn conditional_rule(&self) -> Option<&Rule> {
        let (rules, id) = self.rule.as_ref()?;
        let compiled = &rules.rules[*id as usize];
        compiled.is_conditional.then_some(&compiled.rule)
    }

    pub(super) fn rule(&self) -> Option<&Rule> {
        self.rule.as_ref().map(|(rules, id)| rules.rule(*id))
    }
}
