//! Flows by key, with timeouts.
//!
//! A flow ends at a whole second of packet time that follows from its own packets alone, so results
//! don't depend on which flows share a table.

use std::collections::BTreeMap;

use nidsd_types::{Endpoint, FlowKey, prefetch, reserve_slots};

use crate::flow_index::{FlowHash, FlowIndex};

/// While flows are timed out one by one, the flow this many places further on is prefetched.
const PREFETCH_DISTANCE: usize = 2;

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
    /// The second under which `timers` lists it, which is never after `deadline`.
    timer_second: u64,
    /// Its place in that second's list.
    timer_index: u32,
    hash: FlowHash,
    value: T,
}

/// A hash table of flows. Postponing a deadline costs one store: the flow is rescheduled only when its
/// old deadline comes.
pub struct FlowTable<T> {
    index: FlowIndex,
    entries: Vec<Option<Entry<T>>>,
    free: Vec<Slot>,
    /// The flows to look at in each second.
    timers: BTreeMap<u64, Vec<Slot>>,
    /// No second in `timers` is before this.
    next_due: u64,
}

impl<T> Default for FlowTable<T> {
    fn default() -> Self {
        Self {
            index: FlowIndex::default(),
            entries: Vec::new(),
            free: Vec::new(),
            timers: BTreeMap::new(),
            next_due: u64::MAX,
        }
    }
}

#[inline]
fn entry<T>(entries: &[Option<Entry<T>>], slot: Slot) -> &Entry<T> {
    entries[slot.index()].as_ref().expect("a slot is not used after its removal")
}

impl<T> FlowTable<T> {
    /// The memory of one flow: its entry, and its share of the index, the timers and the free list. The last
    /// two may be half empty.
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

    /// Whether `slot` still belongs to the flow with this key.
    #[inline(always)]
    pub fn holds(&self, slot: Slot, key: &FlowKey) -> bool {
        self.entries[slot.index()].as_ref().is_some_and(|entry| entry.key == *key)
    }

    /// Prefetches a flow's bucket in the index. [`Self::prefetch_flow`] and then [`Self::peek`] should follow,
    /// each a few packets later, since each reads what the step before it has fetched.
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

    /// Whichever flow is in the slot now, if any.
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
        self.entries[slot.index()] =
            Some(Entry { key, deadline, timer_second: 0, timer_index: 0, hash, value });
        self.index.insert(hash, slot.0);
        if let Some(next) = self.free.last() {
            self.prefetch_slot(*next);
        }
        self.schedule(slot);
        slot
    }

    pub fn remove(&mut self, slot: Slot) {
        self.unschedule(slot);
        self.index.remove(entry(&self.entries, slot).hash, slot.0);
        self.entries[slot.index()] = None;
        self.free.push(slot);
    }

    #[inline]
    pub fn set_deadline(&mut self, slot: Slot, deadline: u64) {
        let entry = self.entry_mut(slot);
        entry.deadline = deadline;
        if deadline < entry.timer_second {
            self.unschedule(slot);
            self.schedule(slot);
        }
    }

    /// False if no flow is due by the second `now`.
    #[inline(always)]
    pub fn may_have_due(&self, now: u64) -> bool {
        self.next_due <= now
    }

    /// The flow with the earliest deadline, and that deadline, if it is no later than the second `now`.
    /// `prepare` is called on flows that may be due next, so that the caller can prefetch what they own.
    #[inline]
    pub fn first_due(&mut self, now: u64, prepare: impl Fn(&T)) -> Option<(Slot, u64)> {
        if self.may_have_due(now) { self.search_timers(now, prepare) } else { None }
    }

    #[inline(never)]
    fn search_timers(&mut self, now: u64, prepare: impl Fn(&T)) -> Option<(Slot, u64)> {
        loop {
            let earliest = self.timers.first_key_value();
            let first = earliest.and_then(|(&second, slots)| Some((*slots.last()?, second)));
            self.next_due = first.map_or(u64::MAX, |(_, second)| second);
            let (slot, second) = first.filter(|&(_, second)| second <= now)?;
            let coming = |ahead: usize| earliest?.1.iter().nth_back(ahead).copied();
            coming(2 * PREFETCH_DISTANCE).into_iter().for_each(|slot| self.prefetch_slot(slot));
            if let Some(Entry { hash, value, .. }) =
                coming(PREFETCH_DISTANCE).map(|slot| entry(&self.entries, slot))
            {
                self.index.prefetch(*hash);
                prepare(value);
            }
            if entry(&self.entries, slot).deadline == second {
                return first;
            }
            self.unschedule(slot);
            self.schedule(slot);
        }
    }

    #[inline]
    fn entry_mut(&mut self, slot: Slot) -> &mut Entry<T> {
        self.entries[slot.index()].as_mut().expect("a slot is not used after its removal")
    }

    fn schedule(&mut self, slot: Slot) {
        let second = entry(&self.entries, slot).deadline;
        let slots = self.timers.entry(second).or_default();
        let at = slots.len() as u32;
        slots.push(slot);
        self.next_due = self.next_due.min(second);
        let entry = self.entry_mut(slot);
        (entry.timer_second, entry.timer_index) = (second, at);
    }

    fn unschedule(&mut self, slot: Slot) {
        let &Entry { timer_second, timer_index, .. } = entry(&self.entries, slot);
        let Some(slots) = self.timers.get_mut(&timer_second) else { return };
        slots.swap_remove(timer_index as usize);
        if let Some(&moved) = slots.get(timer_index as usize) {
            self.entry_mut(moved).timer_index = timer_index;
        } else if slots.is_empty() {
            self.timers.remove(&timer_second);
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
