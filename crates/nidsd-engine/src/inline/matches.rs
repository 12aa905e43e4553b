//! Applies the actions of the rules that have matched one packet of one flow.

use std::sync::Arc;

use nidsd_detect::{Finding, RuleAction};
use nidsd_rules::{Action, Extent, NewAction};
use nidsd_types::{DropReason, Event, Signature, Verdict};

use super::{ActionKind, PacketAction, Scope};
use crate::ordered::{Outcome, SharedConditions};

/// What the rules make of a packet.
#[derive(Default)]
pub(super) struct Decision {
    pub action: PacketAction,
    /// The first rule that dropped it.
    pub signature: Option<Arc<Signature>>,
    pub is_passed: bool,
}

fn kind(rule_action: RuleAction) -> ActionKind {
    match rule_action.blocking {
        _ if rule_action.action <= Action::PassPacket => ActionKind::Pass,
        Some(blocking) if blocking.reject.is_some() => ActionKind::Reject,
        Some(_) => ActionKind::Drop,
        None => ActionKind::Alert,
    }
}

/// Decides which of the alerts among `findings` are raised, and what their rules do.
pub(super) fn apply_actions(
    findings: &mut [Finding],
    order: [ActionKind; 4],
    shared: &SharedConditions,
) -> Decision {
    // Rules come after those that set the host bits which they test, whatever their actions.
    for finding in findings.iter_mut() {
        if let (Some(rule), Event::Alert(alert)) = (finding.conditional_rule(), &finding.event) {
            let mut conditions = shared.lock();
            if !(conditions.datasets.pass(&finding.dataset_values)
                && conditions.apply_bits(rule, alert, finding.clock))
            {
                finding.dismiss();
            }
        }
    }
    let mut matches = Vec::from_iter(findings.iter_mut().filter_map(|it| Some((it.rule_action()?, it))));
    matches.sort_by_key(|&(rule_action, _)| order.iter().position(|&it| it == kind(rule_action)));
    let (mut decision, mut passed_from) = (Decision::default(), u64::MAX);
    for (rule_action, finding) in matches {
        // A late alert on an earlier packet is out of a `pass` rule's reach.
        let number = finding.event.context().packet_number;
        if number >= passed_from {
            finding.dismiss();
        } else if decision.add(finding, rule_action, shared) {
            passed_from = number;
        }
    }
    decision
}

impl Decision {
    /// Acts on one match, and says whether it is a `pass`.
    fn add(&mut self, finding: &mut Finding, rule_action: RuleAction, shared: &SharedConditions) -> bool {
        let (mut outcome, mut new_action) = (Outcome::Alerts, None);
        if let (Some(rule), Event::Alert(alert)) = (finding.conditional_rule(), &finding.event) {
            let mut conditions = shared.lock();
            outcome = conditions.limit(rule, alert, finding.clock);
            if outcome != Outcome::Nothing {
                new_action = conditions.new_action(rule, alert, finding.clock);
                self.action.verdict =
                    self.action.verdict.and(Verdict { mark: rule.mark, ..Verdict::default() });
            }
        }
        let (passes, blocking, alerts) = match new_action {
            _ if outcome == Outcome::Nothing => (None, None, false),
            None if rule_action.action == Action::PassFlow => (Some(Extent::Connection), None, true),
            None if rule_action.action == Action::PassPacket => (Some(Extent::Packet), None, true),
            None => (None, rule_action.blocking, true),
            Some(NewAction::Alert) => (None, None, true),
            Some(NewAction::Pass) => (Some(Extent::Packet), None, false),
            Some(NewAction::Block { blocking, alerts }) => (None, Some(blocking), alerts),
        };
        let Event::Alert(alert) = &mut finding.event else { return false };
        if let Some(blocking) = blocking {
            let reason = if new_action.is_some() { DropReason::RateFilter } else { DropReason::Rule };
            let scope = match rule_action.covers_flow(blocking.extent) {
                true => Scope::Flow,
                false if rule_action.reads_bytes => Scope::Bytes,
                false => Scope::Frame,
            };
            let verdict = self.action.verdict.and(Verdict { reject: blocking.reject, ..reason.into() });
            self.action = PacketAction { verdict, scope: scope.max(self.action.scope) };
            self.signature.get_or_insert_with(|| alert.signature.clone());
            alert.is_blocked = true;
        }
        if let Some(extent) = passes.filter(|_| self.action.verdict.forwards()) {
            self.is_passed = true;
            if rule_action.covers_flow(extent) {
                self.action.scope = Scope::Flow;
            }
        }
        match outcome {
            Outcome::Alerts => finding.is_raised = Some(alerts && rule_action.alerts),
            _ => finding.dismiss(),
        }
        passes.is_some()
    }
}
