//! What verification does only inline, where a match must be known before its packet leaves.

use nidsd_rules::{Action, Blocking, Extent, Scope};
use nidsd_types::{Anomaly, Counter, Event};

use super::candidates::Candidate;
use super::detect_context::DetectContext;
use super::finding::Finding;
use super::matcher::Phase;
use crate::compile::CompiledRule;
use crate::{PacketJob, Ruleset};

/// Whether matches lead to verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Passive,
    /// No rule can drop, so no check is urgent.
    Inline,
    Blocking,
}

impl Mode {
    pub fn new(is_inline: bool, rules: &Ruleset) -> Self {
        match is_inline {
            false => Self::Passive,
            true if rules.rules.iter().any(CompiledRule::can_drop) => Self::Blocking,
            true => Self::Inline,
        }
    }
}

impl CompiledRule {
    pub(super) fn can_drop(&self) -> bool {
        self.rule.blocking.is_some() || (self.is_conditional && !self.rule.rate_filters.is_empty())
    }

    /// Whether a verdict may depend on it.
    pub(super) fn is_urgent(&self) -> bool {
        self.action != Action::Alert || self.is_conditional || self.flow.changes_state() || self.can_drop()
    }

    pub(super) fn follows_stream_rules(&self) -> bool {
        self.scope == Scope::Packet && self.flow.tests_state()
    }

    /// Whether it would drop any stream that has the bytes which it matches, whatever lies around them.
    fn drops_anywhere(&self) -> bool {
        self.rule.blocking.is_some()
            && self.scope != Scope::Packet
            && self.reads_payload
            && self.survives_more_bytes
            && !(self.is_tied_to_start || self.reads_transactions)
            && self.rule.rate_filters.is_empty()
    }
}

/// What a matching rule does inline, before the tests that span flows.
#[derive(Clone, Copy, Debug)]
pub struct RuleAction {
    pub action: Action,
    pub blocking: Option<Blocking>,
    pub alerts: bool,
    /// It would match the same bytes if they were sent again.
    pub reads_bytes: bool,
    is_about_flow: bool,
}

impl RuleAction {
    /// Whether an action of this extent covers the rest of the flow.
    pub fn covers_flow(&self, extent: Extent) -> bool {
        extent == Extent::Flow || (extent == Extent::Connection && self.is_about_flow)
    }
}

impl Finding {
    /// For an alert that has not been dismissed.
    pub fn rule_action(&self) -> Option<RuleAction> {
        let (rules, id) = self.rule.as_ref()?;
        let compiled = &rules.rules[*id as usize];
        Some(RuleAction {
            action: compiled.action,
            blocking: compiled.rule.blocking,
            alerts: if compiled.is_conditional { compiled.rule.alerts } else { !compiled.is_silent },
            reads_bytes: compiled.reads_payload || compiled.reads_transactions,
            is_about_flow: self.is_about_flow,
        })
    }

    /// Makes it count for nothing.
    pub fn dismiss(&mut self) {
        (self.rule, self.is_raised) = (None, Some(false));
    }

    /// Whether it tells of a limit that may have kept a rule from dropping.
    pub fn is_stop(&self) -> bool {
        matches!(self.event, Event::Anomaly(..)) && self.is_raised.is_some()
    }
}

impl DetectContext<'_, '_> {
    /// Decides the rules that a verdict may depend on, on the bytes so far.
    #[inline(never)]
    pub(super) fn check_urgent_rules(&mut self) {
        if let Some(packet) = self.job.packet.as_ref().filter(|packet| packet.size > 0) {
            self.check_pending(packet.direction, CompiledRule::is_urgent);
            self.settle_bodies(Phase::Urgent);
            // No more of the flow may be inspected, so the rules that wait for more bytes get their turn too.
            let mut of_packet =
                self.evaluator.findings.iter().rev().take_while(|it| it.order == self.job.order);
            if of_packet.any(|it| it.rule_action().is_some_and(|it| it.blocking.is_some())) {
                self.check_pending(packet.direction, |_| true);
            }
        }
    }

    /// Checks the packet rules that test flow bits, after the stream rules that may set those.
    #[inline(never)]
    pub(super) fn check_after_stream(&mut self, packet: &PacketJob, candidates: &[Candidate]) {
        let (rules, version) = (self.evaluator.rules, self.flow.detect_state.state.version);
        let late = candidates
            .iter()
            .map(|it| it.rule())
            .filter(|&id| rules.rules[id as usize].follows_stream_rules());
        late.for_each(|id| self.check_packet(id, packet));
        if self.flow.detect_state.state.version != version {
            self.run_matcher(packet.direction, Phase::Open, |_| true);
        }
    }

    /// Checks a stretch of a stream that came ahead of its turn, so that no whole match is forwarded meanwhile.
    #[cold]
    pub(super) fn stretch(&mut self, packet: &PacketJob, candidates: &[Candidate]) {
        for id in candidates.iter().map(|candidate| candidate.rule()) {
            let (compiled, context) =
                (&self.evaluator.rules.rules[id as usize], self.context(packet.direction));
            let mut of_packet =
                self.evaluator.findings.iter().rev().take_while(|it| it.order == self.job.order);
            let state = &mut self.flow.detect_state;
            if compiled.drops_anywhere()
                && !of_packet.any(|it| it.rule.as_ref().is_some_and(|rule| rule.1 == id))
                && self.evaluator.attempt(id, &context, state, |it| it.packet_sections(compiled, &context))
            {
                self.evaluator.fire(id, &context, None, true, context.payload(), state);
            }
        }
    }

    /// Tells the worker that this limit has cut the flow's inspection short.
    #[cold]
    pub(super) fn report_stop(&mut self, counter: Counter) {
        if self.evaluator.mode == Mode::Blocking {
            let context = self.context(nidsd_types::Direction::ToServer).context(None);
            let event = Event::Anomaly(context, Anomaly { counter, signature: None });
            self.evaluator
                .findings
                .push(Finding { is_raised: Some(false), ..Finding::of_log(self.job, event) });
        }
    }
}
