//! A map of bounded size whose entries expire.

use std::hash::Hash;

use foldhash::HashMap;
use nidsd_types::Timestamp;

pub(crate) struct Table<K, V> {
    entries: HashMap<K, (Timestamp, V)>,
    capacity: usize,
    /// Expired entries are swept when there are this many entries.
    sweep_at: usize,
    /// Entries dropped before they expired.
    pub evicted: u64,
}

impl<K: Hash + Eq, V: Default> Table<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: HashMap::default(), capacity: capacity.max(2), sweep_at: 0, evicted: 0 }
    }

    pub fn contains(&self, key: &K, now: Timestamp) -> bool {
        self.entries.get(key).is_some_and(|(expiry, _)| now < *expiry)
    }

    pub fn get_mut(&mut self, key: &K, now: Timestamp) -> Option<&mut V> {
        self.entries.get_mut(key).filter(|(expiry, _)| now < *expiry).map(|(_, value)| value)
    }

    /// The live entry, or a new one that lasts until `expiry`.
    pub fn entry(&mut self, key: K, now: Timestamp, expiry: Timestamp) -> &mut V {
        if self.entries.len() >= self.sweep_at {
            self.sweep(now);
        }
        let entry = self.entries.entry(key).or_insert_with(|| (expiry, V::default()));
        if entry.0 <= now {
            *entry = (expiry, V::default());
        }
        &mut entry.1
    }

    pub fn remove(&mut self, key: &K) {
        self.entries.remove(key);
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        (self.sweep_at, self.evicted) = (0, 0);
    }

    /// Drops what has expired. If that frees too little, the half that expires first goes too.
    fn sweep(&mut self, now: Timestamp) {
        self.entries.retain(|_, (expiry, _)| now < *expiry);
        let live = self.entries.len();
        if live > self.capacity / 4 * 3 {
            let mut expiries: Vec<_> = self.entries.values().map(|&(expiry, _)| expiry).collect();
            let median = *expiries.select_nth_unstable(live / 2).1;
            self.entries.retain(|_, (expiry, _)| median < *expiry);
            self.evicted += (live - self.entries.len()) as u64;
        }
        self.sweep_at = (2 * self.entries.len()).max(4096).min(self.capacity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_starts_again_when_it_has_expired() {
        let (mut table, at) = (Table::<u8, u32>::new(100), Timestamp::from_seconds);
        *table.entry(1, at(0), at(10)) += 5;
        assert_eq!(*table.entry(1, at(9), at(19)), 5);
        assert!(table.contains(&1, at(9)) && !table.contains(&1, at(10)));
        assert_eq!((*table.entry(1, at(10), at(20)), table.evicted), (0, 0));
    }

    #[test]
    fn a_full_table_drops_the_entries_that_expire_first_and_counts_them() {
        let (mut table, at) = (Table::<u64, ()>::new(100), Timestamp::from_seconds);
        (1..=1000).for_each(|key| *table.entry(key, at(0), at(key)) = ());
        let kept = Vec::from_iter((1..=1000).filter(|key| table.contains(key, at(0))));
        assert!((50..=100).contains(&kept.len()) && kept[0] == table.evicted + 1);
    }
}
