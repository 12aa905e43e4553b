//! A worker's part inline: a verdict for each frame.

use std::vec::Drain;

use nidsd_types::{Address, Counter, Frame, Verdict};

use super::Worker;
use crate::inline::Judge;
use crate::{Admitted, Intake};

/// With this many frames waiting, they are judged without being asked for.
const MOST_WAITING: usize = 512;

pub(super) struct Judging {
    judge: Judge,
    /// How many of the worker's findings have been weighed.
    weighed: usize,
    /// On files, a bit for each address pair whose next packet must wait for the verdicts so far. What a flow logs
    /// after it was blocked then doesn't depend on where batches end.
    undecided: Option<u128>,
}

fn bit_of((a, b): (Address, Address)) -> u128 {
    let folded = |address: Address| (address.0 ^ address.0 >> 64) as u64;
    1 << (folded(a).wrapping_add(folded(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57)
}

impl Worker {
    pub(super) fn start_judging(&mut self) {
        let (settings, conditions) = (&self.tracker.settings, self.shared_conditions());
        self.judging = settings.inline.zip(conditions).map(|(policies, conditions)| {
            let undecided = (!settings.is_live()).then_some(0);
            Box::new(Judging { judge: Judge::new(policies, settings, conditions), weighed: 0, undecided })
        });
    }

    /// Whether it gives verdicts.
    pub fn is_inline(&self) -> bool {
        self.judging.is_some()
    }

    fn judging(&mut self) -> &mut Judging {
        self.judging.as_mut().expect("the settings are for inline")
    }

    /// Inspects a frame, whose verdict is then among the next [`Self::verdicts`].
    ///
    /// # Panics
    /// Unless it [is inline](Self::is_inline).
    pub fn judge(&mut self, intake: &mut Intake, frame: Frame<'_>) {
        let signs = |intake: &Intake| {
            [Counter::TunnelTooDeep, Counter::FragmentsEvicted].map(|it| intake.counters()[it])
        };
        let before = signs(intake);
        let mut examine = |packet: &Admitted<'_>| self.examine(packet);
        intake.admit(frame, &mut examine);
        // No frame can wait for later ones to bear its time out.
        intake.flush(&mut examine);
        let after = signs(intake);
        self.add_waiting(intake, [after[0] > before[0], after[1] > before[1]]);
    }

    /// As [`Self::judge`], for a frame that a filter leaves out. It is forwarded.
    pub fn exempt(&mut self, intake: &mut Intake, frame: Frame<'_>) {
        intake.skip(frame, |_| {});
        intake.flush(|_| {});
        self.add_waiting(intake, [false; 2]);
    }

    /// One for each frame since the last call, in order.
    pub fn verdicts(&mut self) -> Drain<'_, Verdict> {
        self.flush();
        self.judging().judge.verdicts.drain(..)
    }

    #[inline(never)]
    fn examine(&mut self, packet: &Admitted<'_>) {
        let bit = self.judging().undecided.map(|undecided| (bit_of(packet.addresses()), undecided));
        if !packet.meta.is_rebuilt() && bit.is_some_and(|(bit, undecided)| bit & undecided != 0) {
            self.flush();
        }
        let can_drop = self.verifier.can_drop();
        self.tracker.guard().can_drop = can_drop;
        self.inspect_as::<true>(packet);
        let has_penalty = self.tracker.guard().docket.passages.last().is_some_and(|it| it.penalty.is_some());
        if let Some(((bit, _), undecided)) = bit.zip(self.judging().undecided.as_mut())
            && (can_drop || has_penalty)
        {
            *undecided |= bit;
        }
    }

    fn add_waiting(&mut self, intake: &Intake, signs: [bool; 2]) {
        let (Some(judging), Some(guard)) = (&mut self.judging, &self.tracker.guard) else { return };
        judging.judge.add(intake.last_number(), &guard.docket, signs, &mut self.tracker.counters);
        if judging.judge.waiting() >= MOST_WAITING {
            self.flush();
        }
    }

    /// Call it between frames, when every batch has been verified.
    #[inline(never)]
    pub(super) fn judge_waiting(&mut self) {
        let (Some(judging), Some(guard)) = (&mut self.judging, &mut self.tracker.guard) else { return };
        let Judging { judge, weighed, undecided } = &mut **judging;
        judge.run(&mut self.findings, *weighed, &mut guard.docket, &mut self.tracker.counters);
        (*weighed, *undecided) = (self.findings.len(), undecided.map(|_| 0));
        for (_, slot) in judge.passed.drain(..).filter(|&(id, slot)| self.tracker.has_flow(id, slot)) {
            self.verifier.pass_flow(slot.index());
        }
    }

    /// Call it before the findings are taken.
    pub(super) fn weigh_findings(&mut self) {
        self.flush();
        self.judging().weighed = 0;
    }

    /// For a new input.
    pub(super) fn forget_rulings(&mut self) {
        self.judging().judge.forget();
        self.tracker.guard().docket.forget();
    }
}
