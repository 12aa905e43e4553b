//! Keeps a worker's flows within their budget.

use nidsd_detect::{Order, Verifier};
use nidsd_reassembly::{FlowTable, Slot};
use nidsd_types::{Counter, Counters, EndReason, Timestamp};

use super::flow::Flow;
use super::tracker::Tracker;

const SLOT_BYTES: usize = FlowTable::<Flow>::SLOT_BYTES + Verifier::SLOT_BYTES;

impl Tracker {
    #[inline]
    fn memory_held(&self, verifier: &Verifier) -> usize {
        self.memory + verifier.memory()
    }

    #[inline]
    pub fn is_over_budget(&mut self, verifier: &Verifier) -> bool {
        let held = self.memory_held(verifier);
        !self.allowances.contents.covers(held)
    }

    pub fn return_spare_memory(&mut self, verifier: &Verifier) {
        let held = self.memory_held(verifier);
        self.allowances.contents.shrink_to(held);
    }

    #[inline]
    pub(super) fn has_room_for_a_flow(&mut self) -> bool {
        let flows = self.flows.len() + 1;
        flows <= self.settings.max_flows && self.allowances.slots.covers(flows * SLOT_BYTES)
    }

    /// The flows that hold the most for the longest, enough of them to free an eighth of the allowance. So the
    /// cost of looking at every flow is spread over that much growth.
    pub fn least_valuable(&self, verifier: &Verifier, now: Timestamp) -> Vec<Slot> {
        let unacknowledged =
            |slot| self.normalizer.as_ref().map_or(0, |normalizer| normalizer.memory_of(slot));
        let held = |slot: Slot, flow: &Flow| {
            flow.charged as usize + verifier.memory_of(slot.index()) + unacknowledged(slot)
        };
        let mut holders: Vec<_> = (self.flows.iter())
            .map(|(slot, flow)| (held(slot, flow), flow.idle_seconds(now) + 1, slot))
            .filter(|&(bytes, ..)| bytes > 0)
            .collect();
        holders.sort_by_key(|&(bytes, idle, _)| std::cmp::Reverse((bytes as u64).saturating_mul(idle)));
        let mut excess = self.memory_held(verifier).saturating_sub(self.allowances.contents.limit() / 8 * 7);
        let is_needed = |&(bytes, ..): &(usize, u64, Slot)| {
            let before = excess;
            excess = excess.saturating_sub(bytes);
            before > 0
        };
        holders.into_iter().take_while(is_needed).map(|(.., slot)| slot).collect()
    }

    /// Has what the flow holds inspected, and forgets it. Its later packets are picked up midstream.
    pub fn shed(&mut self, slot: Slot, order: Order) {
        self.counters[Counter::FlowsShed] += 1;
        self.note_shedding(slot);
        self.end_flow(slot, order, EndReason::Evicted);
    }

    /// What has been counted so far, with the present levels.
    pub fn snapshot(&self, verifier: &Verifier) -> Counters {
        let mut counters = self.counters.clone();
        counters[Counter::FlowsActive] = self.flows.len() as u64;
        counters[Counter::FlowMemory] = (self.flows.slots() * SLOT_BYTES) as u64;
        counters[Counter::TcpMemory] = self.memory_held(verifier).saturating_sub(self.stream_memory) as u64;
        counters[Counter::ReassemblyMemory] = self.stream_memory as u64;
        counters
    }
}
