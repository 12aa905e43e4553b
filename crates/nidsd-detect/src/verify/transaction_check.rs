//! Checks one rule on all that has been seen of a transaction.

use nidsd_protocols::BufferId;
use nidsd_rules::Input;
use nidsd_types::Direction;

use super::evaluator::{FlowDetectState, RuleEvaluator};
use super::match_context::MatchContext;
use super::matcher::{Attempt, Beyond};
use super::stream;
use super::transaction::{Transaction, View};
use super::window::{self, Window};
use crate::RuleId;
use crate::check::{Bounds, Routine};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Matched,
    /// Its buffers match, and its raw bytes may yet.
    AwaitsStream,
    /// A buffer fails it, and will until that buffer has another value.
    Refuted,
    Failed,
}

impl Verdict {
    /// Whether the rule needs no more checks in this transaction.
    #[inline]
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Matched | Self::AwaitsStream)
    }
}

/// The bytes of an open value that the matcher has chosen for a rule, and why they failed it, if they did.
pub(super) struct BodyView<'a> {
    pub buffer: BufferId,
    /// `None` if its sections are known to pass.
    pub bytes: Option<(&'a [u8], Bounds)>,
    pub failure: Option<Attempt>,
}

/// Checks a rule on a transaction, and acts on a match.
#[inline]
pub(super) fn check(
    id: RuleId,
    view: &View<'_>,
    mut body: Option<&mut BodyView<'_>>,
    evaluator: &mut RuleEvaluator<'_>,
    context: &MatchContext<'_>,
    detect_state: &mut FlowDetectState,
) -> Verdict {
    let (compiled, &Transaction { id: transaction, protocol, direction, .. }) =
        (&evaluator.rules.rules[id as usize], view.earlier);
    let turn = view.window.filter(|window| window.has_new_bytes());
    let window = turn.filter(|_| compiled.reads_payload);
    // Variables don't outlive a check, so a rule that has any can't wait for its raw bytes.
    let may_wait = window.is_some() && !compiled.uses_variables;
    let (mut must_wait, mut is_refuted) = (false, false);
    let matches = evaluator.attempt(id, context, detect_state, |evaluator| {
        let passes = compiled.program.routines().all(|section| match (section.head.input, &mut body) {
            (_, Some(body)) if is_on(&section, body.buffer, direction) => {
                let passes = body
                    .bytes
                    .is_none_or(|(bytes, bounds)| evaluator.section(section, bytes, bounds).is_some());
                if !passes {
                    evaluator.add_failure(&mut body.failure);
                }
                passes
            }
            (Input::Buffer(buffer), _) if compiled.protocols.contains(protocol) => {
                let passes = view.passes(evaluator, section, buffer.id());
                is_refuted = !passes
                    && !compiled.uses_variables
                    && section.head.side.is_none_or(|side| side == direction)
                    && view.earlier.present.contains(buffer.id());
                passes
            }
            (Input::Buffer(_), _) => {
                evaluator.note_absent_buffer(section.number);
                false
            }
            (Input::Payload, _) if let Some(window) = window => {
                may_wait || stream::matches_so_far(window, evaluator, compiled, Beyond::End)
            }
            _ => evaluator.packet_section(section, context),
        });
        must_wait = passes
            && may_wait
            && !window.is_some_and(|it| stream::matches_so_far(it, evaluator, compiled, Beyond::Unknown));
        passes && !must_wait
    });
    if matches {
        let payload = turn.map_or(context.payload(), |Window { history, turn, .. }| {
            stream::shown(&window::text(history, turn), turn, u64::MAX)
        });
        evaluator.fire(id, context, Some(transaction), true, payload, detect_state);
        return Verdict::Matched;
    }
    match (must_wait, is_refuted) {
        (true, _) => Verdict::AwaitsStream,
        (_, true) => Verdict::Refuted,
        _ => Verdict::Failed,
    }
}

#[inline]
pub(super) fn is_on(section: &Routine<'_>, buffer: BufferId, direction: Direction) -> bool {
    section.head.input.buffer().is_some_and(|it| it.id() == buffer)
        && section.head.side.is_none_or(|side| side == direction)
}
