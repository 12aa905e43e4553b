//! Raw rules on a TCP stream.
//!
//! A direction's *turn* lasts until the other side speaks, a gap, or the stream's end. The [matcher](super::matcher)
//! follows rules through it. A match may start a little before its turn, if it reaches into it. After a match, a rule
//! passes over the next [`QUIET`] bytes of the turn, so a pattern that fills a stream doesn't alert at every byte.

use std::ops::Range;

use nidsd_protocols::{OVERLAP, ValueInfo};
use nidsd_rules::{Action, Scope};
use nidsd_types::Direction;

use super::candidates::Candidate;
use super::detect_context::{DetectContext, FlowMemory};
use super::evaluator::{FlowDetectState, RuleEvaluator};
use super::inline::Mode;
use super::match_context::MatchContext;
use super::matcher::{Attempt, Beyond, Host, Pattern, Phase, Text};
use super::window::{self, Notes, Turn, Window};
use crate::check::{Bounds, Unfinished};
use crate::compile::{CompiledRule, Route, STREAM_REACH};
use crate::job::Span;
use crate::{FlowFacts, Job, PacketJob, RuleId, Ruleset};

/// By direction. It is about the size of Suricata's chunks toward the client, and leaves room for overlong requests.
pub(super) const QUIET: [u64; 2] = [8192, 4096];
const LOOK_BACK: u64 = 2048;
/// A recognised protocol's turns are separate messages. Only enough is kept to span a forced cut.
const LOOK_BACK_ACROSS_MESSAGES: u64 = 128;

#[inline]
fn pattern(id: RuleId, compiled: &CompiledRule) -> Pattern<'_> {
    Pattern { id, reach: compiled.reach_in_stream(), program: &compiled.program }
}

/// The bounds of a view whose offsets count from `origin`.
#[inline]
fn bounds(turn: &Turn, origin: u64, view_start: u64, beyond: Beyond) -> Bounds {
    let bounds = Bounds::from(ValueInfo::cut_if(beyond == Beyond::Unknown || turn.is_cut));
    let bounds = if turn.follows_gap && origin == turn.look_back_start { bounds.after_gap() } else { bounds };
    let bounds = bounds.skipping(view_start - origin);
    if beyond == Beyond::OutOfReach { bounds.to_reach() } else { bounds }
}

/// What an alert shows as its payload: the latest bytes of the turn, from `from` at least.
pub(super) fn shown<'a>(text: &Text<'a>, turn: &Turn, from: u64) -> &'a [u8] {
    let start = from.min(text.end().saturating_sub(STREAM_REACH as u64));
    text.get(start.max(turn.start).max(text.base)..text.end())
}

/// Whether the payload sections of a rule that also reads protocol buffers match in the turn so far.
pub(super) fn matches_so_far(
    window: &Window,
    evaluator: &mut RuleEvaluator<'_>,
    compiled: &CompiledRule,
    beyond: Beyond,
) -> bool {
    let (turn, text) = (&window.turn, window::text(&window.history, &window.turn));
    let start = text.end().saturating_sub(STREAM_REACH as u64).max(turn.start).max(text.base);
    let mut passes = |bytes, start, beyond| {
        let reach = evaluator.payload_sections(compiled, bytes, bounds(turn, turn.start, start, beyond));
        reach.inspect(|_| evaluator.place_match(start)).is_some()
    };
    ((compiled.reach_in_stream().settles_early || beyond == Beyond::End)
        && passes(text.get(start..text.end()), start, beyond))
        || (!window.opening.is_empty() && passes(&window.opening, turn.start, Beyond::OutOfReach))
}

/// A turn, as the matcher's host.
struct TurnHost<'a, 'b, F> {
    evaluator: &'b mut RuleEvaluator<'a>,
    context: MatchContext<'b>,
    detect_state: &'b mut FlowDetectState,
    notes: &'b mut Notes,
    turn: &'b Turn,
    text: Text<'b>,
    is_wanted: F,
}

impl<'a, F: Fn(&CompiledRule) -> bool> Host<'a> for TurnHost<'a, '_, F> {
    #[inline]
    fn pattern(&self, rule: RuleId) -> Option<Pattern<'a>> {
        Some(&self.evaluator.rules.rules[rule as usize])
            .filter(|it| (self.is_wanted)(it))
            .map(|it| pattern(rule, it))
    }

    #[inline]
    fn version(&self) -> u16 {
        self.detect_state.state.version
    }

    fn attempt(&mut self, rule: RuleId, view: Range<u64>, beyond: Beyond) -> Attempt {
        let (compiled, turn, text) = (&self.evaluator.rules.rules[rule as usize], self.turn, self.text);
        let (transaction, quiet_until) =
            self.notes.get(rule).map_or((None, 0), |it| (it.transaction, it.quiet_until));
        if compiled.reads_transactions && transaction.is_none() {
            return Attempt::Matched { quiet_until: u64::MAX };
        }
        let quiet_until = if transaction.is_some() { 0 } else { quiet_until };
        let start = view.start.max(quiet_until).max(self.notes.passed_until);

        let was_checked = turn.is_one_packet
            && compiled.scope == Scope::PacketAndStream
            && !compiled.reads_transactions
            && !compiled.flow.tests_state();
        let may_look_back = start < turn.start
            && !compiled.reads_transactions
            && (!compiled.is_tied_to_start || turn.look_back_start == 0);
        if (was_checked && !may_look_back) || view.end <= turn.start.max(start) {
            return Attempt::Failed { section: 0, unfinished: Unfinished::BYTES, work: 0 };
        }
        let (mut failure, mut match_end) = (None, 0);
        let matches = self.evaluator.attempt(rule, &self.context, self.detect_state, |evaluator| {
            let mut end_from = |origin: u64| {
                let start = start.max(origin);
                let reach = evaluator.payload_sections(
                    compiled,
                    text.get(start..view.end),
                    bounds(turn, origin, start, beyond),
                );
                match reach {
                    Some(_) => evaluator.place_match(start),
                    None => evaluator.add_failure(&mut failure),
                }
                reach.map(|reach| start + reach as u64)
            };
            // What only finds things, wherever they lie, can't match in the turn alone if it doesn't with more.
            let end = if may_look_back && compiled.survives_more_bytes && !compiled.is_tied_to_start {
                end_from(turn.look_back_start)
                    .and_then(|end| if end > turn.start { Some(end) } else { end_from(turn.start) })
            } else {
                let alone = if was_checked { None } else { end_from(turn.start) };
                alone.or_else(|| {
                    may_look_back
                        .then(|| end_from(turn.look_back_start))
                        .flatten()
                        .filter(|&end| end > turn.start)
                })
            };
            end.inspect(|&end| match_end = end).is_some()
        });
        if !matches {
            return match failure {
                // The turn alone has yet to be tried with more bytes.
                Some(_) if was_checked => {
                    Attempt::Failed { section: 0, unfinished: Unfinished::END, work: 0 }
                }
                failure => failure.unwrap_or(Attempt::Blocked),
            };
        }
        self.evaluator.fire(
            rule,
            &self.context,
            transaction,
            true,
            shown(&text, turn, start),
            self.detect_state,
        );
        let (note, quiet_until) =
            (self.notes.entry(rule), match_end.max(start + 1) + QUIET[self.context.direction.index()]);
        let was_armed = note.transaction.take().is_some();
        // The turn's first segment, if it is sent again, is no new occurrence.
        (note.alerted_after, note.quiet_until) = (note.alerted_after.max(turn.start + 1), quiet_until);
        if compiled.action == Action::PassPacket {
            self.notes.passed_until = quiet_until;
        }
        if was_armed {
            return Attempt::Matched { quiet_until: u64::MAX };
        }
        Attempt::Matched { quiet_until }
    }
}

#[inline(always)]
fn outgrows_reach(into_turn: u64, bytes: &[u8]) -> bool {
    into_turn <= STREAM_REACH as u64 && into_turn + bytes.len() as u64 > STREAM_REACH as u64
}

impl FlowMemory {
    /// Takes bytes in which no rule was found, if they are in the midst of a turn on which none waits. Most are, and
    /// need only be kept. Otherwise it does nothing, and they are for [`DetectContext::stream_bytes`].
    #[inline(always)]
    pub(super) fn only_keeps(
        &mut self,
        job: &Job,
        direction: Direction,
        bytes: &[u8],
        rules: &Ruleset,
    ) -> bool {
        let Some(window) = self.windows.with_new_bytes(direction) else { return false };
        let into_turn = window.history.end() - window.turn.start;
        let is_idle = window.matcher.is_empty()
            && window.notes.is_empty()
            && window.shared.is_none()
            && !outgrows_reach(into_turn, bytes)
            && into_turn >= rules.packet_group(job.plan, direction).index.anchored_extent()
            && self.windows.with_new_bytes(direction.reverse()).is_none()
            && !self.detect_state.is_passed;
        if is_idle {
            let window = self.windows.get_mut(direction);
            window.add(job, direction, bytes, false, rules);
            window.trim(rules);
            self.is_past_opening |= into_turn + bytes.len() as u64 > QUIET[direction.index()];
        }
        is_idle
    }
}

impl DetectContext<'_, '_> {
    /// The stream goes on. `packet` is the packet whose whole payload these bytes are.
    pub(super) fn stream_bytes(
        &mut self,
        direction: Direction,
        span: &Span,
        packet: Option<&PacketJob>,
        candidates: &[Candidate],
    ) {
        if self.flow.windows.with_new_bytes(direction.reverse()).is_some() {
            self.end_turn(direction.reverse());
            self.evaluator.begin_packet();
        }
        let (rules, bytes) = (self.evaluator.rules, self.jobs.bytes(&span.bytes));
        let window = self.flow.windows.get_mut(direction);
        let from = window.history.end();
        if window.shared.as_ref().is_some_and(|shared| shared.end < from) {
            self.stop_sharing(direction);
        }
        self.latest_bytes = Some((direction, span.bytes.clone()));
        let window = self.flow.windows.get_mut(direction);
        window.add(self.job, direction, bytes, packet.is_some(), rules);
        let into_turn = from - window.turn.start;
        if outgrows_reach(into_turn, bytes) && rules.has_mixed_rules && self.job.facts.app.is_some() {
            window.opening =
                window.history.from(window.turn.start)[..QUIET[direction.index()] as usize].into();
        }
        let is_split = !window.turn.is_one_packet;
        let is_inline = self.evaluator.mode != Mode::Passive;
        // Unless they are inline, the peers check a segment before the stream that it adds to. Flow bits show that.
        if let Some(packet) = packet {
            for id in candidates.iter().map(|candidate| candidate.rule()) {
                if !(is_inline && rules.rules[id as usize].follows_stream_rules()) {
                    self.check_packet(id, packet);
                }
            }
            self.evaluator.begin_stream();
        }
        self.follow_armed_rules(direction, from);
        candidates.iter().for_each(|&candidate| self.follow(candidate, direction, from));
        if is_split && into_turn < rules.packet_group(self.job.plan, direction).index.anchored_extent() {
            self.look_up_opening(direction);
        }
        self.run_matcher(direction, Phase::Open, |_| true);
        if let Some(packet) = packet.filter(|_| is_inline) {
            self.check_after_stream(packet, candidates);
        }
        self.flow.windows.get_mut(direction).trim(rules);
        self.flow.is_past_opening |= into_turn + bytes.len() as u64 > QUIET[direction.index()];
    }

    /// Has the matcher follow a candidate of the bytes from `from` on.
    #[inline]
    fn follow(&mut self, candidate: Candidate, direction: Direction, from: u64) {
        let id = candidate.rule();
        let compiled = &self.evaluator.rules.rules[id as usize];
        if !compiled.reads_payload
            || compiled.scope == Scope::Packet
            || !self.evaluator.concerns(id, self.job, direction)
        {
            return;
        }
        let Window { history, matcher, notes, turn, .. } = self.flow.windows.get_mut(direction);
        if !compiled.is_found_by_payload {
            let mut text = window::text(history, turn);
            if compiled.has_fixed_place {
                // Such a rule is a candidate at the start of each segment too, but that is no place in the stream.
                let extent =
                    self.evaluator.rules.packet_group(self.job.plan, direction).index.anchored_extent();
                let until = turn.start + extent + OVERLAP as u64;
                if from >= until {
                    return;
                }
                text.bytes = text.get(text.base..until.clamp(text.base, text.end()));
            }
            matcher.add(pattern(id, compiled), &text, from, candidate.places(), notes.quiet_until(id));
        } else if !std::mem::replace(&mut notes.entry(id).awaits_transaction, true) {
            self.check_held_transactions(id, direction);
        }
    }

    /// A rule whose buffers have matched is in no group of raw rules, so the matcher looks for its anchor itself.
    #[inline]
    fn follow_armed_rules(&mut self, direction: Direction, from: u64) {
        let Window { history, matcher, notes, turn, .. } = self.flow.windows.get_mut(direction);
        for id in notes.iter().filter(|note| note.transaction.is_some()).map(|note| note.rule) {
            let compiled = &self.evaluator.rules.rules[id as usize];
            matcher.add(pattern(id, compiled), &window::text(history, turn), from, None, 0);
        }
    }

    /// Keeps a rule whose protocol buffers have matched waiting for its raw bytes, until the turn ends.
    pub(super) fn arm(&mut self, id: RuleId, direction: Direction, transaction: u64) {
        let Window { history, matcher, notes, turn, .. } = self.flow.windows.get_mut(direction);
        notes.entry(id).transaction = Some(transaction);
        let (compiled, text) = (&self.evaluator.rules.rules[id as usize], window::text(history, turn));
        let from = text.end().saturating_sub(STREAM_REACH as u64).max(turn.start);
        matcher.add(pattern(id, compiled), &text, from, None, 0);
    }

    /// A pattern with a fixed place may have been split between the turn's first segments.
    fn look_up_opening(&mut self, direction: Direction) {
        let (rules, window) = (self.evaluator.rules, self.flow.windows.get_mut(direction));
        let start = window.turn.start;
        if window.history.base() > start {
            return;
        }
        self.candidates.list.clear();
        let index = &rules.packet_group(self.job.plan, direction).index;
        index.look_up(window.history.from(start), |found| self.candidates.add(found));
        self.candidates.settle(&rules.gates, &Route::new(self.job, direction));
        let found = std::mem::take(&mut self.candidates.list);
        found.iter().for_each(|&candidate| self.follow(candidate, direction, start));
        self.candidates.list = found;
    }

    #[inline]
    pub(super) fn run_matcher(
        &mut self,
        direction: Direction,
        phase: Phase,
        is_wanted: impl Fn(&CompiledRule) -> bool,
    ) {
        if self.flow.windows.with_new_bytes(direction).is_none_or(|window| window.matcher.is_empty()) {
            return;
        }
        let context = self.context(direction);
        let Window { history, matcher, notes, turn, .. } = self.flow.windows.get_mut(direction);
        let (text, FlowFacts { app, unrecognised, .. }) = (window::text(history, turn), self.job.facts);
        let facts = FlowFacts { app, unrecognised, ..turn.facts };
        let context = MatchContext { facts: &facts, stamp: &turn.stamp, is_window: true, ..context };
        let (evaluator, detect_state) = (&mut *self.evaluator, &mut self.flow.detect_state);
        matcher.run(
            &text,
            phase,
            &mut TurnHost { evaluator, context, detect_state, notes, turn, text, is_wanted },
        );
    }

    /// Decides some of the pending rules on the turn as it stands.
    pub(super) fn check_pending(&mut self, direction: Direction, is_wanted: fn(&CompiledRule) -> bool) {
        self.run_matcher(direction, Phase::Paused, is_wanted);
    }

    /// Ends the turn, since the other side speaks or the flow ends.
    pub(super) fn end_turn(&mut self, direction: Direction) {
        if let Some(Window { history, turn, .. }) = self.flow.windows.with_new_bytes(direction) {
            let look_back = if self.job.facts.app.is_some() { LOOK_BACK_ACROSS_MESSAGES } else { LOOK_BACK };
            let keep_after = turn.look_back_start.max(history.end().saturating_sub(look_back));
            self.run_matcher(direction, Phase::Ended { keep_after }, |_| true);
            self.flow.is_past_opening = true;
            self.flow.windows.get_mut(direction).end_turn(keep_after);
            self.forget_finished_transaction(direction);
        }
    }

    pub(super) fn stream_break(&mut self, direction: Direction, gap: u64) {
        self.end_turn(direction);
        if self.flow.windows.get(direction).is_some_and(|window| window.shared.is_some()) {
            self.stop_sharing(direction);
        }
        self.flow.windows.break_off(direction, gap);
        self.latest_bytes = None;
        if gap == 0 {
            // A closed flow lingers until its timeout.
            self.flow.transactions.shrink_to_fit();
        }
    }
}
