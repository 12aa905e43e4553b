//! Raw rules on a TCP stream.
//!
//! A direction's bytes are cut into *windows*. One ends when the other side speaks, at a gap, at the
//! stream's end, or after [`WINDOW`] bytes. None of that depends on how the bytes were segmented, so neither
//! do the alerts. A rule alerts once per window. It is tried on the window alone, and then with the
//! look-back before it, where a match counts only if it reaches into the window.
//!
//! A rule is certain to be checked when its window ends. One that more bytes can't undo is also tried as
//! soon as its fast pattern arrives, so that its alert and flow bits come on time.

use nidsd_rules::Scope;
use nidsd_types::Direction;

use super::DetectContext;
use super::evaluator::MatchContext;
use super::window::{LOOK_BACK, LOOK_BACK_ACROSS_MESSAGES, Pending, WINDOW};
use crate::compile::{CompiledRule, Route};
use crate::jobs::Span;
use crate::{FlowFacts, PacketJob, RuleId};

impl DetectContext<'_, '_> {
    /// The stream goes on. `packet` is the packet whose whole payload these bytes are.
    pub(super) fn stream_bytes(
        &mut self,
        direction: Direction,
        span: &Span,
        packet: Option<&PacketJob>,
        candidates: &[RuleId],
    ) {
        if self.flow.windows.with_new_bytes(direction.reverse()).is_some() {
            self.end_turn(direction.reverse());
            self.evaluator.begin_packet();
        }
        let size = WINDOW[direction.index()];
        let window = self.flow.windows.get_mut(direction);
        window.is_one_packet = packet.is_some() && !window.has_new_bytes() && span.bytes.len() as u64 <= size;
        window.limit = window.start + size;
        window.is_cut = self.job.packet.as_ref().is_some_and(|own| own.is_cut && own.direction == direction);
        window.extend(self.jobs.bytes(&span.bytes), size);
        (window.stamp, window.facts) = (self.job.stamp, self.job.facts);

        // The peers check a segment before the stream that it adds to, and flow bits show the order.
        if let Some(packet) = packet {
            candidates.iter().for_each(|&id| self.check_packet(id, packet));
            self.evaluator.begin_stream();
        }
        candidates.iter().for_each(|&id| self.remember(id, direction));
        loop {
            let window = self.flow.windows.get_mut(direction);
            if window.end() <= window.limit {
                return window.trim(size);
            }
            self.check_whole_window(direction);
            let window = self.flow.windows.get_mut(direction);
            if self.evaluator.rules.has_mixed_rules && !window.continues && self.job.facts.app.is_some() {
                window.opening = window.view(window.start).to_vec();
            }
            window.advance(LOOK_BACK, true);
            window.limit = window.start + size;
        }
    }

    fn remember(&mut self, id: RuleId, direction: Direction) {
        let rules = self.evaluator.rules;
        let compiled = &rules.rules[id as usize];
        if !compiled.reads_payload
            || compiled.scope == Scope::Packet
            || !self.evaluator.concerns(id, self.job, direction)
        {
            return;
        }
        let window = self.flow.windows.get_mut(direction);
        let end = window.end();
        let entry = window.entry(id);
        entry.seen_before = entry.seen_before.max(end);
        if compiled.is_found_by_payload {
            if !std::mem::replace(&mut entry.awaits_transaction, true) {
                self.check_held_transactions(id, direction);
            }
            return;
        }
        // A `pass` rule may yet match later in the window, and must come first.
        if compiled.survives_more_bytes
            && !rules.has_stream_pass_rules
            && !std::mem::replace(&mut entry.was_tried_early, true)
        {
            let pending = *entry;
            self.check_in_window(pending, direction);
        }
    }

    fn check_in_window(&mut self, pending: Pending, direction: Direction) {
        let Some(window) = self.flow.windows.get(direction) else { return };
        let is_unarmed = pending.awaits_transaction && pending.transaction.is_none();
        if pending.alerted_after > window.start
            || is_unarmed
            || (pending.transaction.is_some() && pending.alerted_after > 0)
        {
            return;
        }
        let facts = FlowFacts {
            app: self.job.facts.app,
            app_is_undecided: self.job.facts.app_is_undecided,
            ..window.facts
        };
        let context =
            MatchContext { facts: &facts, stamp: &window.stamp, is_window: true, ..self.context(direction) };
        let (compiled, start) = (&self.evaluator.rules.rules[pending.rule as usize], window.start);
        if self.evaluator.attempt(pending.rule, &context, &self.flow.detect_state, |evaluator| {
            window.matches(evaluator, compiled)
        }) {
            self.evaluator.fire(
                pending.rule,
                &context,
                pending.transaction,
                true,
                window.shown(),
                &mut self.flow.detect_state,
            );
            self.flow.windows.get_mut(direction).note_alert(pending.rule, start);
        }
    }

    /// Checks some of the pending rules on the window as it stands.
    pub(super) fn check_pending(&mut self, direction: Direction, wanted: impl Fn(&CompiledRule) -> bool) {
        for at in 0..self.flow.windows.with_new_bytes(direction).map_or(0, |window| window.pending.len()) {
            let pending = self.flow.windows.get_mut(direction).pending[at];
            if wanted(&self.evaluator.rules.rules[pending.rule as usize]) {
                self.check_in_window(pending, direction);
            }
        }
    }

    fn check_whole_window(&mut self, direction: Direction) {
        let window = self.flow.windows.get_mut(direction);
        // An anchored pattern may have been split between the window's first segments.
        if !window.is_one_packet && !window.continues {
            self.candidates.rules.clear();
            let index = &self.evaluator.rules.packet_group(self.job.plan, direction).index;
            index.look_up(window.view(window.start), |rules| self.candidates.add(rules));
            self.candidates.settle(&self.evaluator.rules.gates, &Route::new(self.job, direction));
            let start = window.start;
            for &id in &self.candidates.rules {
                if self.evaluator.rules.rules[id as usize].scope != Scope::Packet
                    && self.evaluator.concerns(id, self.job, direction)
                {
                    let entry = window.entry(id);
                    entry.seen_before = entry.seen_before.max(start + 1);
                }
            }
        }
        self.check_pending(direction, |_| true);
        self.flow.is_past_opening = true;
    }

    /// Ends the window, since the other side speaks or the flow ends.
    pub(super) fn end_turn(&mut self, direction: Direction) {
        if self.flow.windows.with_new_bytes(direction).is_some() {
            self.check_whole_window(direction);
            let look_back = if self.job.facts.app.is_some() { LOOK_BACK_ACROSS_MESSAGES } else { LOOK_BACK };
            self.flow.windows.get_mut(direction).advance(look_back, false);
            self.forget_finished_transaction(direction);
        }
    }

    pub(super) fn stream_break(&mut self, direction: Direction, gap: u64) {
        self.end_turn(direction);
        self.flow.windows.break_off(direction, gap);
        if gap == 0 {
            // A closed flow lingers until its timeout.
            self.flow.transactions.shrink_to_fit();
        }
    }
}
