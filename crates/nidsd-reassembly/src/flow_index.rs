//! From a flow's hash to its slot, by open addressing.
//!
//! Library tables don't say where a hash lands, so its cache line couldn't be fetched ahead of time.

use std::hash::{BuildHasher, RandomState};

use nidsd_types::{Endpoint, FlowKey, prefetch};

const FEWEST_BUCKETS: usize = 64;

/// The same for both of a flow's directions, and unknown to its senders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FlowHash(u32);

#[derive(Clone, Copy)]
struct Bucket {
    hash: FlowHash,
    slot: u32,
}

const EMPTY: Bucket = Bucket { hash: FlowHash(0), slot: u32::MAX };

pub(crate) struct FlowIndex {
    /// The length is a power of two, and at most half are in use.
    buckets: Box<[Bucket]>,
    len: usize,
    seeds: [u64; 5],
}

impl Default for FlowIndex {
    fn default() -> Self {
        let random = RandomState::new();
        Self {
            buckets: [EMPTY; FEWEST_BUCKETS].into(),
            len: 0,
            seeds: std::array::from_fn(|nth| random.hash_one(nth) | 1),
        }
    }
}

#[inline(always)]
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

impl FlowIndex {
    /// The most that a flow takes, just after the table has grown.
    pub const FLOW_BYTES: usize = 4 * size_of::<Bucket>();

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn hash(&self, ends: [Endpoint; 2], scope: u32) -> FlowHash {
        let [low, high, of_port, of_scope, of_sum] = self.seeds;
        let of_end = |Endpoint { address, port }: Endpoint| {
            let upper = (address.0 >> 64) as u64 ^ high ^ u64::from(port).wrapping_mul(of_port);
            folded_product(address.0 as u64 ^ low, upper)
        };
        let sum = of_end(ends[0]).wrapping_add(of_end(ends[1])) ^ u64::from(scope).wrapping_mul(of_scope);
        FlowHash((folded_product(sum, of_sum).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32)
    }

    /// The protocol plays no part: it would tell few flows apart.
    #[inline(always)]
    pub fn hash_key(&self, key: &FlowKey) -> FlowHash {
        self.hash([key.endpoint(0), key.endpoint(1)], key.scope())
    }

    #[inline(always)]
    fn wrap(&self, place: usize) -> usize {
        place & (self.buckets.len() - 1)
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: FlowHash) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.wrap(hash.0 as usize)), size_of::<Bucket>());
    }

    /// The first place from the hash's own on that is empty, or has the hash and a wanted slot.
    #[inline(always)]
    fn place_of(&self, hash: FlowHash, is_wanted: impl Fn(u32) -> bool) -> usize {
        let mut place = self.wrap(hash.0 as usize);
        loop {
            let bucket = self.buckets[place];
            if bucket.slot == EMPTY.slot || (bucket.hash == hash && is_wanted(bucket.slot)) {
                return place;
            }
            place = self.wrap(place + 1);
        }
    }

    #[inline(always)]
    pub fn find(&self, hash: FlowHash, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
        Some(self.buckets[self.place_of(hash, is_wanted)].slot).filter(|&slot| slot != EMPTY.slot)
    }

    pub fn insert(&mut self, hash: FlowHash, slot: u32) {
        self.len += 1;
        if 2 * self.len > self.buckets.len() {
            let larger = vec![EMPTY; 2 * self.buckets.len()].into();
            for bucket in
                std::mem::replace(&mut self.buckets, larger).iter().filter(|bucket| bucket.slot != EMPTY.slot)
            {
                self.buckets[self.place_of(bucket.hash, |_| false)] = *bucket;
            }
        }
        self.buckets[self.place_of(hash, |_| false)] = Bucket { hash, slot };
    }

    /// The slot must be there. Later buckets move up, so that no search ends early at the hole.
    pub fn remove(&mut self, hash: FlowHash, slot: u32) {
        let mut hole = self.place_of(hash, |other| other == slot);
        let mut next = self.wrap(hole + 1);
        while self.buckets[next].slot != EMPTY.slot {
            let behind = |place: usize| self.wrap(next.wrapping_sub(place));
            if behind(self.buckets[next].hash.0 as usize) >= behind(hole) {
                (self.buckets[hole], hole) = (self.buckets[next], next);
            }
            next = self.wrap(next + 1);
        }
        self.buckets[hole] = EMPTY;
        self.len -= 1;
    }
}

#[cfg(test)]
mod tests {
    use nidsd_types::Address;

    use super::*;

    #[test]
    fn crowded_slots_are_found_until_they_are_removed() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut index, mut is_in) = (FlowIndex::default(), [false; 200]);
        // These share hashes, and run past the table's end.
        let hash = |slot: u32| FlowHash((slot % 50).wrapping_sub(20));
        for _ in 0..5000 {
            let slot = random.u32(..200);
            is_in[slot as usize] ^= true;
            if is_in[slot as usize] {
                index.insert(hash(slot), slot)
            } else {
                index.remove(hash(slot), slot)
            }
            for (slot, is_in) in (0..).zip(is_in) {
                assert_eq!(index.find(hash(slot), |other| other == slot), is_in.then_some(slot));
            }
        }
    }

    #[test]
    fn a_sweep_of_addresses_ports_or_scopes_spreads_out() {
        let end = |address: u128, port: u32| Endpoint { address: Address(address), port: port as u16 };
        let sweeps: [&dyn Fn(u32) -> ([Endpoint; 2], u32); 4] = [
            &|nth| ([end(nth.into(), 1), end(7, 80)], 0),
            &|nth| ([end(u128::from(nth) << 112, 1), end(7, 80)], 0),
            &|nth| ([end(1, nth), end(1, !nth >> 1)], 0),
            &|nth| ([end(1, 1), end(7, 80)], nth),
        ];
        for sweep in sweeps {
            let mut index = FlowIndex::default();
            for (slot, (ends, scope)) in (0..16_000).map(sweep).enumerate() {
                assert_eq!(index.hash(ends, scope), index.hash([ends[1], ends[0]], scope));
                index.insert(index.hash(ends, scope), slot as u32);
            }
            assert!(index.buckets.split(|bucket| bucket.slot == EMPTY.slot).all(|run| run.len() < 200));
        }
    }
}
