//! Turns a verified batch into a verdict for each frame.

use std::sync::Arc;

use nidsd_detect::Finding;
use nidsd_reassembly::Slot;
use nidsd_types::{Context, Counter, Counters, DropReason, Dropped, Event, Signature, Verdict};

use super::fragments::FragmentPolicy;
use super::matches::{Decision, apply_actions};
use super::{DropContext, Exception, FlowAction, Inline, InlineState, PacketAction, PacketNote, Scope};
use crate::Settings;
use crate::ordered::SharedConditions;

/// What an entry of the table of datagrams takes, with the least that the datagram's fragments do.
const DATAGRAM_BYTES: usize = 1024;

/// What a frame has run into before its packets were tracked.
#[derive(Clone, Copy, Default)]
pub(crate) struct IntakeLimits {
    pub is_too_deep: bool,
    pub evicted_fragments: bool,
}

/// A frame that waits for its verdict.
struct Waiting {
    number: u64,
    /// The end of its notes, which start where those of the frame before it end.
    notes_end: usize,
    verdict: Verdict,
    evicted_fragments: bool,
}

pub(crate) struct VerdictStage {
    policies: Inline,
    conditions: SharedConditions,
    logs_drops: bool,
    fragments: FragmentPolicy,
    waiting: Vec<Waiting>,
    pub verdicts: Vec<Verdict>,
    /// The flows that were just passed, by id and slot.
    pub passed: Vec<(u64, Slot)>,
    drops: Vec<Finding>,
}

/// A frame's verdict so far.
#[derive(Default)]
struct FrameVerdict {
    verdict: Verdict,
    /// The place of the note on which it was dropped, and the rule that did so.
    dropped_at: Option<usize>,
    signature: Option<Arc<Signature>>,
}

impl FrameVerdict {
    fn add(&mut self, verdict: Verdict, note: Option<usize>) {
        self.dropped_at = self.dropped_at.or(note.filter(|_| !verdict.forwards()));
        self.verdict = self.verdict.and(verdict);
    }
}

/// The leading findings that pass the test.
fn take_while<'a>(findings: &mut &'a mut [Finding], test: impl Fn(&Finding) -> bool) -> &'a mut [Finding] {
    let count = findings.iter().take_while(|it| test(it)).count();
    findings.split_off_mut(..count).unwrap_or_default()
}

/// Those of each packet of each flow.
fn by_packet(findings: &mut [Finding]) -> impl Iterator<Item = &mut [Finding]> {
    let key = |finding: &Finding| (finding.order, finding.event.context().flow_id);
    findings.chunk_by_mut(move |a, b| key(a) == key(b))
}

fn show_verdict(findings: &mut [Finding], verdict: Verdict) {
    for finding in findings.iter_mut().filter(|it| it.is_raised == Some(true)) {
        if let Event::Alert(alert) = &mut finding.event {
            alert.verdict.get_or_insert_with(|| verdict.into());
        }
    }
}

impl VerdictStage {
    pub fn new(policies: Inline, settings: &Settings, conditions: SharedConditions) -> Self {
        Self {
            policies,
            conditions,
            logs_drops: settings.reporting.logs.contains("drop"),
            fragments: FragmentPolicy::new((settings.fragment_budget() / DATAGRAM_BYTES).max(DATAGRAM_BYTES)),
            waiting: Vec::new(),
            verdicts: Vec::new(),
            passed: Vec::new(),
            drops: Vec::new(),
        }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Takes a frame whose notes are the latest.
    pub fn add(&mut self, number: u64, state: &InlineState, limits: IntakeLimits, counters: &mut Counters) {
        let action = limits.is_too_deep.then(|| self.policies.apply(Exception::Work, counters)).flatten();
        let (verdict, evicted_fragments) = (action.unwrap_or_default().verdict, limits.evicted_fragments);
        self.waiting.push(Waiting { number, notes_end: state.notes.len(), verdict, evicted_fragments });
    }

    /// For a new input.
    pub fn forget(&mut self) {
        self.fragments.clear();
    }

    /// Gives every frame that waits its verdict, on the findings from `first` on, and adds the `drop` events to those.
    pub fn run(
        &mut self,
        findings: &mut Vec<Finding>,
        first: usize,
        state: &mut InlineState,
        counters: &mut Counters,
    ) {
        let (mut rest, mut start) = (&mut findings[first..], 0);
        let (mut waiting, notes) = (std::mem::take(&mut self.waiting), std::mem::take(&mut state.notes));
        for frame in waiting.drain(..) {
            self.without_frame(
                take_while(&mut rest, |it| it.order.packet >> 8 < frame.number),
                state,
                counters,
            );
            let own = take_while(&mut rest, |it| it.order.packet >> 8 == frame.number);
            let first = std::mem::replace(&mut start, frame.notes_end);
            let layers = &notes[first..start];
            let mut outcome = self.decide_frame(&frame, layers, own, state, counters);
            self.check_fragments(&frame, layers, &mut outcome, counters);
            show_verdict(own, outcome.verdict);
            count(outcome.verdict, counters);
            self.verdicts.push(outcome.verdict);
            if self.logs_drops && !outcome.verdict.forwards() {
                self.log_drop(outcome, (first, layers), own, state);
            }
        }
        self.without_frame(rest, state, counters);
        findings.append(&mut self.drops);
        (self.waiting, state.notes) = (waiting, notes);
        state.clear();
    }

    /// Those of flows that have ended or gone quiet.
    fn without_frame(&mut self, findings: &mut [Finding], state: &mut InlineState, counters: &mut Counters) {
        for findings in by_packet(findings) {
            let verdict = self.decide(findings, None, state, counters).action.verdict;
            show_verdict(findings, Verdict { reject: None, ..verdict });
        }
    }

    fn decide_frame(
        &mut self,
        frame: &Waiting,
        layers: &[PacketNote],
        findings: &mut [Finding],
        state: &mut InlineState,
        counters: &mut Counters,
    ) -> FrameVerdict {
        let mut outcome = FrameVerdict::default();
        for (at, note) in layers.iter().enumerate() {
            if let Some(reason) = state.flow_action_of(note).and_then(|it| it.blocked) {
                outcome.add(reason.into(), Some(at));
            }
        }
        for findings in by_packet(findings) {
            let (order, Context { flow_id, has_flow, .. }) = (findings[0].order, findings[0].event.context());
            let at =
                layers.iter().position(|it| it.order == order && it.flow.is_some_and(|it| it.0 == *flow_id));
            if at.is_none() && *has_flow {
                self.without_frame(findings, state, counters);
                continue;
            }
            let decision = self.decide(findings, at.map(|at| &layers[at]), state, counters);
            outcome.add(decision.action.verdict, at);
            outcome.signature = outcome.signature.or(decision.signature);
        }
        for (at, note) in layers.iter().enumerate() {
            let flow_action = state.flow_action_of(note);
            flow_action
                .and_then(|it| it.repeats(note))
                .inspect(|&reason| outcome.add(reason.into(), Some(at)));
            if let Some(action) = note.action.filter(|_| flow_action.is_none_or(FlowAction::is_inspected)) {
                outcome.add(action.verdict, Some(at));
                note.flow.inspect(|flow| self.record(flow.0, action, Some(note), state));
            }
        }
        outcome.add(frame.verdict, None);
        outcome
    }

    /// Applies the matches of one packet of one flow, and records what they mean for that flow.
    fn decide(
        &mut self,
        findings: &mut [Finding],
        note: Option<&PacketNote>,
        state: &mut InlineState,
        counters: &mut Counters,
    ) -> Decision {
        let &Context { flow_id, has_flow, .. } = findings[0].event.context();
        let flow_action = state.flow_actions.get(&flow_id);
        let (mut decision, was_blocked) =
            (Decision::default(), flow_action.is_some_and(|it| it.blocked.is_some()));
        if flow_action.is_none_or(FlowAction::is_inspected) {
            decision = apply_actions(findings, self.policies.action_order, &self.conditions);
            if decision.action.verdict.forwards()
                && !decision.is_passed
                && findings.iter().any(Finding::is_stop)
                && let Some(action) = self.policies.apply(Exception::Work, counters)
            {
                decision.action = action;
            }
            if has_flow {
                self.record(flow_id, decision.action, note, state);
            }
        }
        for finding in findings {
            match &mut finding.event {
                Event::Alert(alert) if finding.is_raised.is_some() => alert.is_passed = decision.is_passed,
                Event::Alert(_) => finding.dismiss(),
                // Its receiver never had it.
                Event::Transaction(_) if was_blocked => finding.dismiss(),
                Event::Flow(_, end) if let Some(flow_action) = state.flow_actions.get(&flow_id) => {
                    (end.summary.is_dropped, end.summary.is_passed) =
                        (flow_action.blocked.is_some(), flow_action.is_passed)
                }
                _ => {}
            }
        }
        decision
    }

    fn record(
        &mut self,
        flow_id: u64,
        action: PacketAction,
        note: Option<&PacketNote>,
        state: &mut InlineState,
    ) {
        if action.scope != Scope::Frame {
            state.flow_actions.entry(flow_id).or_default().apply(action, note);
            self.passed.extend(note.and_then(|it| it.flow).filter(|_| action.verdict.forwards()));
        }
    }

    fn check_fragments(
        &mut self,
        frame: &Waiting,
        layers: &[PacketNote],
        outcome: &mut FrameVerdict,
        counters: &mut Counters,
    ) {
        let fragments = || {
            layers.iter().enumerate().filter_map(|(at, it)| Some((at, it.fragment.as_ref()?, it.order.time)))
        };
        for (at, fragment, now) in fragments() {
            if frame.evicted_fragments {
                self.fragments.lose_track(now);
            }
            if !self.fragments.admits(fragment, now) {
                outcome.add(DropReason::Fragment.into(), Some(at));
            } else if self.fragments.has_lost_track(now)
                && self.policies.apply(Exception::Memory, counters).is_some_and(|it| !it.verdict.forwards())
            {
                outcome.add(DropReason::Memory.into(), Some(at));
            }
        }
        // Nothing in a fragment is opened, so a layer after it is its datagram.
        for (at, fragment, now) in fragments() {
            self.fragments.settle(fragment, outcome.verdict.forwards(), at + 1 < layers.len(), now);
        }
    }

    /// `first` is the place of the frame's `layers` among all notes.
    #[cold]
    fn log_drop(
        &mut self,
        outcome: FrameVerdict,
        (first, layers): (usize, &[PacketNote]),
        own: &[Finding],
        state: &mut InlineState,
    ) {
        let mut dropped = Dropped::new(outcome.verdict, Default::default());
        (dropped.signature, dropped.is_first) = (outcome.signature, true);
        let (order, context) = match (outcome.dropped_at.or(layers.len().checked_sub(1)), own.first()) {
            (Some(at), _) => {
                let (note, DropContext { context, headers }) =
                    (&layers[at], &state.drop_contexts[first + at]);
                dropped.headers = headers.map(|(bytes, length)| bytes[..length].to_vec());
                if let Some((id, _)) = note.flow {
                    let has_logged =
                        &mut state.flow_actions.entry(id).or_default().has_logged_drop[note.side];
                    dropped.is_first = !std::mem::replace(has_logged, true);
                }
                (layers[layers.len() - 1].order, context.clone())
            }
            (None, Some(finding)) => (finding.order, finding.event.context().clone()),
            (None, None) => return,
        };
        self.drops.push(Finding::new(order, order.time, Event::Drop(context, dropped.into())));
    }
}

fn count(verdict: Verdict, counters: &mut Counters) {
    let Some(reason) = verdict.drop else { return counters[Counter::Accepted] += 1 };
    let cause = if reason.is_by_rule() { Counter::DroppedByRule } else { Counter::DroppedByPolicy };
    [Counter::Blocked, cause, reason.counter()].into_iter().for_each(|counter| counters[counter] += 1);
    counters[Counter::Rejected] += u64::from(verdict.reject.is_some());
}
