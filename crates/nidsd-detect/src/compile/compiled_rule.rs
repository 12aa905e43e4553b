//! One rule, with all that can be worked out about it before any traffic.

use std::sync::Arc;

use nidsd_protocols::{Buffer, BufferSet, ProtocolSet};
use nidsd_rules::{Action, Check, Input, Rule, Scope, Section};
use nidsd_types::{Signature, prefetch};

use super::fast_pattern::{self, FastPattern, is_own_and_required};
use super::flow_state::FlowProgram;
use crate::check::{Program, is_tied_to_start};

/// The bytes of an `Arc`'s counts, which lie before its value.
const ARC_COUNTS: usize = 2 * size_of::<usize>();

/// Two cache lines, which have all that most rules need to be checked and to alert.
#[repr(align(64))]
pub(crate) struct CompiledRule {
    /// For its header, directions, protocols and conditions. [`super::Ruleset::rule_out_reloads`] spoils the rest.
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
    pub uses_variables: bool,
    /// It reads transactions, but its fast pattern is in the raw bytes.
    pub is_found_by_payload: bool,
}

const _: () = assert!(size_of::<CompiledRule>() == 128);

impl CompiledRule {
    pub(super) fn new(
        mut rule: Rule,
        flow: FlowProgram,
        pattern: Option<&FastPattern>,
        may_reorder: bool,
    ) -> Self {
        let uses_variables =
            rule.sections.iter().flat_map(|section| &section.checks).any(Check::reads_variables);
        if may_reorder && !uses_variables {
            rule.sections.sort_by_key(|section| cost(section, pattern));
        }
        let on_payload = || rule.sections.iter().filter(|section| section.input == Input::Payload);
        Self {
            program: Program::new(&rule.sections),
            signature: rule.signature.clone(),
            action: rule.action,
            scope: rule.scope,
            is_silent: !rule.alerts && rule.host_bits.is_empty(),
            is_conditional: !(rule.host_bits.is_empty()
                && rule.rate_limits.is_empty()
                && rule.suppressions.is_empty()),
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
