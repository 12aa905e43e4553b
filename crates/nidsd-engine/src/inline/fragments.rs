//! Keeps a receiver from joining fragments into any datagram but the one that was inspected.
//!
//! Fragments are forwarded as they come, and the one that completes a datagram gets that datagram's verdict.

use nidsd_reassembly::DatagramKey;
use nidsd_types::Timestamp;

use super::FragmentNote;
use crate::ordered::{Table, after};

/// Hosts wait for a datagram's fragments for longer than the first figure, and for less than the second.
const SHORTEST_WAIT: u32 = 14;
const LONGEST_WAIT: u32 = 125;

#[derive(Default)]
struct Datagram {
    /// The time and the TTL of its first fragment.
    first: Option<(Timestamp, u8)>,
    /// Some of its fragments may not get as far as others.
    is_uneven: bool,
    /// Its receiver may hold fragments of it, and must get no more.
    is_spoilt: bool,
}

pub(super) struct FragmentPolicy {
    datagrams: Table<DatagramKey, Datagram>,
    /// Receivers may hold fragments that have been forgotten here until then.
    blind_until: Timestamp,
}

impl FragmentPolicy {
    pub fn new(capacity: usize) -> Self {
        Self { datagrams: Table::new(capacity), blind_until: Timestamp::default() }
    }

    pub fn clear(&mut self) {
        self.datagrams.clear();
        self.blind_until = Timestamp::default();
    }

    /// Notes that fragments were forgotten for lack of memory.
    pub fn lose_track(&mut self, now: Timestamp) {
        self.blind_until = after(now, LONGEST_WAIT);
    }

    pub fn has_lost_track(&self, now: Timestamp) -> bool {
        now < self.blind_until
    }

    /// Whether the fragment may go on, if no rule is against it.
    pub fn admits(&mut self, fragment: &FragmentNote, now: Timestamp) -> bool {
        let datagram = self.datagrams.entry(fragment.key, now, after(now, SHORTEST_WAIT + LONGEST_WAIT));
        let (since, hop_limit) = *datagram.first.get_or_insert((now, fragment.hop_limit));
        datagram.is_uneven |= hop_limit != fragment.hop_limit;
        let admits = !datagram.is_spoilt && !fragment.overlaps && now <= after(since, SHORTEST_WAIT);
        if std::mem::take(&mut self.datagrams.evicted) > 0 {
            self.lose_track(now);
        }
        admits
    }

    /// Notes what became of the fragment's frame.
    pub fn settle(&mut self, fragment: &FragmentNote, is_forwarded: bool, completes: bool, now: Timestamp) {
        let Some(datagram) = self.datagrams.get_mut(&fragment.key, now) else { return };
        datagram.is_spoilt |= !is_forwarded || (completes && datagram.is_uneven);
        if completes && !datagram.is_spoilt {
            self.datagrams.remove(&fragment.key);
        }
    }
}
