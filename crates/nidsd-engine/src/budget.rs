//! How [`Settings::memory`] is divided. What no share names is for the rules, the batches, and the memory
//! that the allocator keeps.

use crate::Settings;

/// With its slot in a hash table that may be half empty, and the old table while that grows.
const HOST_ENTRY_BYTES: usize = 256;

impl Settings {
    fn sixteenths(&self, count: usize) -> usize {
        self.memory / 16 * count
    }

    /// The settings for one of `workers` that share the memory.
    #[doc(hidden)]
    #[must_use]
    pub fn share(&self, workers: usize) -> Self {
        Self { memory: self.memory / workers.max(1), ..self.clone() }
    }

    pub(crate) fn fragment_budget(&self) -> usize {
        self.fragment_memory.min(self.sixteenths(1))
    }

    pub(crate) fn host_entry_budget(&self) -> usize {
        self.max_host_entries.min(self.sixteenths(1) / HOST_ENTRY_BYTES)
    }

    /// For flows' slots and all that they hold.
    pub(crate) fn flow_budget(&self) -> usize {
        self.sixteenths(8)
    }

    /// Slots are never given back, so some of the flows' budget is kept from them.
    pub(crate) fn flow_limit(&self, slot_bytes: usize) -> usize {
        self.max_flows.min(self.sixteenths(5) / slot_bytes).max(1)
    }
}
