//! Tries rules on an open body or file, when the [matcher](super::matcher) says that they are due.
//!
//! A negation with no window of its own holds to the value's end, so a match that has one is provisional until then.

use std::ops::Range;

use nidsd_protocols::{BODY_REACH, BufferId};
use nidsd_types::Direction;

use super::body::Body;
use super::evaluator::{FlowDetectState, RuleEvaluator};
use super::match_context::MatchContext;
use super::matcher::{Attempt, Beyond, Host, Pattern, Phase, StreamMatcher};
use super::transaction::View;
use super::transaction_check::{BodyView, Verdict, check, is_on};
use crate::check::Routine;
use crate::compile::CompiledRule;
use crate::{RuleId, Ruleset};

#[inline]
pub(super) fn pattern(id: RuleId, compiled: &CompiledRule) -> Pattern<'_> {
    Pattern { id, reach: compiled.reach_in_body(), program: &compiled.program }
}

/// Whether a flow bit stands in the rule's way.
#[inline]
pub(super) fn is_blocked(rules: &Ruleset, id: RuleId, detect_state: &FlowDetectState) -> bool {
    rules.rules[id as usize].flow.failed_test(&detect_state.state).is_some() && !rules.is_watched(id)
}

/// An open value, as the matcher's host.
pub(super) struct BodyHost<'a, 'b> {
    pub evaluator: &'b mut RuleEvaluator<'a>,
    pub context: MatchContext<'b>,
    pub detect_state: &'b mut FlowDetectState,
    pub view: View<'b>,
    pub body: &'b Body,
    /// The rules that got a verdict, and at a value's end those that may yet get one on later parts.
    pub verdicts: Vec<(RuleId, Verdict)>,
    pub provisional: Vec<(RuleId, u64)>,
    pub is_urgent_only: bool,
}

/// A provisional match is tested against this many new bytes at a time, and as many before them.
const NEGATION_STEP: u64 = 32 << 10;

impl BodyHost<'_, '_> {
    /// Tries the candidates that are due. Those in `followed` cost nothing while a flow bit stands in their way.
    #[inline]
    pub fn run(&mut self, matcher: &mut StreamMatcher, followed: &mut Vec<(RuleId, u64)>, phase: Phase) {
        let (rules, text) = (self.evaluator.rules, self.body.text(self.view.window));
        loop {
            let (version, mut is_any_blocked) = (self.version(), false);
            followed.retain_mut(|(id, searched_to)| {
                let compiled = &rules.rules[*id as usize];
                if is_blocked(rules, *id, self.detect_state) {
                    is_any_blocked = true;
                    return true;
                }
                let from = std::mem::replace(searched_to, text.end())
                    .max(text.end().saturating_sub(BODY_REACH as u64));
                let is_wanted = !self.is_settled(*id);
                if is_wanted {
                    matcher.add(pattern(*id, compiled), &text, from, None, 0);
                }
                is_wanted
            });
            matcher.run(&text, phase, self);
            if !is_any_blocked || version == self.version() {
                break;
            }
        }
        if !self.provisional.is_empty() {
            self.confirm_provisional();
        }
    }

    fn is_settled(&self, rule: RuleId) -> bool {
        self.view.earlier.settled.contains(&rule)
            || self.verdicts.iter().any(|&(other, verdict)| other == rule && verdict.is_settled())
    }

    /// Checks the whole rule, and acts on a match.
    #[inline]
    fn decide(&mut self, rule: RuleId, mut body: BodyView<'_>, may_test_absence: bool) -> Attempt {
        let (rules, present) = (self.evaluator.rules, self.view.earlier.present);
        let compiled = &rules.rules[rule as usize];
        let has_buffers = compiled.needs.is_subset(present) || rules.is_watched(rule);
        let verdict = match has_buffers && (may_test_absence || !compiled.tests_absence) {
            true => {
                check(rule, &self.view, Some(&mut body), self.evaluator, &self.context, self.detect_state)
            }
            false => Verdict::Failed,
        };
        if verdict.is_settled() || (body.failure.is_none() && !self.body.is_open) {
            self.verdicts.push((rule, verdict));
        }
        if verdict.is_settled() { SETTLED } else { body.failure.unwrap_or(Attempt::Blocked) }
    }

    /// Drops the provisional matches that new bytes undo, and at the value's end decides the others.
    #[cold]
    fn confirm_provisional(&mut self) {
        let (rules, body, text) = (self.evaluator.rules, self.body, self.body.text(self.view.window));
        for (rule, absent_to) in std::mem::take(&mut self.provisional) {
            if body.is_open && text.end() < absent_to + NEGATION_STEP {
                self.provisional.push((rule, absent_to));
                continue;
            }
            let compiled = &rules.rules[rule as usize];
            let Some(buffer) = compiled.body.filter(|_| !self.is_settled(rule)) else { continue };
            let bytes = text.get(absent_to.saturating_sub(NEGATION_STEP).max(text.base)..text.end());
            let is_undone = sections_on(compiled, buffer, body.direction)
                .any(|section| self.evaluator.finds_negated_to_end(section, bytes, body.is_whole()));
            self.evaluator.note_stops(rule, &self.context);
            if is_undone {
                continue;
            }
            if body.is_open {
                self.provisional.push((rule, text.end()));
            } else if body.is_whole() {
                self.decide(rule, BodyView { buffer, bytes: None, failure: None }, true);
            }
        }
    }
}

const SETTLED: Attempt = Attempt::Matched { quiet_until: u64::MAX };

fn sections_on(
    compiled: &CompiledRule,
    buffer: BufferId,
    direction: Direction,
) -> impl Iterator<Item = Routine<'_>> {
    compiled.program.routines().filter(move |section| is_on(section, buffer, direction))
}

impl<'a> Host<'a> for BodyHost<'a, '_> {
    #[inline]
    fn pattern(&self, rule: RuleId) -> Option<Pattern<'a>> {
        let compiled = &self.evaluator.rules.rules[rule as usize];
        (!self.is_urgent_only || compiled.is_urgent()).then(|| pattern(rule, compiled))
    }

    #[inline]
    fn version(&self) -> u16 {
        self.detect_state.state.version
    }

    fn attempt(&mut self, rule: RuleId, view: Range<u64>, beyond: Beyond) -> Attempt {
        let compiled = &self.evaluator.rules.rules[rule as usize];
        let Some(buffer) = compiled.body.filter(|_| !self.is_settled(rule)) else { return SETTLED };
        let (bounds, end) = (self.body.bounds(view.start, beyond), view.end);
        let bytes = self.body.text(self.view.window).get(view);
        let sections = || sections_on(compiled, buffer, self.body.direction);
        if beyond != Beyond::OutOfReach || !sections().any(Routine::negates_to_end) {
            let body = BodyView { buffer, bytes: Some((bytes, bounds)), failure: None };
            return self.decide(rule, body, beyond != Beyond::Unknown);
        }
        if sections().all(|section| self.evaluator.section(section, bytes, bounds).is_some()) {
            // Whatever would undo this match would undo an earlier one too.
            self.provisional.retain(|&(other, _)| other != rule);
            self.provisional.push((rule, end));
        }
        SETTLED
    }
}
