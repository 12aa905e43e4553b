//! Rules on protocol buffers.
//!
//! A transaction arrives in parts, such as a head and then a body. A rule is checked once every buffer that it
//! reads has appeared, and alerts once. Until the last part, earlier buffers and candidates are kept.

use std::ops::Range;

use nidsd_protocols::{BufferId, BufferSet, ProtocolId, ValueInfo};
use nidsd_protocols::{Field, Part};
use nidsd_rules::Input;
use nidsd_types::{Counter, Direction};

use super::DetectContext;
use super::evaluator::RuleEvaluator;
use super::field_places::FieldPlaces;
use super::window::Window;
use crate::RuleId;
use crate::check::Routine;
use crate::compile::{Route, RuleIdMap};

const MOST_OPEN: usize = 128;
/// Room for a head and two files of 100 KiB. Later files are checked with their own part only.
const MOST_KEPT_BYTES: usize = 256 << 10;
const LONGEST_KEPT_VALUE: u32 = 128 << 10;
/// A cut value this long is a body's window, which the next one replaces.
const LONGEST_KEPT_WINDOW: u32 = 64 << 10;

struct KeptField {
    buffer: BufferId,
    /// A response may keep buffers of its request.
    direction: Direction,
    info: ValueInfo,
    bytes: Range<u32>,
}

/// One direction of an unfinished transaction.
pub(super) struct Transaction {
    id: u64,
    protocol: ProtocolId,
    direction: Direction,
    bytes: Vec<u8>,
    fields: Vec<KeptField>,
    present: BufferSet,
    pending: Vec<RuleId>,
    settled: Vec<RuleId>,
    /// Its last part is in. It is held for rules whose raw bytes may follow in the same turn.
    is_finished: bool,
    /// Some of it was not seen, so no buffer is known to be absent.
    is_cut: bool,
}

impl Transaction {
    fn new(id: u64, protocol: ProtocolId, direction: Direction) -> Self {
        let present = BufferSet::default();
        Self {
            id,
            protocol,
            direction,
            bytes: Vec::new(),
            fields: Vec::new(),
            present,
            pending: Vec::new(),
            settled: Vec::new(),
            is_finished: false,
            is_cut: false,
        }
    }

    /// The same memory, for another transaction.
    fn reuse(mut self, id: u64, protocol: ProtocolId, direction: Direction) -> Self {
        self.bytes.clear();
        self.fields.clear();
        self.pending.clear();
        self.settled.clear();
        Self {
            id,
            protocol,
            direction,
            present: BufferSet::default(),
            is_finished: false,
            is_cut: false,
            ..self
        }
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.bytes.capacity()
            + self.fields.capacity() * size_of::<KeptField>()
            + (self.pending.capacity() + self.settled.capacity()) * size_of::<RuleId>()
    }

    pub fn renumber(&mut self, id_map: &RuleIdMap) {
        self.pending.retain_mut(|id| id_map.renumber(id));
        self.settled.retain_mut(|id| id_map.renumber(id));
    }

    /// Copies fields out of the batch. They lie together and often overlap, so they are copied as one.
    fn keep<'a>(
        &mut self,
        fields: impl Iterator<Item = &'a Field> + Clone,
        direction: Direction,
        arena: &[u8],
    ) {
        let Some((start, end)) =
            fields.clone().map(|field| (field.start, field.end)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        else {
            return;
        };
        if (end - start) as usize <= MOST_KEPT_BYTES {
            self.fields.reserve(fields.clone().count());
            return self.keep_stretch(start..end, fields.copied(), direction, arena);
        }
        for &field in fields {
            let end = field.end.min(field.start + LONGEST_KEPT_VALUE);
            let info = ValueInfo { lacks_end: field.info.lacks_end || end < field.end, ..field.info };
            self.keep_stretch(field.start..end, [Field { end, info, ..field }], direction, arena);
        }
    }

    fn keep_stretch(
        &mut self,
        Range { start, end }: Range<u32>,
        fields: impl IntoIterator<Item = Field>,
        direction: Direction,
        arena: &[u8],
    ) {
        let base = self.bytes.len() as u32;
        if self.bytes.len() + size_of_val(&self.fields[..]) < MOST_KEPT_BYTES {
            self.bytes.extend_from_slice(&arena[start as usize..end as usize]);
            self.fields.extend(fields.into_iter().map(|field| {
                let bytes = field.start - start + base..field.end - start + base;
                KeptField { buffer: field.buffer, direction, info: field.info, bytes }
            }));
        }
    }
}

/// Transactions whose memory is free, and likely still in the cache.
#[derive(Default)]
pub(super) struct SpareTransactions(Vec<Transaction>);

impl SpareTransactions {
    fn keep(&mut self, transaction: Transaction) {
        if self.0.len() < MOST_OPEN && transaction.bytes.capacity() <= 2048 {
            self.0.push(transaction);
        }
    }

    fn take(&mut self, id: u64, protocol: ProtocolId, direction: Direction) -> Transaction {
        self.0.pop().map_or_else(
            || Transaction::new(id, protocol, direction),
            |spare| spare.reuse(id, protocol, direction),
        )
    }
}

/// All that has been seen of a transaction.
struct View<'a> {
    earlier: &'a Transaction,
    fields: &'a [Field],
    arena: &'a [u8],
    places: &'a FieldPlaces,
}

impl View<'_> {
    #[inline]
    fn passes(&self, evaluator: &mut RuleEvaluator<'_>, section: Routine<'_>, buffer: BufferId) -> bool {
        let Transaction { direction, bytes, fields: old, present, is_cut, .. } = self.earlier;
        let side = section.head.side.unwrap_or(*direction);
        let new = if side == *direction { self.places.stretch(self.fields, buffer) } else { &[] };
        let mut is_present = side == *direction && present.contains(buffer);
        for field in new.iter().filter(|field| field.buffer == buffer) {
            is_present = true;
            if evaluator
                .section(section, &self.arena[field.start as usize..field.end as usize], field.info)
                .is_some()
            {
                return true;
            }
        }
        for KeptField { info, bytes: range, .. } in
            old.iter().filter(|field| field.buffer == buffer && field.direction == side)
        {
            is_present = true;
            if evaluator.section(section, &bytes[range.start as usize..range.end as usize], *info).is_some() {
                return true;
            }
        }
        if !is_present && !section.head.passes_if_absent {
            evaluator.note_absent_buffer(section.number);
        }
        !is_present && !is_cut && section.head.passes_if_absent
    }
}

impl DetectContext<'_, '_> {
    pub(super) fn part(&mut self, part: &Part, prefiltered: &[RuleId]) {
        let (rules, direction) = (self.evaluator.rules, part.direction);
        let (fields, asked) = (self.jobs.fields_of(part), rules.buffer_groups.of_protocol(part.protocol));
        // Raw rules on the same bytes may set the flow bits that this part's rules test.
        self.check_pending(direction, |compiled| {
            compiled.flow.changes_state() && !compiled.reads_transactions
        });

        let mut transaction = self.take_transaction(part, direction);
        fields.iter().for_each(|field| transaction.present.insert(field.buffer));
        transaction.is_cut |= part.is_cut;
        let widened = self.widen(prefiltered, &mut transaction);
        let candidates = widened.as_deref().unwrap_or(prefiltered);
        let places = FieldPlaces::new(if candidates.is_empty() { &[] } else { fields });
        for &id in candidates {
            let compiled = &rules.rules[id as usize];
            if transaction.settled.contains(&id) {
                continue;
            }
            let is_ready = match part.last {
                true => compiled.needs.is_subset(transaction.present) || rules.watched == Some(id),
                false => compiled.needs.is_subset(transaction.present) && !compiled.tests_absence,
            };
            let is_settled = is_ready
                && self.check_transaction(
                    id,
                    &View { earlier: &transaction, fields, arena: self.jobs.batch.bytes(), places: &places },
                );
            match is_settled {
                _ if part.last && !(is_settled && compiled.is_found_by_payload) => {}
                true => transaction.settled.push(id),
                false if self.evaluator.concerns(id, self.job, direction) => transaction.pending.push(id),
                false => {}
            }
        }
        if let Some(widened) = widened {
            self.candidates.rules = widened;
        }

        let arena = self.jobs.batch.bytes();
        if direction == Direction::ToServer && transaction.present.intersects(asked.kept_for_response) {
            let mut response = self.take_transaction(part, Direction::ToClient);
            response.keep(
                fields.iter().filter(|field| asked.kept_for_response.contains(field.buffer)),
                direction,
                arena,
            );
            self.hold(response);
        }
        if !part.last {
            let is_kept = |field: &&Field| {
                !field.info.lacks_end
                    || field.end - field.start <= LONGEST_KEPT_WINDOW
                    || asked.kept_for_turn.contains(field.buffer)
            };
            transaction.keep(fields.iter().filter(is_kept), direction, arena);
            self.hold(transaction);
        } else if transaction.present.intersects(asked.kept_for_turn)
            && self.flow.windows.with_new_bytes(direction).is_some()
        {
            transaction.keep(
                fields.iter().filter(|field| asked.kept_for_turn.contains(field.buffer)),
                direction,
                arena,
            );
            self.forget_finished_transaction(direction);
            self.hold(Transaction { is_finished: true, ..transaction });
        } else {
            self.spare.keep(transaction);
        }
    }

    pub(super) fn forget_finished_transaction(&mut self, direction: Direction) {
        let held = &mut self.flow.transactions;
        if let Some(at) = held.iter().position(|held| held.is_finished && held.direction == direction) {
            self.spare.keep(held.remove(at));
        }
    }

    /// Checks a rule whose fast pattern has turned up in the raw bytes after some of its buffers did.
    pub(super) fn check_held_transactions(&mut self, id: RuleId, direction: Direction) {
        let needs = self.evaluator.rules.rules[id as usize].needs;
        let mut held = std::mem::take(&mut self.flow.transactions);
        for transaction in
            held.iter_mut().filter(|held| held.direction == direction && needs.is_subset(held.present))
        {
            let view = View { earlier: transaction, fields: &[], arena: &[], places: &FieldPlaces::new(&[]) };
            if !transaction.settled.contains(&id) && self.check_transaction(id, &view) {
                transaction.settled.push(id);
            }
        }
        self.flow.transactions = held;
    }

    /// A part's candidates with those that the flow has kept for it, if there are any.
    #[inline]
    fn widen(&mut self, prefiltered: &[RuleId], transaction: &mut Transaction) -> Option<Vec<RuleId>> {
        let candidates = &mut *self.candidates;
        candidates.rules.clear();
        candidates.add(&transaction.pending);
        transaction.pending.clear();
        candidates.add(&self.found_in_packet);
        if let Some(window) = self.flow.windows.get(transaction.direction) {
            window.found_by_payload().for_each(|id| candidates.add(&[id]));
        }
        if candidates.rules.is_empty() {
            return None;
        }
        candidates.add(prefiltered);
        candidates.settle(&self.evaluator.rules.gates, &Route::new(self.job, transaction.direction));
        Some(std::mem::take(&mut candidates.rules))
    }

    /// Returns whether the rule needs no more checks in this transaction.
    fn check_transaction(&mut self, id: RuleId, view: &View<'_>) -> bool {
        let &Transaction { id: transaction, protocol, direction, .. } = view.earlier;
        let (compiled, context) = (&self.evaluator.rules.rules[id as usize], self.context(direction));
        let window = compiled.reads_payload.then(|| self.flow.windows.with_new_bytes(direction)).flatten();
        // Variables don't outlive a check, so a rule that has any can't wait for its raw bytes.
        let may_wait = window.is_some() && !compiled.uses_variables;
        let mut must_wait = false;
        let matches = self.evaluator.attempt(id, &context, &self.flow.detect_state, |evaluator| {
            let passes = compiled.program.routines().all(|section| match section.head.input {
                Input::Buffer(buffer) if compiled.protocols.contains(protocol) => {
                    view.passes(evaluator, section, buffer.id())
                }
                Input::Buffer(_) => {
                    evaluator.note_absent_buffer(section.number);
                    false
                }
                Input::Payload if let Some(window) = window => {
                    may_wait || window.matches(evaluator, compiled)
                }
                _ => evaluator.packet_section(section, &context),
            });
            must_wait = passes
                && may_wait
                && !(compiled.survives_more_bytes
                    && window.is_some_and(|window| window.matches(evaluator, compiled)));
            passes && !must_wait
        });
        if matches {
            let payload =
                self.flow.windows.with_new_bytes(direction).map_or(context.payload(), Window::shown);
            self.evaluator.fire(id, &context, Some(transaction), true, payload, &mut self.flow.detect_state);
        } else if must_wait {
            self.flow.windows.get_mut(direction).arm(id, transaction);
        }
        matches || must_wait
    }

    fn take_transaction(&mut self, part: &Part, direction: Direction) -> Transaction {
        let (open, id) = (&mut self.flow.transactions, part.transaction);
        let at = open.iter().position(|open| open.id == id && open.direction == direction);
        at.map_or_else(|| self.spare.take(id, part.protocol, direction), |at| open.remove(at))
    }

    fn hold(&mut self, transaction: Transaction) {
        let open = &mut self.flow.transactions;
        if open.len() == MOST_OPEN {
            open.remove(0);
            self.evaluator.counters[Counter::TransactionsEvicted] += 1;
        }
        open.reserve_exact(usize::from(open.capacity() == 0));
        open.push(transaction);
    }
}
