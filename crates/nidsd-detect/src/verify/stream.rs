//! Raw rules on a TCP stream.
//!
//! A direction's bytes are cut into *windows*. One ends when the other side speaks, at a gap, at the
//! stream's end, or after [`WINDOW`] bytes. None of that depends on how the bytes were segmented, so neither
//! do the alerts. A rule alerts once per window. It is tried on the window alone, and then with the
//! look-back before it, where a match counts only if it reaches into the window.
//!
//! A rule is certain to be checked when its window ends. One that more bytes can't undo is also tried as
//! soon as its fast pattern arrives, so that its alert and flow bits come on time.

use nidsd_rules::Reach;
use nidsd_types::{Direction, prefetch};

use super::Round;
use super::judge::{Judge, Scene};
use crate::compile::CompiledRule;
use crate::jobs::Span;
use crate::{FlowFacts, PacketJob, RuleId, Stamp};

/// By direction. Overlong requests need room; toward the client it is nearer the size of Suricata's chunks.
const WINDOW: [u64; 2] = [8192, 4096];
const LOOK_BACK: u64 = 2048;
/// A recognised protocol's turns are separate messages. Only enough is kept to span a forced cut.
const LOOK_BACK_ACROSS_MESSAGES: u64 = 128;

/// A rule whose fast pattern was seen lately.
#[derive(Clone, Copy)]
struct Pending {
    rule: RuleId,
    was_tried_early: bool,
    /// It also reads protocol buffers, and is kept for the whole turn.
    awaits_transaction: bool,
    /// The pattern ended at or before this offset.
    seen_before: u64,
    /// It has alerted on the bytes at this offset, less one; 0 if it hasn't.
    alerted_after: u64,
    /// For a rule that also reads protocol buffers, the transaction in which those have matched.
    transaction: Option<u64>,
}

#[derive(Default)]
pub(super) struct Window {
    /// The stream from offset `base` on.
    bytes: Vec<u8>,
    base: u64,
    look_back_start: u64,
    start: u64,
    /// Where it ends at the latest.
    limit: u64,
    /// Sorted by rule.
    pending: Vec<Pending>,
    /// The window is exactly one packet's payload, on which packet rules have been checked.
    is_one_packet: bool,
    /// It began because the last was full, not because a message did.
    continues: bool,
    /// The turn's first window, for rules that read both the raw stream and a body that ends much later.
    opening: Vec<u8>,
    /// As of the last packet that added bytes.
    stamp: Stamp,
    facts: FlowFacts,
}

impl Window {
    fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    /// Fetches the place where the next bytes go.
    #[inline]
    pub fn prefetch(&self, length: usize) {
        prefetch(
            self.bytes.as_ptr().wrapping_add(self.bytes.len()),
            length.min(1024).min(self.bytes.capacity() - self.bytes.len()),
        );
        prefetch(self.pending.as_ptr(), self.pending.len().min(1));
    }

    /// The rules on transactions whose fast patterns were in this turn's raw bytes.
    pub fn found_by_payload(&self) -> impl Iterator<Item = RuleId> {
        self.pending.iter().filter(|pending| pending.awaits_transaction).map(|pending| pending.rule)
    }

    fn extend(&mut self, bytes: &[u8], size: u64) {
        // A turn that outgrows its first segment usually goes on.
        if self.has_new_bytes() && self.bytes.spare_capacity_mut().len() < bytes.len() {
            let wanted = (8 * (self.bytes.len() + bytes.len())).min((size + 2 * LOOK_BACK) as usize);
            self.bytes.drain(..(self.look_back_start - self.base) as usize);
            self.base = self.look_back_start;
            self.bytes.reserve_exact(wanted.saturating_sub(self.bytes.len()).max(bytes.len()));
        }
        self.bytes.reserve_exact(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    pub fn has_new_bytes(&self) -> bool {
        self.end() > self.start
    }

    fn view(&self, from: u64) -> &[u8] {
        &self.bytes[(from - self.base) as usize..(self.end().min(self.limit) - self.base) as usize]
    }

    fn entry(&mut self, rule: RuleId) -> &mut Pending {
        let at = self.pending.binary_search_by_key(&rule, |pending| pending.rule).unwrap_or_else(|at| {
            self.pending.insert(
                at,
                Pending {
                    rule,
                    was_tried_early: false,
                    awaits_transaction: false,
                    seen_before: 0,
                    alerted_after: 0,
                    transaction: None,
                },
            );
            at
        });
        &mut self.pending[at]
    }

    /// Notes that the rule has alerted on the bytes at `offset`, so that their window doesn't repeat it.
    pub fn note_alert(&mut self, rule: RuleId, offset: u64) {
        let entry = self.entry(rule);
        entry.alerted_after = entry.alerted_after.max(offset + 1);
        entry.seen_before = entry.seen_before.max(offset + 1);
    }

    /// Whether the rule's latest alert was on the bytes at `offset`.
    pub fn has_alerted(&self, rule: RuleId, offset: u64) -> bool {
        let at = self.pending.binary_search_by_key(&rule, |pending| pending.rule);
        at.is_ok_and(|at| self.pending[at].alerted_after == offset + 1)
    }

    /// Keeps a rule whose protocol buffers have matched waiting for its raw bytes, until the turn ends.
    pub fn arm(&mut self, rule: RuleId, transaction: u64) {
        let entry = self.entry(rule);
        (entry.transaction, entry.alerted_after) = (Some(transaction), 0);
    }

    /// Whether the rule's payload sections match in this window.
    pub fn matches(&self, judge: &mut Judge<'_>, compiled: &CompiledRule) -> bool {
        let is_mixed = compiled.reads_transactions;
        let was_checked = self.is_one_packet
            && compiled.rule.reach == Reach::PacketAndStream
            && !is_mixed
            && compiled.rule.flow_tests.is_empty();
        let may_be_alone = !(was_checked || (self.continues && compiled.is_tied_to_start));
        let old = (self.start - self.look_back_start) as usize;
        let may_look_back = old > 0
            && (!compiled.is_tied_to_start || self.look_back_start == 0)
            && (self.continues || !is_mixed);
        (may_be_alone && judge.payload_sections(compiled, self.view(self.start)).is_some())
            || (may_look_back
                && judge
                    .payload_sections(compiled, self.view(self.look_back_start))
                    .is_some_and(|reach| is_mixed || reach > old))
            || (is_mixed
                && !self.opening.is_empty()
                && judge.payload_sections(compiled, &self.opening).is_some())
    }

    /// Starts the next window, with up to `look_back` bytes behind it.
    fn advance(&mut self, look_back: u64, continues: bool) {
        self.start = self.end().min(self.limit);
        self.look_back_start = self.look_back_start.max(self.start.saturating_sub(look_back));
        (self.continues, self.is_one_packet) = (continues, false);
        let look_back_start = self.look_back_start;
        self.pending.retain_mut(|pending| {
            pending.was_tried_early = false;
            if pending.transaction.is_some() || pending.awaits_transaction {
                continues && (pending.alerted_after == 0 || pending.awaits_transaction)
            } else {
                pending.seen_before > look_back_start
            }
        });
        // Moving no more bytes than are dropped keeps the cost per byte constant.
        let stale = (look_back_start - self.base) as usize;
        if !continues {
            // Most flows are idle between turns, so they keep no spare room.
            if stale > 0 {
                self.bytes = self.bytes[stale..].to_vec();
            }
            (self.base, self.opening) = (look_back_start, Vec::new());
        } else if stale >= self.bytes.len() / 2 {
            self.bytes.drain(..stale);
            self.base = look_back_start;
        }
    }
}

impl Round<'_, '_> {
    /// The stream goes on. `packet` is the packet whose whole payload these bytes are.
    pub(super) fn stream_bytes(&mut self, direction: Direction, span: &Span, packet: Option<&PacketJob>) {
        if self.flow.windows[direction.reverse().index()].has_new_bytes() {
            self.end_turn(direction.reverse());
            self.judge.begin_packet();
        }
        self.gather(direction, span, packet);
        let size = WINDOW[direction.index()];
        let window = &mut self.flow.windows[direction.index()];
        window.is_one_packet = packet.is_some() && !window.has_new_bytes() && span.bytes.len() as u64 <= size;
        window.limit = window.start + size;
        window.extend(self.jobs.bytes(&span.bytes), size);
        (window.stamp, window.facts) = (self.job.stamp, self.job.facts);

        // The peers check a segment before the stream that it adds to, and flow bits show the order.
        if let Some(packet) = packet {
            (0..self.candidates.len()).for_each(|at| self.check_packet(self.candidates.get(at), packet));
            self.judge.begin_stream();
        }
        (0..self.candidates.len()).for_each(|at| self.remember(self.candidates.get(at), direction));
        loop {
            let window = &mut self.flow.windows[direction.index()];
            if window.end() <= window.limit {
                return;
            }
            self.check_whole_window(direction);
            let window = &mut self.flow.windows[direction.index()];
            if self.judge.rules.has_mixed_rules && !window.continues && self.job.facts.app.is_some() {
                window.opening = window.view(window.start).to_vec();
            }
            window.advance(LOOK_BACK, true);
            window.limit = window.start + size;
        }
    }

    fn remember(&mut self, id: RuleId, direction: Direction) {
        let rules = self.judge.rules;
        let compiled = &rules.rules[id as usize];
        if !compiled.reads_payload
            || compiled.rule.reach == Reach::Packet
            || !self.judge.concerns(id, self.job, direction)
        {
            return;
        }
        let window = &mut self.flow.windows[direction.index()];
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
        let window = &self.flow.windows[direction.index()];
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
        let scene = Scene { facts: &facts, stamp: &window.stamp, ..self.scene(direction) };
        let (compiled, start) = (&self.judge.rules.rules[pending.rule as usize], window.start);
        if self
            .judge
            .attempt(pending.rule, &scene, &self.flow.verdicts, |judge| window.matches(judge, compiled))
        {
            self.judge.fire(pending.rule, &scene, pending.transaction, true, &mut self.flow.verdicts);
            self.flow.windows[direction.index()].note_alert(pending.rule, start);
        }
    }

    /// Checks some of the pending rules on the window as it stands.
    pub(super) fn check_pending(&mut self, direction: Direction, wanted: impl Fn(&CompiledRule) -> bool) {
        let window = &self.flow.windows[direction.index()];
        for at in 0..if window.has_new_bytes() { window.pending.len() } else { 0 } {
            let pending = self.flow.windows[direction.index()].pending[at];
            if wanted(&self.judge.rules.rules[pending.rule as usize]) {
                self.check_in_window(pending, direction);
            }
        }
    }

    fn check_whole_window(&mut self, direction: Direction) {
        let window = &mut self.flow.windows[direction.index()];
        // An anchored pattern may have been split between the window's first segments.
        if !window.is_one_packet && !window.continues {
            self.candidates.clear();
            let index = &self.judge.rules.packet_group(self.job.plan, direction).index;
            index.look_up(window.view(window.start), |rules| self.candidates.add(rules));
            self.candidates.settle(&self.judge.rules.gates, &self.routes[direction.index()]);
            let start = window.start;
            for id in (0..self.candidates.len()).map(|at| self.candidates.get(at)) {
                if self.judge.rules.rule(id).reach != Reach::Packet
                    && self.judge.concerns(id, self.job, direction)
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
        if self.flow.windows[direction.index()].has_new_bytes() {
            self.check_whole_window(direction);
            let look_back = if self.job.facts.app.is_some() { LOOK_BACK_ACROSS_MESSAGES } else { LOOK_BACK };
            self.flow.windows[direction.index()].advance(look_back, false);
            self.forget_finished_transaction(direction);
        }
    }

    pub(super) fn stream_break(&mut self, direction: Direction, gap: u64) {
        self.end_turn(direction);
        let window = &mut self.flow.windows[direction.index()];
        let start = window.end() + gap;
        window.pending.retain(|pending| pending.alerted_after > start);
        (window.base, window.look_back_start, window.start, window.bytes) = (start, start, start, Vec::new());
    }
}
