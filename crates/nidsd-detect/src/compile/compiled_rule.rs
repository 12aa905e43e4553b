//! One rule, with all that can be worked out about it before any traffic.

use std::sync::Arc;

use nidsd_protocols::{Buffer, BufferId, BufferSet, ProtocolSet};
use nidsd_rules::{Action, Check, Input, Rule, Scope, Section};
use nidsd_types::{Signature, prefetch};

use super::fast_pattern::{self, FastPattern, Position, is_own_and_required, is_streamed};
use super::flow_state::FlowProgram;
use super::rarity::Model;
use super::reach::Reach;
use crate::check::{Program, is_tied_to_start};

/// The bytes of an `Arc`'s counts, which lie before its value.
const ARC_COUNTS: usize = 2 * size_of::<usize>();

/// Two cache lines, which have all that most rules need to be checked and to alert.
#[repr(align(64))]
pub(crate) struct CompiledRule {
    /// For its header, directions, protocols, conditions and blocking. [`super::Ruleset::rule_out_reloads`] spoils the rest.
    pub rule: Arc<Rule>,
    pub program: Program,
    pub signature: Arc<Signature>,
    pub action: Action,
    pub scope: Scope,
    /// A match only changes its flow.
    pub is_silent: bool,
    /// Its alerts depend on other flows.
    pub is_conditional: bool,
    pub flow: FlowProgram,
    /// The buffers that must have appeared in the rule's own direction.
    pub needs: BufferSet,
    /// The protocols that fill all its buffers. In any other, those ids mean something else.
    pub protocols: ProtocolSet,
    pub reads_payload: bool,
    pub reads_transactions: bool,
    /// It can be settled only at the transaction's end.
    pub tests_absence: bool,
    /// A match on the payload stays one when more bytes follow, so it can be reported at once.
    pub survives_more_bytes: bool,
    /// It measures from the payload's start.
    pub is_tied_to_start: bool,
    /// Its checks leave values for one another or for the ordered stage, so they all run at once.
    pub uses_variables: bool,
    /// The streamed buffer that its checks follow as the bytes arrive.
    pub body: Option<BufferId>,
    /// Its fast pattern is in `body`.
    pub is_found_in_body: bool,
    /// Its fast pattern is at one of a few offsets.
    pub has_fixed_place: bool,
    /// In the raw stream, if it reads that, or else in `body`.
    reach: Reach,
    /// In `body`, if it reads both.
    second_reach: Option<Box<Reach>>,
    /// It reads transactions, but its fast pattern is in the raw bytes.
    pub is_found_by_payload: bool,
}

const _: () = assert!(size_of::<CompiledRule>() == 128);

impl CompiledRule {
    pub(super) fn new(
        mut rule: Rule,
        flow: FlowProgram,
        pattern: Option<&FastPattern>,
        model: &Model,
        is_watched: bool,
        keeps_order: bool,
    ) -> Self {
        let checks = || rule.sections.iter().flat_map(|section| &section.checks);
        let spans_flows = !rule.host_bits.is_empty()
            || rule.tests_changing_dataset()
            || rule.stops_logging
            || rule.file_store.is_some()
            || !rule.tags.is_empty();
        let uses_variables = checks().any(|check| check.reads_variables() || check.leaves_values());
        if !keeps_order && !uses_variables {
            rule.sections.sort_by_key(|section| cost(section, pattern));
        }
        let on_payload = || rule.sections.iter().filter(|section| section.input == Input::Payload);
        let second =
            pattern.filter(|it| it.is_weak).and_then(|it| fast_pattern::second_pattern(&rule, it, model));
        let program = Program::new(&rule.sections, second.map(|(buffer, content)| (buffer.id(), content)));
        let reach_in = |input| {
            let pattern = pattern.filter(|pattern| pattern.input == input).map(|pattern| &*pattern.bytes);
            let reach = Reach::new(&rule.sections, &program, input, pattern, !is_watched);
            reach.early_only_if(!is_watched)
        };
        // A rule with no fast pattern is a candidate of its first buffer.
        let required = || rule.sections.iter().filter(|it| is_own_and_required(&rule, it)).map(|it| it.input);
        let found_in =
            pattern.map(|pattern| pattern.input).or_else(|| required().find(|it| it.buffer().is_some()));
        let body = found_in.into_iter().chain(required()).find(|&input| is_streamed(input));
        let in_stream = (rule.reads_payload() && (rule.scope != Scope::Packet || rule.reads_transactions()))
            .then(|| reach_in(Input::Payload));
        // A flow bit that later bytes set could undo a match.
        let in_body = body.map(reach_in).map(|it| it.early_only_if(!flow.needs_others_unset()));
        Self {
            body: body.and_then(Input::buffer).map(Buffer::id),
            is_found_in_body: body.is_some() && body == pattern.map(|pattern| pattern.input),
            has_fixed_place: pattern.is_some_and(|pattern| matches!(pattern.position, Position::At(_))),
            reach: in_stream.or(in_body).unwrap_or_default(),
            second_reach: in_body.filter(|_| in_stream.is_some()).map(Box::new),
            program,
            signature: rule.signature.clone(),
            action: rule.action,
            scope: rule.scope,
            is_silent: !rule.alerts && !spans_flows,
            is_conditional: spans_flows
                || !rule.rate_limits.is_empty()
                || !rule.suppressions.is_empty()
                || !rule.rate_filters.is_empty()
                || rule.mark.is_some(),
            flow,
            needs: rule
                .sections
                .iter()
                .filter(|section| is_own_and_required(&rule, section))
                .filter_map(|section| section.input.buffer().map(Buffer::id))
                .collect(),
            protocols: rule.buffer_protocols(),
            reads_payload: rule.reads_payload(),
            reads_transactions: rule.reads_transactions(),
            tests_absence: rule.sections.iter().any(|section| section.passes_if_absent),
            survives_more_bytes: on_payload().flat_map(|section| &section.checks).all(survives_more_bytes),
            is_tied_to_start: on_payload().any(|section| is_tied_to_start(&section.checks)),
            uses_variables,
            is_found_by_payload: rule.reads_transactions()
                && pattern.is_some_and(|pattern| pattern.input == Input::Payload),
            rule: Arc::new(rule),
        }
    }

    #[inline]
    pub fn reach_in_stream(&self) -> &Reach {
        &self.reach
    }

    #[inline]
    pub fn reach_in_body(&self) -> &Reach {
        self.second_reach.as_deref().unwrap_or(&self.reach)
    }

    /// Has it wait for its reach, since a `pass` rule may yet match there and must come first.
    pub(super) fn yield_to_pass_rules(&mut self, in_stream: bool, in_body: bool) {
        if self.action > Action::PassPacket {
            self.reach.settles_early &= !if self.reads_payload { in_stream } else { in_body };
            self.second_reach.iter_mut().for_each(|reach| reach.settles_early &= !in_body);
        }
    }

    /// Starts loading what it points to.
    #[inline]
    pub(super) fn prefetch_parts(&self) {
        self.program.prefetch();
        self.flow.prefetch();
        prefetch(Arc::as_ptr(&self.signature).wrapping_byte_sub(ARC_COUNTS), 1);
    }
}

/// Roughly what checking a section costs for each rule that it rules out.
fn cost(section: &Section, pattern: Option<&FastPattern>) -> u32 {
    let has_regex = section.checks.iter().any(|check| matches!(check, Check::Regex { .. }));
    let is_sure_to_pass =
        section.checks.len() == 1 && pattern.is_some_and(|pattern| pattern.input == section.input);
    let only_negates =
        section.checks.iter().all(|check| matches!(check, Check::Content(content) if content.negated));
    fast_pattern::usual_length(section.input).max(16)
        << (3 * u32::from(has_regex) + 2 * u32::from(is_sure_to_pass || only_negates))
}

fn survives_more_bytes(check: &Check) -> bool {
    match check {
        Check::Content(content) => !content.negated && !content.at_end,
        Check::Regex { source, negated, .. } => !negated && crate::regex::survives_more_bytes(source),
        Check::BytesLeft { negated, .. } => !negated,
        Check::ByteJump { from: nidsd_rules::JumpFrom::End, .. } => false,
        Check::ByteTest { .. }
        | Check::ByteJump { .. }
        | Check::ByteExtract { .. }
        | Check::ByteMath { .. }
        | Check::Ber { .. } => true,
        _ => false,
    }
}
