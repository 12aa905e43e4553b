//! A map of bounded size whose entries expire.

use std::hash::Hash;

use foldhash::HashMap;
use nidsd_types::Timestamp;

pub(super) struct Table<K, V> {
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
