//! The bytes of a stream that raw rules see, and the rules that wait on them.

use nidsd_protocols::ValueInfo;
use nidsd_rules::Scope;
use nidsd_types::{Direction, prefetch};

use super::evaluator::RuleEvaluator;
use crate::compile::{CompiledRule, RuleIdMap};
use crate::{FlowFacts, RuleId, Stamp};

/// By direction. Overlong requests need room; toward the client it is nearer the size of Suricata's chunks.
pub(super) const WINDOW: [u64; 2] = [8192, 4096];
pub(super) const LOOK_BACK: u64 = 2048;
/// A recognised protocol's turns are separate messages. Only enough is kept to span a forced cut.
pub(super) const LOOK_BACK_ACROSS_MESSAGES: u64 = 128;
/// The spare bytes that a window may keep between turns, so that short ones need no allocation.
const IDLE_ROOM: usize = 1024;

/// A rule whose fast pattern was seen lately.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub rule: RuleId,
    pub was_tried_early: bool,
    /// It also reads protocol buffers, and is kept for the whole turn.
    pub awaits_transaction: bool,
    /// The pattern ended at or before this offset.
    pub seen_before: u64,
    /// It has alerted on the bytes at this offset, less one; 0 if it hasn't.
    pub alerted_after: u64,
    /// For a rule that also reads protocol buffers, the transaction in which those have matched.
    pub transaction: Option<u64>,
}

#[derive(Default)]
pub(super) struct Window {
    /// The stream from offset `base` on.
    bytes: Vec<u8>,
    base: u64,
    look_back_start: u64,
    pub start: u64,
    /// Where it ends at the latest.
    pub limit: u64,
    /// Sorted by rule.
    pub pending: Vec<Pending>,
    /// The window is exactly one packet's payload, on which packet rules have been checked.
    pub is_one_packet: bool,
    /// Its bytes so far are followed by unseen ones.
    pub is_cut: bool,
    /// It began because the last was full, not because a message did.
    pub continues: bool,
    /// The turn's first window, for rules that read both the raw stream and a body that ends much later.
    pub opening: Vec<u8>,
    /// As of the last packet that added bytes.
    pub stamp: Stamp,
    pub facts: FlowFacts,
}

/// A flow's windows, by direction. They take memory only while it has stream bytes.
#[derive(Default)]
pub(super) struct Windows {
    open: Option<Box<[Window; 2]>>,
    /// Where the streams stood when their windows were freed.
    offsets: [u64; 2],
}

impl Windows {
    #[inline]
    pub fn with_new_bytes(&self, direction: Direction) -> Option<&Window> {
        self.get(direction).filter(|window| window.has_new_bytes())
    }

    #[inline]
    pub fn get(&self, direction: Direction) -> Option<&Window> {
        self.open.as_ref().map(|windows| &windows[direction.index()])
    }

    #[inline]
    pub fn get_mut(&mut self, direction: Direction) -> &mut Window {
        &mut self.open.get_or_insert_with(|| Box::new(self.offsets.map(Window::starting_at)))
            [direction.index()]
    }

    #[inline]
    pub fn prefetch(&self) {
        if let Some(windows) = &self.open {
            prefetch(&raw const **windows, size_of::<[Window; 2]>());
        }
    }

    #[inline]
    pub fn memory(&self) -> usize {
        let held = |window: &Window| {
            window.bytes.capacity()
                + window.opening.capacity()
                + window.pending.capacity() * size_of::<Pending>()
        };
        self.open.as_deref().map_or(0, |windows| size_of_val(windows) + held(&windows[0]) + held(&windows[1]))
    }

    pub fn cut(&mut self, direction: Direction) {
        self.open.iter_mut().for_each(|windows| windows[direction.index()].is_cut = true);
    }

    /// The stream's first offset on which a raw rule may yet alert.
    pub fn unsettled_from(&self, direction: Direction) -> u64 {
        self.with_new_bytes(direction).map_or(u64::MAX, |window| window.start)
    }

    pub fn renumber(&mut self, id_map: &RuleIdMap) {
        for window in self.open.iter_mut().flat_map(|windows| windows.iter_mut()) {
            window.pending.retain_mut(|pending| id_map.renumber(&mut pending.rule));
            window.pending.sort_unstable_by_key(|pending| pending.rule);
        }
    }

    /// Forgets a direction's bytes, since those after a gap of this length don't continue them.
    pub fn break_off(&mut self, direction: Direction, gap: u64) {
        let Some(windows) = &mut self.open else { return self.offsets[direction.index()] += gap };
        let window = &mut windows[direction.index()];
        let start = window.end() + gap;
        window.pending.retain(|pending| pending.alerted_after > start);
        *window = Window { pending: std::mem::take(&mut window.pending), ..Window::starting_at(start) };
        if windows.iter().all(|window| window.bytes.is_empty() && window.pending.is_empty()) {
            *self = Self { offsets: windows.each_ref().map(Window::end), open: None };
        }
    }
}

/// For a window of this size, its look-back, and a segment that overruns it.
fn full_room(size: u64) -> usize {
    (size + 2 * LOOK_BACK) as usize
}

impl Window {
    fn starting_at(start: u64) -> Self {
        Self { base: start, look_back_start: start, start, ..Self::default() }
    }

    pub fn end(&self) -> u64 {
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

    pub fn extend(&mut self, bytes: &[u8], size: u64) {
        if self.bytes.spare_capacity_mut().len() < bytes.len() {
            self.make_room(bytes.len(), size);
        }
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(never)]
    fn make_room(&mut self, more: usize, size: u64) {
        let stale = (self.look_back_start - self.base) as usize;
        let needed = self.bytes.len() - stale + more;
        let wanted = match self.has_new_bytes() {
            // A turn that outgrows its first segment usually goes on.
            true => (3 * needed).min(full_room(size)).max(needed),
            // So does a conversation.
            false if self.start > 0 => needed + needed.min(IDLE_ROOM / 2),
            false => needed,
        };
        if self.bytes.capacity() < if self.has_new_bytes() { wanted } else { needed } {
            self.move_to(wanted);
        } else {
            self.bytes.drain(..stale);
            self.base = self.look_back_start;
        }
    }

    /// Takes the bytes that are still in view to a new buffer.
    fn move_to(&mut self, capacity: usize) {
        let old = std::mem::replace(&mut self.bytes, Vec::with_capacity(capacity));
        self.bytes.extend_from_slice(&old[(self.look_back_start - self.base) as usize..]);
        self.base = self.look_back_start;
    }

    pub fn has_new_bytes(&self) -> bool {
        self.end() > self.start
    }

    pub fn view(&self, from: u64) -> &[u8] {
        &self.bytes[(from - self.base) as usize..(self.end().min(self.limit) - self.base) as usize]
    }

    /// What an alert shows as its payload: the window, and the look-back if that is of the same message.
    pub fn shown(&self) -> &[u8] {
        self.view(if self.continues { self.look_back_start } else { self.start })
    }

    pub fn entry(&mut self, rule: RuleId) -> &mut Pending {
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
    pub fn matches(&self, evaluator: &mut RuleEvaluator<'_>, compiled: &CompiledRule) -> bool {
        let is_mixed = compiled.reads_transactions;
        let was_checked = self.is_one_packet
            && compiled.scope == Scope::PacketAndStream
            && !is_mixed
            && !compiled.flow.tests_state();
        let may_be_alone = !(was_checked || (self.continues && compiled.is_tied_to_start));
        let old = (self.start - self.look_back_start) as usize;
        let may_look_back = old > 0
            && (!compiled.is_tied_to_start || self.look_back_start == 0)
            && (self.continues || !is_mixed);
        let info = ValueInfo::cut_if(self.is_cut && self.end() <= self.limit);
        let mut reach_from = |start| {
            evaluator
                .payload_sections(compiled, self.view(start), info)
                .inspect(|_| evaluator.place_match(start))
        };
        (may_be_alone && reach_from(self.start).is_some())
            || (may_look_back
                && reach_from(self.look_back_start).is_some_and(|reach| is_mixed || reach > old))
            || (is_mixed
                && !self.opening.is_empty()
                && evaluator.payload_sections(compiled, &self.opening, ValueInfo::WHOLE).is_some())
    }

    /// Starts the next window, with up to `look_back` bytes behind it.
    pub fn advance(&mut self, look_back: u64, continues: bool) {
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
        if !continues {
            self.opening = Vec::new();
            // Most flows are idle between turns, so they keep little spare room.
            let kept = (self.end() - look_back_start) as usize;
            if self.bytes.capacity() > kept + IDLE_ROOM {
                self.move_to(kept);
            }
        }
    }

    /// Gives up the room that a segment of many windows took.
    #[inline]
    pub fn trim(&mut self, size: u64) {
        if self.bytes.capacity() > 2 * full_room(size) {
            self.move_to((self.end() - self.look_back_start) as usize);
        }
    }
}
