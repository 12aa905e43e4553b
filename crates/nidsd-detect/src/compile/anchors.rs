//! Finds patterns that have a fixed place by hash look-up, with no scan.
//!
//! A pattern is filed under a hash of its first bytes, or for a suffix its last, cut to one of a few
//! lengths. The four bytes at the anchor, its *head*, say which lengths are worth a probe, and a Bloom filter
//! keeps most probes from reaching the tables. Collisions and the loose case folding only add candidates,
//! which are checked in full anyway.

use foldhash::HashMap;

const KEY_LENGTHS: [usize; 16] = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 22, 27, 36, 48];
const HEAD: usize = 4;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

fn length_class(length: usize) -> usize {
    KEY_LENGTHS.partition_point(|&key| key <= length) - 1
}

/// How many bytes of a pattern its look-up uses.
pub(super) fn key_length(length: usize) -> usize {
    KEY_LENGTHS[length_class(length)]
}

/// Sets the case bit of each byte that has the bit above it, which all letters have.
#[inline]
fn fold_case(bytes: u64) -> u64 {
    bytes | (bytes >> 1 & u64::from_ne_bytes([0x20; 8]))
}

/// Up to four bytes, the first lowest.
#[inline]
fn first_word(bytes: &[u8]) -> u32 {
    match bytes.first_chunk() {
        Some(word) => u32::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)),
    }
}

/// Up to four bytes, the last lowest.
#[inline]
fn last_word(bytes: &[u8]) -> u32 {
    match bytes.last_chunk() {
        Some(word) => u32::from_be_bytes(*word),
        None => bytes.iter().fold(0, |word, &byte| word << 8 | u32::from(byte)),
    }
}

/// Hashes a key on from its head's hash.
#[inline]
fn hash_key(head: u64, key: &[u8]) -> u64 {
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ fold_case(word)).wrapping_mul(MULTIPLIER);
    let seed = head.wrapping_add(key.len() as u64);
    match key.last_chunk::<8>() {
        Some(last) => (key.as_chunks::<8>().0.iter().chain([last]))
            .fold(seed, |hash, word| mix(hash, u64::from_le_bytes(*word))),
        None => mix(seed, u64::from(first_word(key)) << 32 | u64::from(last_word(key))),
    }
}

/// Where patterns are anchored.
#[derive(Clone, Copy)]
struct Place {
    offset: u32,
    /// For heads of one, two, three and four bytes: a bit for each first byte, modulo 32.
    first_bytes: [u32; HEAD],
}

impl Place {
    const END: u32 = u32::MAX;

    fn new(offset: u32) -> Self {
        Self { offset, first_bytes: [0; HEAD] }
    }

    fn add(&mut self, word: u32, key_length: usize) -> Self {
        self.first_bytes[key_length.min(HEAD) - 1] |= 1 << (word % 32);
        *self
    }

    #[inline]
    fn hash_head(self, word: u32, length: usize) -> u64 {
        let head = fold_case((word & u32::MAX >> (8 * (HEAD - length))).into());
        (u64::from(self.offset << 2 ^ length as u32) << 32 | head).wrapping_mul(MULTIPLIER)
    }

    #[inline]
    fn heads(self, word: u32) -> impl Iterator<Item = u64> {
        let mut lengths =
            (0..HEAD).fold(0, |lengths, nth| lengths | (self.first_bytes[nth] >> (word % 32) & 1) << nth);
        std::iter::from_fn(move || {
            let length = (lengths != 0).then_some(lengths.trailing_zeros() as usize + 1)?;
            lengths &= lengths - 1;
            Some(self.hash_head(word, length))
        })
    }
}

/// Three bits in one word for each hash, and a word for every two hashes.
#[derive(Default)]
struct Bloom {
    words: Box<[u64]>,
    shift: u32,
}

impl Bloom {
    fn new(hashes: &[u64]) -> Self {
        let length = (hashes.len() / 2).max(2).next_power_of_two();
        let mut bloom = Self { words: vec![0; length].into(), shift: u64::BITS - length.ilog2() };
        hashes.iter().for_each(|&hash| bloom.words[(hash >> bloom.shift) as usize] |= Self::bits(hash));
        bloom
    }

    #[inline]
    fn bits(hash: u64) -> u64 {
        1 << (hash >> 26 & 63) | 1 << (hash >> 32 & 63) | 1 << (hash >> 38 & 63)
    }

    #[inline]
    fn may_hold(&self, hash: u64) -> bool {
        Self::bits(hash) & !self.words[(hash >> self.shift) as usize] == 0
    }
}

/// Rules out most of the first offsets by their first two bytes. For each byte, bit *n* says that a pattern at
/// offset *n* may start with it, and bit 16 + *n* that one may go on with it.
struct Glance([u32; 256]);

impl Glance {
    const OFFSETS: usize = 16;

    fn add(&mut self, offset: usize, pattern: &[u8]) {
        for (bit, byte) in [(offset, pattern.first()), (Self::OFFSETS + offset, pattern.get(1))] {
            let cases = |byte: &u8| vec![byte.to_ascii_lowercase(), byte.to_ascii_uppercase()];
            for byte in byte.map_or_else(|| (0..=u8::MAX).collect(), cases) {
                self.0[usize::from(byte)] |= 1 << bit;
            }
        }
    }

    /// A bit for each offset that is worth a probe.
    #[inline]
    fn offsets(&self, bytes: &[u8; Self::OFFSETS + 1]) -> u32 {
        let mut bits = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            let (starts, goes_on) = ((1 << at) & 0xffff, ((1 << at) >> 1) << Self::OFFSETS);
            bits |= self.0[usize::from(byte)] & (starts | goes_on);
        }
        bits & bits >> Self::OFFSETS
    }
}

/// Anchored patterns, each standing for a number that the caller gives it.
#[derive(Default)]
pub(super) struct Anchors {
    /// Sorted by offset.
    from_start: Vec<Place>,
    at_end: Option<Place>,
    /// For many offsets only.
    glance: Option<Box<Glance>>,
    /// A bit for each offset that a glance covers and that is in `from_start`.
    near_offsets: u32,
    bloom: Bloom,
    /// For each head, a bit for each key length in use.
    heads: HashMap<u64, u16>,
    keys: HashMap<u64, u32>,
    /// Until it is finished, each pattern's offset and first two bytes.
    openings: Vec<(u32, [u8; 2], usize)>,
}

impl Anchors {
    /// The number of the pattern at `offset`. A new pattern gets `unused`.
    pub fn add_at(&mut self, offset: usize, pattern: &[u8], unused: u32) -> u32 {
        let (key, offset) =
            (&pattern[..key_length(pattern.len())], offset.min(Place::END as usize - 1) as u32);
        let at = self.from_start.binary_search_by_key(&offset, |place| place.offset).unwrap_or_else(|at| {
            self.from_start.insert(at, Place::new(offset));
            at
        });
        let place = self.from_start[at].add(first_word(key), key.len());
        self.openings.push((offset, (first_word(key) as u16).to_le_bytes(), key.len().min(2)));
        self.add(place, first_word(key), key, unused)
    }

    pub fn add_at_end(&mut self, pattern: &[u8], unused: u32) -> u32 {
        let key = &pattern[pattern.len() - key_length(pattern.len())..];
        let place = self.at_end.get_or_insert(Place::new(Place::END)).add(last_word(key), key.len());
        self.add(place, last_word(key), key, unused)
    }

    fn add(&mut self, place: Place, word: u32, key: &[u8], unused: u32) -> u32 {
        let head = place.hash_head(word, key.len().min(HEAD));
        *self.heads.entry(head).or_default() |= 1 << length_class(key.len());
        *self.keys.entry(hash_key(head, key)).or_insert(unused)
    }

    /// Call it after the last pattern is added.
    pub fn finish(mut self) -> Self {
        let openings = std::mem::take(&mut self.openings);
        if self.from_start.len() > 4 {
            let glance = self.glance.insert(Box::new(Glance([0; 256])));
            for (offset, bytes, length) in
                openings.into_iter().filter(|opening| opening.0 < Glance::OFFSETS as u32)
            {
                glance.add(offset as usize, &bytes[..length]);
                self.near_offsets |= 1 << offset;
            }
        }
        Self {
            bloom: Bloom::new(&Vec::from_iter(self.heads.keys().chain(self.keys.keys()).copied())),
            ..self
        }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    #[inline]
    pub fn look_up(&self, bytes: &[u8], mut found: impl FnMut(u32)) {
        let mut rest = &self.from_start[..];
        if let Some((glance, opening)) = self.glance.as_ref().zip(bytes.first_chunk()) {
            let mut offsets = glance.offsets(opening);
            while offsets != 0 {
                let nth = (self.near_offsets & (offsets - 1) & !offsets).count_ones();
                self.look_at(rest[nth as usize], bytes, &mut found);
                offsets &= offsets - 1;
            }
            rest = &rest[self.near_offsets.count_ones() as usize..];
        }
        for &place in rest.iter().take_while(|place| (place.offset as usize) < bytes.len()) {
            self.look_at(place, bytes, &mut found);
        }
        if let Some(place) = self.at_end {
            for head in place.heads(last_word(bytes)).filter(|&head| self.bloom.may_hold(head)) {
                self.follow(head, |length| bytes.get(bytes.len().checked_sub(length)?..), &mut found);
            }
        }
    }

    #[inline]
    fn look_at(&self, place: Place, bytes: &[u8], found: &mut impl FnMut(u32)) {
        let rest = &bytes[place.offset as usize..];
        for head in place.heads(first_word(rest)).filter(|&head| self.bloom.may_hold(head)) {
            self.follow(head, |length| rest.get(..length), found);
        }
    }

    #[inline(never)]
    fn follow<'a>(&self, head: u64, key_of: impl Fn(usize) -> Option<&'a [u8]>, found: &mut impl FnMut(u32)) {
        let mut classes = self.heads.get(&head).copied().unwrap_or(0);
        while let Some(key) =
            KEY_LENGTHS.get(classes.trailing_zeros() as usize).and_then(|&length| key_of(length))
        {
            classes &= classes - 1;
            let hash = hash_key(head, key);
            if self.bloom.may_hold(hash)
                && let Some(&number) = self.keys.get(&hash)
            {
                found(number);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_is_found_in_its_place_in_either_case() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |length| Vec::from_iter((0..length).map(|_| b"abc\0\xff"[random.usize(..5)]));
        let (mut anchors, mut cases) = (Anchors::default(), Vec::new());
        for unused in 0..600 {
            let (before, pattern, after) = (text(unused % 23), text(1 + unused % 60), text(unused % 3));
            let number = match after.len() {
                0 => anchors.add_at_end(&pattern, unused as u32),
                _ => anchors.add_at(before.len(), &pattern, unused as u32),
            };
            cases.push(([before, pattern.to_ascii_uppercase(), after].concat(), number));
        }
        let anchors = anchors.finish();
        for (bytes, number) in cases {
            let mut found = Vec::new();
            anchors.look_up(&bytes, |number| found.push(number));
            assert!(found.contains(&number), "{}", bytes.escape_ascii());
        }
        anchors.look_up(b"something else entirely", |number| panic!("{number} is not there"));
    }
}
