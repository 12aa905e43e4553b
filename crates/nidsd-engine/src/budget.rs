//! How [`Settings::memory`] is divided. What no share names is for the memory that the allocator keeps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nidsd_protocols::{LargeBatchClaim, LargeBatchLock};

use crate::Settings;
use crate::ordered::SharedConditions;

/// What decompression may add to a batch on every worker at once, and the most that it may on one.
const DECOMPRESSED_IN_BATCH: (usize, usize) = (1 << 20, 256 << 20);
/// Offsets into a batch have 32 bits, and one packet can overfill it.
pub(crate) const LARGEST_BATCH: usize = 1 << 30;
/// With its slot in a hash table that may be half empty, and the old table while that grows.
const HOST_ENTRY_BYTES: usize = 256;

impl Settings {
    fn sixteenths(&self, count: usize) -> usize {
        self.memory / 16 * count
    }

    /// The settings for an intake or an ordered stage, where each of `workers` has its own.
    #[must_use]
    pub fn share(&self, workers: usize) -> Self {
        Self { memory: self.memory / workers.max(1), ..self.clone() }
    }

    /// The bytes that all workers together may hold for the flow table, for flows' streams and parsers, for IP
    /// fragments, and for thresholds and host bits.
    pub fn memory_shares(&self) -> [usize; 4] {
        [
            self.sixteenths(4),
            self.sixteenths(5),
            self.fragment_budget(),
            self.host_entry_budget() * HOST_ENTRY_BYTES,
        ]
    }

    pub(crate) fn fragment_budget(&self) -> usize {
        self.fragment_memory.min(self.sixteenths(1))
    }

    /// How much decompression may add to any batch, and to the one large batch. That takes twice as much while it
    /// grows.
    pub(crate) fn decompression_room(&self) -> (usize, usize) {
        let (usual, most) = DECOMPRESSED_IN_BATCH;
        (usual, (self.sixteenths(3) / 2).clamp(2 * usual, most))
    }

    /// Bytes of findings that may wait for their turn in the output.
    pub fn findings_budget(&self) -> usize {
        self.sixteenths(1) / 2
    }

    pub(crate) fn dataset_budget(&self) -> usize {
        self.sixteenths(1) / 2
    }

    /// Host bits, tallies and tags each have a table.
    pub(crate) fn host_table_capacity(&self) -> usize {
        self.host_entry_budget() / if self.reporting.logs.contains("packet") { 3 } else { 2 }
    }

    pub(crate) fn host_entry_budget(&self) -> usize {
        self.max_host_entries.min(self.sixteenths(1) / HOST_ENTRY_BYTES)
    }
}

/// The flows' memory, for workers to share. Slots have a part of their own, since they are never given back.
pub struct Budget {
    slots: Pool,
    contents: Pool,
    large_batch: Arc<LargeBatchLock>,
    conditions: Option<SharedConditions>,
}

/// One worker's claim on a [`Budget`].
pub struct Allowances {
    pub(crate) slots: Allowance,
    pub(crate) contents: Allowance,
    pub(crate) large_batch: Arc<LargeBatchClaim>,
    /// `None` unless it is inline.
    pub(crate) conditions: Option<SharedConditions>,
}

impl Budget {
    pub fn new(settings: &Settings) -> Self {
        let [slots, contents, ..] = settings.memory_shares();
        Self {
            slots: Pool::new(slots),
            contents: Pool::new(contents),
            large_batch: Arc::default(),
            conditions: settings.inline.map(|_| SharedConditions::new(settings)),
        }
    }

    /// For one of `workers`.
    pub fn share(&self, workers: usize) -> Allowances {
        Allowances {
            slots: self.slots.share(workers),
            contents: self.contents.share(workers),
            large_batch: LargeBatchClaim::new(self.large_batch.clone()).into(),
            conditions: self.conditions.clone(),
        }
    }
}

/// Half is split evenly, so that no worker is starved. The other half is lent to those that need more.
struct Pool {
    half: usize,
    unlent: Arc<AtomicUsize>,
}

impl Pool {
    fn new(bytes: usize) -> Self {
        Self { half: bytes / 2, unlent: Arc::new((bytes / 2).into()) }
    }

    fn share(&self, workers: usize) -> Allowance {
        let own = self.half / workers.max(1);
        Allowance { own, limit: own, unlent: self.unlent.clone() }
    }
}

pub(crate) struct Allowance {
    own: usize,
    /// With what it has borrowed.
    limit: usize,

    unlent: Arc<AtomicUsize>,
}

impl Allowance {
    /// Borrowing this much ahead keeps workers from meeting at the pool often.
    const STEP: usize = 256 << 10;

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Whether it reaches to `bytes`, after borrowing if need be.
    #[inline]
    pub fn covers(&mut self, bytes: usize) -> bool {
        bytes <= self.limit || self.borrow(bytes)
    }

    #[cold]
    fn borrow(&mut self, bytes: usize) -> bool {
        let wanted = bytes - self.limit + Self::STEP;
        let take = |unlent: usize| (unlent > 0).then(|| unlent.saturating_sub(wanted));
        self.limit += self.unlent.fetch_update(Relaxed, Relaxed, take).map_or(0, |unlent| unlent.min(wanted));

        bytes <= self.limit
    }

    /// Gives back what it has borrowed far beyond `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        self.give_back(self.own.max(bytes + 2 * Self::STEP));
    }

    fn give_back(&mut self, kept: usize) {
        if kept < self.limit {
            self.unlent.fetch_add(std::mem::replace(&mut self.limit, kept) - kept, Relaxed);
        }
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        self.give_back(self.own);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_worker_borrows_half_but_never_anothers_own() {
        let pool = Pool::new(16 << 20);
        let [mut busy, mut calm] = [(); 2].map(|()| pool.share(4));
        assert!(busy.covers(10 << 20) && !busy.covers((10 << 20) + 1));
        assert!(calm.covers(2 << 20) && !calm.covers(3 << 20));
        busy.shrink_to(5 << 20);
        assert!(calm.covers(6 << 20) && !calm.covers(7 << 20));
        drop(busy);
        assert!(calm.covers(10 << 20));
    }
}
