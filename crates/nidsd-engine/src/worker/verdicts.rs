//! A worker's part inline: a verdict for each frame.

use std::vec::Drain;

use nidsd_types::{Address, Counter, Frame, Verdict};

use super::Worker;
use crate::inline::{IntakeLimits, VerdictStage};
use crate::{Admitted, Intake};

/// With this many frames waiting, they get their verdicts without being asked for.
const MOST_WAITING: usize = 512;

pub(super) struct InlineWork {
    stage: VerdictStage,
    /// How many of the worker's findings have been through the verdict stage.
    decided: usize,
    /// On files, a bit for each address pair whose next packet must wait for the verdicts so far. What a flow logs
    /// after it was blocked then doesn't depend on where batches end.
    undecided: Option<u128>,
}

fn bit_of((a, b): (Address, Address)) -> u128 {
    let folded = |address: Address| (address.0 ^ address.0 >> 64) as u64;
    1 << (folded(a).wrapping_add(folded(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57)
}

impl Worker {
    pub(super) fn start_inline(&mut self) {
        let (settings, conditions) = (&self.tracker.settings, self.shared_conditions());
        self.inline = settings.inline.zip(conditions).map(|(policies, conditions)| {
            let undecided = (!settings.is_live()).then_some(0);
            Box::new(InlineWork {
                stage: VerdictStage::new(policies, settings, conditions),
                decided: 0,
                undecided,
            })
        });
    }

    /// Whether it gives verdicts.
    pub fn is_inline(&self) -> bool {
        self.inline.is_some()
    }

    fn inline(&mut self) -> &mut InlineWork {
        self.inline.as_mut().expect("the settings are for inline")
    }

    /// Inspects a frame, whose verdict is then among the next [`Self::verdicts`].
    ///
    /// # Panics
    /// Unless it [is inline](Self::is_inline).
    pub fn inspect_inline(&mut self, intake: &mut Intake, frame: Frame<'_>) {
        let counts = |intake: &Intake| {
            [Counter::TunnelTooDeep, Counter::FragmentsEvicted].map(|it| intake.counters()[it])
        };
        let before = counts(intake);
        let mut inspect_packet_inline = |packet: &Admitted<'_>| self.inspect_packet_inline(packet);
        intake.admit(frame, &mut inspect_packet_inline);
        // No frame can wait for later ones to bear its time out.
        intake.flush(&mut inspect_packet_inline);
        let after = counts(intake);
        self.add_waiting(
            intake,
            IntakeLimits { is_too_deep: after[0] > before[0], evicted_fragments: after[1] > before[1] },
        );
    }

    /// As [`Self::inspect_inline`], for a frame that a filter leaves out. It is forwarded.
    pub fn skip_inline(&mut self, intake: &mut Intake, frame: Frame<'_>) {
        intake.skip(frame, |_| {});
        intake.flush(|_| {});
        self.add_waiting(intake, IntakeLimits::default());
    }

    /// One for each frame since the last call, in order.
    pub fn verdicts(&mut self) -> Drain<'_, Verdict> {
        self.flush();
        self.inline().stage.verdicts.drain(..)
    }

    #[inline(never)]
    fn inspect_packet_inline(&mut self, packet: &Admitted<'_>) {
        let bit = self.inline().undecided.map(|undecided| (bit_of(packet.addresses()), undecided));
        // A flow that times out, or that an ICMP error is about, must be known to be blocked if it is.
        let needs_verdicts = bit.is_some_and(|(bit, undecided)| bit & undecided != 0)
            || self.tracker.may_end_flows(packet.meta.stamp.clock)
            || packet.packet.quoted().is_some();
        if needs_verdicts && !packet.meta.is_rebuilt() {
            self.flush();
        }
        let can_drop = self.verifier.can_drop();
        self.tracker.normalizer().can_drop = can_drop;
        self.inspect_as::<true>(packet);
        let has_action = self.tracker.normalizer().state.notes.last().is_some_and(|it| it.action.is_some());
        if let Some(((bit, _), undecided)) = bit.zip(self.inline().undecided.as_mut())
            && (can_drop || has_action)
        {
            *undecided |= bit;
        }
    }

    fn add_waiting(&mut self, intake: &Intake, limits: IntakeLimits) {
        let (Some(inline), Some(normalizer)) = (&mut self.inline, &self.tracker.normalizer) else { return };
        inline.stage.add(intake.last_number(), &normalizer.state, limits, &mut self.tracker.counters);
        if inline.stage.waiting() >= MOST_WAITING {
            self.flush();
        }
    }

    /// Call it between frames, when every batch has been verified.
    #[inline(never)]
    pub(super) fn decide_waiting(&mut self) {
        let (Some(inline), Some(normalizer)) = (&mut self.inline, &mut self.tracker.normalizer) else {
            return;
        };
        let InlineWork { stage, decided, undecided } = &mut **inline;
        stage.run(&mut self.findings, *decided, &mut normalizer.state, &mut self.tracker.counters);
        (*decided, *undecided) = (self.findings.len(), undecided.map(|_| 0));
        for (_, slot) in stage.passed.drain(..).filter(|&(id, slot)| self.tracker.has_flow(id, slot)) {
            self.verifier.pass_flow(slot.index());
        }
    }

    /// Call it before the findings are taken.
    pub(super) fn decide_findings(&mut self) {
        self.flush();
        self.inline().decided = 0;
    }

    /// For a new input.
    pub(super) fn forget_blocked_flows(&mut self) {
        self.inline().stage.forget();
        self.tracker.normalizer().state.forget();
    }
}
