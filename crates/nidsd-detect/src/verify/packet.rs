//! Raw rules on one packet by itself.

use nidsd_rules::Scope;

use super::candidates::Candidate;
use super::detect_context::DetectContext;
use super::stream;
use crate::{PacketJob, Place, RuleId};

impl DetectContext<'_, '_> {
    /// A packet whose payload doesn't continue a stream.
    pub(super) fn lone_packet(&mut self, packet: &PacketJob, candidates: &[Candidate]) {
        for id in candidates.iter().map(|candidate| candidate.rule()) {
            if self.evaluator.rules.rules[id as usize].is_found_by_payload {
                self.found_in_packet.push(id);
            }
            self.check_packet(id, packet);
        }
    }

    pub(super) fn check_packet(&mut self, id: RuleId, packet: &PacketJob) {
        let compiled = &self.evaluator.rules.rules[id as usize];
        if compiled.is_found_by_payload {
            return;
        }
        let offset = match packet.place {
            Place::Stream(offset) if compiled.reads_payload && compiled.scope != Scope::Packet => {
                Some(offset)
            }
            _ => None,
        };
        let is_blocked_reply = self.flow.detect_state.listed_as_blocked == Some(packet.direction.reverse());
        if (offset.is_some() && compiled.scope == Scope::Stream)
            || (is_blocked_reply && compiled.scope == Scope::FlowStart)
        {
            return;
        }
        // A segment that is sent again is no new occurrence.
        if offset.zip(self.flow.windows.get(packet.direction)).is_some_and(|(offset, window)| {
            window.notes.get(id).is_some_and(|note| note.alerted_after == offset + 1)
        }) {
            return;
        }
        let context = self.context(packet.direction);
        if self.evaluator.attempt(id, &context, &self.flow.detect_state, |evaluator| {
            evaluator.packet_sections(compiled, &context)
        }) {
            let is_about_flow = !compiled.reads_payload || offset.is_some() || compiled.rule.apps.is_some();
            if let Place::Stream(start) = packet.place {
                self.evaluator.place_match(start);
            }
            self.evaluator.fire(
                id,
                &context,
                None,
                is_about_flow,
                context.payload(),
                &mut self.flow.detect_state,
            );
            if let Some(offset) = offset {
                let note = self.flow.windows.get_mut(packet.direction).notes.entry(id);
                note.alerted_after = note.alerted_after.max(offset + 1);
                note.quiet_until = note
                    .quiet_until
                    .max(offset + u64::from(packet.size) + stream::QUIET[packet.direction.index()]);
            }
        }
    }
}
