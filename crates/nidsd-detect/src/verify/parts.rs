//! Rules on protocol buffers.
//!
//! A transaction arrives in parts, such as a head and then the pieces of a body. A rule is checked once every buffer
//! that it reads has appeared, and alerts once. Until the last part, earlier buffers and candidates are kept. While a
//! streamed buffer's value is open, the [matcher](super::matcher) says when the rules on it are checked.

use std::mem::take;

use nidsd_protocols::{BODY_REACH, BufferSet, Field, Part, Piece};
use nidsd_types::{Counter, Direction};

use super::body::Body;
use super::body_host::{BodyHost, is_blocked, pattern};
use super::candidates::Candidate;
use super::detect_context::DetectContext;
use super::field_places::FieldPlaces;
use super::match_context::MatchContext;
use super::matcher::Phase;
use super::transaction::{MOST_OPEN, Transaction, View, push_sparingly};
use super::transaction_check::{Verdict, check};
use crate::RuleId;
use crate::check::SecondPattern;
use crate::compile::Route;

/// In the midst of a value, only the rules on that value have anything new to see.
#[inline(always)]
fn is_midway(part: &Part) -> bool {
    part.fields.is_empty() && !part.last && part.piece.as_ref().is_some_and(|piece| !piece.is_first)
}

impl DetectContext<'_, '_> {
    #[inline(always)]
    pub(super) fn part(&mut self, part: &Part, prefiltered: &[Candidate]) {
        let is_open = |held: &Transaction, piece: &Piece| {
            (held.id, held.direction) == (part.transaction, part.direction)
                && held.open_body(piece.buffers).is_some()
        };
        match part.piece.as_ref().zip(self.flow.transactions.last()) {
            Some((piece, latest)) if is_midway(part) && !piece.is_last && is_open(latest, piece) => {
                self.continue_value(part, piece, prefiltered)
            }
            _ => self.any_part(part, prefiltered),
        }
    }

    /// Takes a piece from the midst of a value of the latest transaction, which stays where it is held.
    #[inline(never)]
    fn continue_value(&mut self, part: &Part, piece: &Piece, candidates: &[Candidate]) {
        let mut held = take(&mut self.flow.transactions);
        if let Some(transaction) = held.last_mut() {
            transaction.pending.append(&mut transaction.refuted);
            transaction.is_cut |= part.is_cut;
            let (at, from) = self.extend_body(piece, transaction);
            for &candidate in candidates {
                self.is_for_open_body(candidate, transaction, BufferSet::NONE, Some((at, from)));
            }
            self.look_up_start(part, transaction, at, from);
            self.run_body(transaction, at, Phase::Open, &[], &FieldPlaces::new(&[]));
        }
        self.flow.transactions = held;
    }

    #[inline(never)]
    fn any_part(&mut self, part: &Part, prefiltered: &[Candidate]) {
        let (rules, direction, arena) = (self.evaluator.rules, part.direction, self.jobs.batch.bytes());
        let (fields, asked) = (self.jobs.fields_of(part), rules.buffer_groups.of_protocol(part.protocol));
        let is_midway = is_midway(part);
        if !is_midway {
            // Raw rules on the same bytes may set the flow bits that this part's rules test.
            self.check_pending(direction, |compiled| {
                compiled.flow.changes_state() && !compiled.reads_transactions
            });
        }
        let mut transaction = self.take_transaction(part, direction);
        let whole: BufferSet = fields.iter().map(|field| field.buffer).collect();
        let brought = part.piece.as_ref().map_or(whole, |piece| whole.union(piece.buffers));
        if brought.intersects(transaction.present) {
            transaction.pending.append(&mut transaction.refuted);
        }
        transaction.present = transaction.present.union(whole);
        transaction.is_cut |= part.is_cut;
        let extended = part.piece.as_ref().map(|piece| self.extend_body(piece, &mut transaction));
        let widened = if is_midway { None } else { self.widen(prefiltered, &mut transaction) };
        let candidates = widened.as_deref().unwrap_or(prefiltered);
        let places = FieldPlaces::new(if candidates.is_empty() && extended.is_none() { &[] } else { fields });
        let context = self.context(direction);
        for &candidate in candidates {
            let (id, compiled) = (candidate.rule(), &rules.rules[candidate.rule() as usize]);
            if self.is_for_open_body(candidate, &mut transaction, whole, extended) {
                continue;
            }
            let is_ready = match part.last {
                _ if is_midway => continue,
                true => compiled.needs.is_subset(transaction.present) || rules.is_watched(id),
                false => compiled.needs.is_subset(transaction.present) && !compiled.tests_absence,
            };
            let may_have = |pattern: SecondPattern<'_>| {
                transaction.may_have(pattern, places.stretch(fields, pattern.buffer), arena)
            };
            // Most candidates fail one of these two, which cost a small part of a check.
            let verdict = match is_ready && !is_blocked(rules, id, &self.flow.detect_state) {
                false => Verdict::Failed,
                true if !compiled.program.second_pattern().is_none_or(may_have) => Verdict::Refuted,
                true => self.check_transaction(id, &transaction, &context, fields, &places),
            };
            match verdict {
                _ if part.last && !(verdict.is_settled() && compiled.is_found_by_payload) => {}
                Verdict::Matched | Verdict::AwaitsStream => transaction.settled.push(id),
                Verdict::Refuted => transaction.refuted.push(id),
                Verdict::Failed if self.evaluator.concerns(id, self.job, direction) => {
                    transaction.pending.push(id)
                }
                Verdict::Failed => {}
            }
        }
        if let Some(widened) = widened {
            self.candidates.list = widened;
        }
        let mut response_body = None;
        if let Some((piece, (at, from))) = part.piece.as_ref().zip(extended) {
            self.look_up_start(part, &mut transaction, at, from);
            if piece.is_last {
                transaction.bodies[at].close(piece.info.lacks_end);
            }
            let phase = if piece.is_last { Phase::Ended { keep_after: u64::MAX } } else { Phase::Open };
            self.run_body(&mut transaction, at, phase, fields, &places);
            if piece.is_last {
                let is_for_response =
                    direction == Direction::ToServer && piece.buffers.intersects(asked.kept_for_response);
                let body = self.remove_body(&mut transaction, at, is_for_response || !part.last);
                match is_for_response {
                    true => response_body = Some(body),
                    false if !part.last => transaction.keep_body(body),
                    false => {}
                }
            }
        }
        if direction == Direction::ToServer
            && (whole.intersects(asked.kept_for_response) || response_body.is_some())
        {
            let mut response = self.take_transaction(part, Direction::ToClient);
            response.keep(
                fields.iter().filter(|field| asked.kept_for_response.contains(field.buffer)),
                direction,
                arena,
            );
            response_body.into_iter().for_each(|body| response.keep_body(body));
            self.hold(response);
        }
        if part.last && direction == Direction::ToClient && self.flow.windows.get(direction).is_some() {
            self.flow.windows.get_mut(direction).rest(rules);
        }
        if !part.last {
            transaction.keep(fields.iter(), direction, arena);
            self.hold(transaction);
        } else if transaction.present.intersects(asked.kept_for_turn)
            && self.flow.windows.with_new_bytes(direction).is_some()
        {
            transaction.keep(
                fields.iter().filter(|field| asked.kept_for_turn.contains(field.buffer)),
                direction,
                arena,
            );
            transaction.bodies.clear();
            self.forget_finished_transaction(direction);
            transaction.is_finished = true;
            self.hold(transaction);
        } else {
            self.spare.keep(transaction);
        }
    }

    /// Adds a piece to its value. Returns the value's place, and the piece's offset in it.
    fn extend_body(&mut self, piece: &Piece, transaction: &mut Transaction) -> (usize, u64) {
        let direction = transaction.direction;
        transaction.present = transaction.present.union(piece.buffers);
        let at = transaction.open_body(piece.buffers).unwrap_or_else(|| {
            push_sparingly(&mut transaction.bodies, Body::new(piece, direction));
            transaction.bodies.len() - 1
        });
        let window = self.flow.windows.get(direction).is_some().then(|| self.flow.windows.get_mut(direction));
        let in_stream =
            self.latest_bytes.as_ref().zip(window.as_deref()).and_then(|((way, span), window)| {
                let is_there =
                    *way == direction && span.start <= piece.bytes.start && piece.bytes.end <= span.end;
                let start = is_there.then(|| window.history.end() - u64::from(span.end - piece.bytes.start));
                // The window may have let the start of a long segment go.
                start.filter(|&start| start >= window.history.base())
            });
        let (body, from) = (&mut transaction.bodies[at], piece.bytes.len() as u64);
        body.extend(self.jobs.bytes(&piece.bytes), in_stream, window, self.evaluator.rules);
        (at, body.len() - from)
    }

    /// Hands a candidate on a streamed buffer to its open value, unless the part has that buffer `whole`. Returns
    /// whether nothing is left to do for it, which also goes for a settled one.
    #[inline(always)]
    fn is_for_open_body(
        &mut self,
        candidate: Candidate,
        transaction: &mut Transaction,
        whole: BufferSet,
        extended: Option<(usize, u64)>,
    ) -> bool {
        if transaction.settled.contains(&candidate.rule()) {
            return true;
        }
        let compiled = &self.evaluator.rules.rules[candidate.rule() as usize];
        let buffer = compiled
            .body
            .filter(|&it| !whole.contains(it) && compiled.protocols.contains(transaction.protocol));
        let Some(at) = buffer.and_then(|buffer| transaction.open_body(BufferSet::of(&[buffer]))) else {
            return false;
        };
        self.follow_in_body(candidate, transaction, at, extended.filter(|it| it.0 == at).map(|it| it.1));
        true
    }

    /// Has the matcher follow a candidate. `from` is where the value's new bytes start, if this part has any.
    fn follow_in_body(
        &mut self,
        candidate: Candidate,
        transaction: &mut Transaction,
        at: usize,
        from: Option<u64>,
    ) {
        let (id, direction) = (candidate.rule(), transaction.direction);
        let (compiled, body) = (&self.evaluator.rules.rules[id as usize], &mut transaction.bodies[at]);
        if !self.evaluator.concerns(id, self.job, direction) {
            return;
        }
        let Some(from) = from.filter(|_| compiled.is_found_in_body) else {
            // It applies to the transaction's later files too.
            if !transaction.pending.contains(&id) {
                transaction.pending.push(id);
            }
            if !compiled.is_found_in_body && body.followed.iter().all(|&(other, _)| other != id) {
                body.followed.push((id, 0));
            }
            return;
        };
        let mut matcher = take(&mut body.matcher);
        matcher.add(
            pattern(id, compiled),
            &body.text(self.flow.windows.get(direction)),
            from,
            candidate.places(),
            0,
        );
        body.matcher = matcher;
    }

    /// Finds the fast patterns with a fixed place that the value's first piece was too short for.
    fn look_up_start(&mut self, part: &Part, transaction: &mut Transaction, at: usize, from: u64) {
        let (rules, body) = (self.evaluator.rules, &mut transaction.bodies[at]);
        if from == 0 || from == body.len() || from > BODY_REACH as u64 {
            return;
        }
        let mut matcher = take(&mut body.matcher);
        let text = body.text(self.flow.windows.get(part.direction));
        let (asked, route) =
            (rules.buffer_groups.of_protocol(part.protocol), Route::new(self.job, part.direction));
        for buffer in body.buffers.iter().filter(|_| text.base == 0) {
            let index = &rules.buffer_groups.get(asked, buffer, part.direction).index;
            if from < index.anchored_extent() {
                index.look_up(text.bytes, |found| {
                    for &id in found.iter().filter(|&&id| rules.gates[id as usize].concerns(&route)) {
                        matcher.add(pattern(id, &rules.rules[id as usize]), &text, 0, None, 0);
                    }
                });
            }
        }
        body.matcher = matcher;
    }

    fn run_body(
        &mut self,
        transaction: &mut Transaction,
        at: usize,
        phase: Phase,
        fields: &[Field],
        places: &FieldPlaces,
    ) {
        let (direction, body) = (transaction.direction, &mut transaction.bodies[at]);
        let is_blocked = |&(id, _): &_| is_blocked(self.evaluator.rules, id, &self.flow.detect_state);
        if body.matcher.is_empty() && body.provisional.is_empty() && body.followed.iter().all(is_blocked) {
            return;
        }
        let (mut matcher, mut followed, provisional) =
            (take(&mut body.matcher), take(&mut body.followed), take(&mut body.provisional));
        let (context, window) = (self.context(direction), self.flow.windows.get(direction));
        let (body, arena) = (&transaction.bodies[at], self.jobs.batch.bytes());
        let view = View { earlier: transaction, fields, arena, places, window };
        let (evaluator, detect_state) = (&mut *self.evaluator, &mut self.flow.detect_state);
        let mut host = BodyHost {
            evaluator,
            context,
            detect_state,
            view,
            body,
            verdicts: Vec::new(),
            provisional,
            is_urgent_only: phase == Phase::Urgent,
        };
        host.run(&mut matcher, &mut followed, phase);
        let BodyHost { verdicts, provisional, .. } = host;
        for (id, verdict) in verdicts {
            match verdict {
                Verdict::Failed => transaction.pending.push(id),
                Verdict::Refuted => transaction.refuted.push(id),
                _ => transaction.settled.push(id),
            }
            if verdict == Verdict::AwaitsStream {
                self.arm(id, direction, transaction.id);
            }
        }
        let body = &mut transaction.bodies[at];
        (body.matcher, body.followed, body.provisional) = (matcher, followed, provisional);
    }

    /// Takes a value that has ended out of its transaction. If it `is_kept`, it gets bytes of its own.
    fn remove_body(&mut self, transaction: &mut Transaction, at: usize, is_kept: bool) -> Body {
        let mut body = transaction.bodies.remove(at);
        if body.is_shared() {
            let window = self.flow.windows.get_mut(body.direction);
            if is_kept {
                body.stop_sharing(window);
            }
            window.shared = None;
            window.trim(self.evaluator.rules);
        }
        body
    }

    /// Has the body that reads this direction's raw bytes take a copy, since the stream goes on without it.
    #[inline(never)]
    pub(super) fn stop_sharing(&mut self, direction: Direction) {
        let window = self.flow.windows.get_mut(direction);
        let bodies = self.flow.transactions.iter_mut().flat_map(|transaction| &mut transaction.bodies);
        bodies.filter(|body| body.direction == direction).for_each(|body| body.stop_sharing(window));
        window.shared = None;
    }

    /// Makes up for the tries that open values have put off.
    pub(super) fn settle_bodies(&mut self, phase: Phase) {
        let mut held = take(&mut self.flow.transactions);
        for transaction in &mut held {
            for at in 0..transaction.bodies.len() {
                self.run_body(transaction, at, phase, &[], &FieldPlaces::new(&[]));
            }
        }
        self.flow.transactions = held;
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
        let (mut held, context) = (take(&mut self.flow.transactions), self.context(direction));
        for transaction in
            held.iter_mut().filter(|held| held.direction == direction && needs.is_subset(held.present))
        {
            if !transaction.settled.contains(&id)
                && self.check_transaction(id, transaction, &context, &[], &FieldPlaces::new(&[])).is_settled()
            {
                transaction.settled.push(id);
            }
        }
        self.flow.transactions = held;
    }

    /// A part's candidates with those that the flow has kept for it, if there are any.
    #[inline]
    fn widen(&mut self, prefiltered: &[Candidate], transaction: &mut Transaction) -> Option<Vec<Candidate>> {
        let notes =
            self.flow.windows.get(transaction.direction).into_iter().flat_map(|window| window.notes.iter());
        let mut found_in_stream =
            notes.filter(|note| note.awaits_transaction).map(|note| note.rule).peekable();
        if transaction.pending.is_empty()
            && self.found_in_packet.is_empty()
            && found_in_stream.peek().is_none()
        {
            return None;
        }
        let candidates = &mut *self.candidates;
        candidates.list.clear();
        prefiltered.iter().for_each(|&candidate| candidates.insert(candidate));
        candidates.add(&transaction.pending);
        candidates.add(&self.found_in_packet);
        found_in_stream.for_each(|id| candidates.insert(Candidate::new(id)));
        transaction.pending.clear();
        candidates.settle(&self.evaluator.rules.gates, &Route::new(self.job, transaction.direction));
        Some(take(&mut candidates.list))
    }

    fn check_transaction(
        &mut self,
        id: RuleId,
        transaction: &Transaction,
        context: &MatchContext<'_>,
        fields: &[Field],
        places: &FieldPlaces,
    ) -> Verdict {
        let direction = transaction.direction;
        let (arena, window) = (self.jobs.batch.bytes(), self.flow.windows.get(direction));
        let view = View { earlier: transaction, fields, arena, places, window };
        let verdict = check(id, &view, None, self.evaluator, context, &mut self.flow.detect_state);
        if verdict == Verdict::AwaitsStream {
            self.arm(id, direction, transaction.id);
        }
        verdict
    }

    fn take_transaction(&mut self, part: &Part, direction: Direction) -> Transaction {
        let (open, id) = (&mut self.flow.transactions, part.transaction);
        let at = open.iter().position(|open| open.id == id && open.direction == direction);
        at.map_or_else(|| self.spare.take(id, part.protocol, direction), |at| open.remove(at))
    }

    fn hold(&mut self, transaction: Transaction) {
        if self.flow.transactions.len() == MOST_OPEN {
            self.flow.transactions.remove(0);
            self.evaluator.counters[Counter::TransactionsEvicted] += 1;
            self.report_stop(Counter::TransactionsEvicted);
            self.log_limit(Counter::TransactionsEvicted.place_among_flow_limits());
        }
        push_sparingly(&mut self.flow.transactions, transaction);
    }
}
