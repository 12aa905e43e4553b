//! Turns a verified batch into a verdict for each frame.

use std::sync::Arc;

use nidsd_detect::Finding;
use nidsd_reassembly::Slot;
use nidsd_types::{Context, Counter, Counters, DropReason, Dropped, Event, Signature, Verdict};

use super::fragments::FragmentGuard;
use super::matches::{Decision, weigh};
use super::{Docket, Exception, Inline, Passage, Penalty, Scope, Sighting};
use crate::Settings;
use crate::ordered::SharedConditions;

/// What an entry of the table of datagrams takes, with the least that the datagram's fragments do.
const DATAGRAM_BYTES: usize = 1024;

/// A frame that waits for its verdict.
struct Waiting {
    number: u64,
    /// The end of its passages, which start where those of the frame before it end.
    passages_end: usize,
    verdict: Verdict,
    evicted_fragments: bool,
}

pub(crate) struct Judge {
    policies: Inline,
    conditions: SharedConditions,
    logs_drops: bool,
    fragments: FragmentGuard,
    waiting: Vec<Waiting>,
    pub verdicts: Vec<Verdict>,
    /// The flows that were just passed, by id and slot.
    pub passed: Vec<(u64, Slot)>,
    drops: Vec<Finding>,
}

/// A frame's verdict so far.
#[derive(Default)]
struct Case {
    verdict: Verdict,
    /// The place of the passage on which it was dropped, and the rule that did so.
    culprit: Option<usize>,
    signature: Option<Arc<Signature>>,
}

impl Case {
    fn add(&mut self, verdict: Verdict, passage: Option<usize>) {
        self.culprit = self.culprit.or(passage.filter(|_| !verdict.forwards()));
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

impl Judge {
    pub fn new(policies: Inline, settings: &Settings, conditions: SharedConditions) -> Self {
        Self {
            policies,
            conditions,
            logs_drops: settings.reporting.logs.contains("drop"),
            fragments: FragmentGuard::new((settings.fragment_budget() / DATAGRAM_BYTES).max(DATAGRAM_BYTES)),
            waiting: Vec::new(),
            verdicts: Vec::new(),
            passed: Vec::new(),
            drops: Vec::new(),
        }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Takes a frame whose passages are the docket's latest. `[is_too_deep, evicted_fragments]` is what it did to
    /// the intake.
    pub fn add(
        &mut self,
        number: u64,
        docket: &Docket,
        [is_too_deep, evicted_fragments]: [bool; 2],
        counters: &mut Counters,
    ) {
        let penalty = is_too_deep.then(|| self.policies.meet(Exception::Work, counters)).flatten();
        let verdict = penalty.unwrap_or_default().verdict;
        self.waiting.push(Waiting {
            number,
            passages_end: docket.passages.len(),
            verdict,
            evicted_fragments,
        });
    }

    /// For a new input.
    pub fn forget(&mut self) {
        self.fragments.clear();
    }

    /// Judges every frame that waits, on the findings from `first` on, and adds the `drop` events to those.
    pub fn run(
        &mut self,
        findings: &mut Vec<Finding>,
        first: usize,
        docket: &mut Docket,
        counters: &mut Counters,
    ) {
        let (mut rest, mut start) = (&mut findings[first..], 0);
        let (mut waiting, passages) =
            (std::mem::take(&mut self.waiting), std::mem::take(&mut docket.passages));
        for frame in waiting.drain(..) {
            self.without_frame(
                take_while(&mut rest, |it| it.order.packet >> 8 < frame.number),
                docket,
                counters,
            );
            let own = take_while(&mut rest, |it| it.order.packet >> 8 == frame.number);
            let first = std::mem::replace(&mut start, frame.passages_end);
            let layers = &passages[first..start];
            let mut case = self.hear(&frame, layers, own, docket, counters);
            self.guard_fragments(&frame, layers, &mut case, counters);
            show_verdict(own, case.verdict);
            count(case.verdict, counters);
            self.verdicts.push(case.verdict);
            if self.logs_drops && !case.verdict.forwards() {
                self.log_drop(case, (first, layers), own, docket);
            }
        }
        self.without_frame(rest, docket, counters);
        findings.append(&mut self.drops);
        (self.waiting, docket.passages) = (waiting, passages);
        docket.clear();
    }

    /// Those of flows that have ended or gone quiet.
    fn without_frame(&mut self, findings: &mut [Finding], docket: &mut Docket, counters: &mut Counters) {
        for findings in by_packet(findings) {
            let verdict = self.decide(findings, None, docket, counters).penalty.verdict;
            show_verdict(findings, Verdict { reject: None, ..verdict });
        }
    }

    fn hear(
        &mut self,
        frame: &Waiting,
        layers: &[Passage],
        findings: &mut [Finding],
        docket: &mut Docket,
        counters: &mut Counters,
    ) -> Case {
        let mut case = Case::default();
        let ruled = |docket: &Docket, passage: &Passage| {
            let ruling = docket.rulings.get(&passage.flow?.0)?;
            Some((ruling.blocked, ruling.is_passed, ruling.repeats(passage)))
        };
        for (at, passage) in layers.iter().enumerate() {
            if let Some((Some(reason), ..)) = ruled(docket, passage) {
                case.add(reason.into(), Some(at));
            }
        }
        for findings in by_packet(findings) {
            let (order, Context { flow_id, has_flow, .. }) = (findings[0].order, findings[0].event.context());
            let at =
                layers.iter().position(|it| it.order == order && it.flow.is_some_and(|it| it.0 == *flow_id));
            if at.is_none() && *has_flow {
                self.without_frame(findings, docket, counters);
                continue;
            }
            let decision = self.decide(findings, at.map(|at| &layers[at]), docket, counters);
            case.add(decision.penalty.verdict, at);
            case.signature = case.signature.or(decision.signature);
        }
        for (at, passage) in layers.iter().enumerate() {
            let (blocked, is_passed, repeats) = ruled(docket, passage).unwrap_or_default();
            repeats.inspect(|&reason| case.add(reason.into(), Some(at)));
            if let Some(penalty) = passage.penalty.filter(|_| blocked.is_none() && !is_passed) {
                case.add(penalty.verdict, Some(at));
                passage.flow.inspect(|flow| self.rule(flow.0, penalty, Some(passage), docket));
            }
        }
        case.add(frame.verdict, None);
        case
    }

    /// Weighs the findings of one packet of one flow, and rules on that flow.
    fn decide(
        &mut self,
        findings: &mut [Finding],
        passage: Option<&Passage>,
        docket: &mut Docket,
        counters: &mut Counters,
    ) -> Decision {
        let &Context { flow_id, has_flow, .. } = findings[0].event.context();
        let state = |docket: &Docket| {
            docket.rulings.get(&flow_id).map_or((false, false), |it| (it.blocked.is_some(), it.is_passed))
        };
        let mut decision = Decision::default();
        if state(docket) == (false, false) {
            decision = weigh(findings, self.policies.action_order, &self.conditions);
            if decision.penalty.verdict.forwards()
                && !decision.is_passed
                && findings.iter().any(Finding::is_stop)
                && let Some(penalty) = self.policies.meet(Exception::Work, counters)
            {
                decision.penalty = penalty;
            }
            if has_flow {
                self.rule(flow_id, decision.penalty, passage, docket);
            }
        }
        for finding in findings {
            match &mut finding.event {
                Event::Alert(alert) if finding.is_raised.is_some() => alert.is_passed = decision.is_passed,
                Event::Alert(_) => finding.dismiss(),
                Event::Flow(_, end) => (end.summary.is_dropped, end.summary.is_passed) = state(docket),
                _ => {}
            }
        }
        decision
    }

    fn rule(&mut self, flow_id: u64, penalty: Penalty, passage: Option<&Passage>, docket: &mut Docket) {
        if penalty.scope != Scope::Frame {
            docket.rulings.entry(flow_id).or_default().apply(penalty, passage);
            self.passed.extend(passage.and_then(|it| it.flow).filter(|_| penalty.verdict.forwards()));
        }
    }

    fn guard_fragments(
        &mut self,
        frame: &Waiting,
        layers: &[Passage],
        case: &mut Case,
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
                case.add(DropReason::Fragment.into(), Some(at));
            } else if self.fragments.has_lost_track(now)
                && self.policies.meet(Exception::Memory, counters).is_some_and(|it| !it.verdict.forwards())
            {
                case.add(DropReason::Memory.into(), Some(at));
            }
        }
        // Nothing in a fragment is opened, so a layer after it is its datagram.
        for (at, fragment, now) in fragments() {
            self.fragments.settle(fragment, case.verdict.forwards(), at + 1 < layers.len(), now);
        }
    }

    /// `first` is the place of the frame's `layers` among all passages.
    #[cold]
    fn log_drop(
        &mut self,
        case: Case,
        (first, layers): (usize, &[Passage]),
        own: &[Finding],
        docket: &mut Docket,
    ) {
        let mut dropped = Dropped::new(case.verdict, Default::default());
        (dropped.signature, dropped.is_first) = (case.signature, true);
        let (order, context) = match (case.culprit.or(layers.len().checked_sub(1)), own.first()) {
            (Some(at), _) => {
                let (passage, Sighting { context, headers }) = (&layers[at], &docket.sightings[first + at]);
                dropped.headers = headers.map(|(bytes, length)| bytes[..length].to_vec());
                if let Some((id, _)) = passage.flow {
                    let has_logged = &mut docket.rulings.entry(id).or_default().has_logged_drop[passage.side];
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
