//! Flows by key, with timeouts.
//!
//! A flow ends at a whole second of packet time that follows from its own packets alone, so results
//! don't depend on which flows share a table.

use std::collections::BTreeMap;

use nidsd_types::{Endpoint, FlowKey, prefetch, reserve_slots};

use crate::flow_index::{FlowHash, FlowIndex};

/// Flows by which fetching those that are due runs ahead of ending them.
const DUE_AHEAD: usize = 2;

/// A flow's place in the table. It is given to another flow after this one's removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u32);

impl Slot {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[repr(align(64))]
struct Entry<T> {
    key: FlowKey,
    deadline: u64,
    /// The second under which it is filed in `agenda`, which is never after `deadline`.
    filed_under: u64,
    /// Its place in that second's list.
    filed_at: u32,
    hash: FlowHash,
    value: T,
}

/// A hash table of flows. Putting a deadline off costs one store: the flow is refiled only when its
/// old second comes round.
pub struct FlowTable<T> {
    index: FlowIndex,
    entries: Vec<Option<Entry<T>>>,
    free: Vec<Slot>,
    agenda: BTreeMap<u64, Vec<Slot>>,
    /// No second in `agenda` is before this.
    next_due: u64,
}

impl<T> Default for FlowTable<T> {
    fn default() -> Self {
        Self {
            index: FlowIndex::default(),
            entries: Vec::new(),
            free: Vec::new(),
            agenda: BTreeMap::new(),
            next_due: u64::MAX,
        }
    }
}

#[inline]
fn entry<T>(entries: &[Option<Entry<T>>], slot: Slot) -> &Entry<T> {
    entries[slot.index()].as_ref().expect("a slot is not used after its removal")
}

impl<T> FlowTable<T> {
    /// With its places in the index, and in the agenda and the free list, which may be half empty.
    pub const SLOT_BYTES: usize = size_of::<Entry<T>>() + FlowIndex::FLOW_BYTES + 4 * size_of::<Slot>();

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn find(&self, key: &FlowKey) -> Option<Slot> {
        self.index
            .find(self.index.hash_key(key), |slot| entry(&self.entries, Slot(slot)).key == *key)
            .map(Slot)
    }

    /// Whether this flow has the slot by now.
    #[inline(always)]
    pub fn holds(&self, slot: Slot, key: &FlowKey) -> bool {
        self.entries[slot.index()].as_ref().is_some_and(|entry| entry.key == *key)
    }

    /// The first of three steps that bring a flow into the cache. Each needs what the one before has fetched.
    #[inline(always)]
    pub fn prefetch_place(&self, ends: [Endpoint; 2], scope: u32) -> FlowHash {
        let hash = self.index.hash(ends, scope);
        self.index.prefetch(hash);
        hash
    }

    #[inline(always)]
    pub fn prefetch_flow(&self, hash: FlowHash) -> Option<Slot> {
        self.index.find(hash, |_| true).map(Slot).inspect(|&slot| self.prefetch_slot(slot))
    }

    /// The flow that has the slot by now.
    #[inline(always)]
    pub fn peek(&self, slot: Slot) -> Option<&T> {
        Some(&self.entries[slot.index()].as_ref()?.value)
    }

    #[inline(always)]
    fn prefetch_slot(&self, slot: Slot) {
        prefetch(self.entries.as_ptr().wrapping_add(slot.index()), size_of::<Entry<T>>());
    }

    #[inline]
    pub fn get_mut(&mut self, slot: Slot) -> (&FlowKey, &mut T) {
        let entry = self.entry_mut(slot);
        (&entry.key, &mut entry.value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &T)> {
        (0..).zip(&self.entries).filter_map(|(at, entry)| Some((Slot(at), &entry.as_ref()?.value)))
    }

    /// The most flows that it has held at once. Their memory is kept for later ones.
    pub fn slots(&self) -> usize {
        self.entries.len()
    }

    /// Adds a flow that isn't in the table, to end at the second `deadline`.
    pub fn insert(&mut self, key: FlowKey, deadline: u64, value: T) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            let slots = self.entries.len() + 1;
            reserve_slots(&mut self.entries, slots);
            self.entries.push(None);
            Slot(self.entries.len() as u32 - 1)
        });
        let hash = self.index.hash_key(&key);
        self.entries[slot.index()] = Some(Entry { key, deadline, filed_under: 0, filed_at: 0, hash, value });
        self.index.insert(hash, slot.0);
        if let Some(next) = self.free.last() {
            self.prefetch_slot(*next);
        }
        self.file(slot);
        slot
    }

    pub fn remove(&mut self, slot: Slot) {
        self.unfile(slot);
        self.index.remove(entry(&self.entries, slot).hash, slot.0);
        self.entries[slot.index()] = None;
        self.free.push(slot);
    }

    #[inline]
    pub fn set_deadline(&mut self, slot: Slot, deadline: u64) {
        let entry = self.entry_mut(slot);
        entry.deadline = deadline;
        if deadline < entry.filed_under {
            self.unfile(slot);
            self.file(slot);
        }
    }

    /// False if no flow is due by the second `now`.
    #[inline(always)]
    pub fn may_have_due(&self, now: u64) -> bool {
        self.next_due <= now
    }

    /// The flow with the earliest deadline, and that deadline, if it is no later than the second `now`.
    /// `prepare` is shown flows that may soon follow it.
    #[inline]
    pub fn first_due(&mut self, now: u64, prepare: impl Fn(&T)) -> Option<(Slot, u64)> {
        if self.may_have_due(now) { self.search_agenda(now, prepare) } else { None }
    }

    #[inline(never)]
    fn search_agenda(&mut self, now: u64, prepare: impl Fn(&T)) -> Option<(Slot, u64)> {
        loop {
            let earliest = self.agenda.first_key_value();
            let first = earliest.and_then(|(&second, slots)| Some((*slots.last()?, second)));
            self.next_due = first.map_or(u64::MAX, |(_, second)| second);
            let (slot, second) = first.filter(|&(_, second)| second <= now)?;
            let coming = |ahead: usize| earliest?.1.iter().nth_back(ahead).copied();
            coming(2 * DUE_AHEAD).into_iter().for_each(|slot| self.prefetch_slot(slot));
            if let Some(Entry { hash, value, .. }) = coming(DUE_AHEAD).map(|slot| entry(&self.entries, slot))
            {
                self.index.prefetch(*hash);
                prepare(value);
            }
            if entry(&self.entries, slot).deadline == second {
                return first;
            }
            self.unfile(slot);
            self.file(slot);
        }
    }

    #[inline]
    fn entry_mut(&mut self, slot: Slot) -> &mut Entry<T> {
        self.entries[slot.index()].as_mut().expect("a slot is not used after its removal")
    }

    fn file(&mut self, slot: Slot) {
        let second = entry(&self.entries, slot).deadline;
        let slots = self.agenda.entry(second).or_default();
        let at = slots.len() as u32;
        slots.push(slot);
        self.next_due = self.next_due.min(second);
        let entry = self.entry_mut(slot);
        (entry.filed_under, entry.filed_at) = (second, at);
    }

    fn unfile(&mut self, slot: Slot) {
        let &Entry { filed_under, filed_at, .. } = entry(&self.entries, slot);
        let Some(slots) = self.agenda.get_mut(&filed_under) else { return };
        slots.swap_remove(filed_at as usize);
        if let Some(&moved) = slots.get(filed_at as usize) {
            self.entry_mut(moved).filed_at = filed_at;
        } else if slots.is_empty() {
            self.agenda.remove(&filed_under);
        }
    }
}

#[cfg(test)]
mod tests {
    use nidsd_types::Endpoint;

    use super::*;

    fn key(port: u16) -> FlowKey {
        FlowKey::new(6, Endpoint { port, ..Endpoint::default() }, Endpoint::default(), 0).0
    }

    #[test]
    fn flows_end_exactly_when_a_plain_map_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut table, mut model) = (FlowTable::default(), BTreeMap::new());
        let mut ended = 0;
        for now in 0..2000 {
            while let Some((slot, deadline)) = table.first_due(now, |_| ()) {
                assert_eq!((model.remove(table.get_mut(slot).1), deadline), (Some(now), now));
                table.remove(slot);
                ended += 1;
            }
            assert!(model.values().all(|&deadline| deadline > now));
            for _ in 0..5 {
                let (port, deadline) = (random.u16(..100), now + random.u64(1..40));
                match table.find(&key(port)) {
                    Some(slot) => table.set_deadline(slot, deadline),
                    None => drop(table.insert(key(port), deadline, port)),
                }
                model.insert(port, deadline);
            }
            assert_eq!(table.len(), model.len());
        }
        assert!(ended > 1000);
    }
}
