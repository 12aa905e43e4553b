//! The filter for hundreds of patterns, where a processor can look up 64 bytes at once in a table of 128.
//!
//! It is eight Bloom filters side by side, one for each bucket. A probe hashes two or three bytes of a window to a
//! slot of its own table, and a place is marked for the buckets that all probes accept. The tables stay in registers,
//! so the text is the only memory that it reads. They are small, so each pattern takes the window and the bucket that
//! add the fewest false marks.

use super::marks::Marks;
use super::piece::{FRONT_PAD, Pattern, Piece};
use super::rarity::Rarity;
use super::window_index::{Window, WindowIndex};
use crate::lookahead::{Lookahead, STEP};
use crate::vector::{
    Aligned, BLOCK, BUCKETS, PERMUTE_SLOTS, PERMUTE_WIDTH, PROBES, PermuteTables, Vector, permute_slots,
};

/// What one set of tables holds well. Past two sets, the gram filter is the faster.
const PATTERNS_A_SET: usize = 850;
const MOST_SETS: usize = 2;
/// The same share of marks in random text costs as much as the gram filter would.
const MOST_FALSE_MARKS: f32 = 0.006;
/// A window has one of these lengths, and a bucket holds about so many patterns that are too short for the next.
const SHORT_WINDOWS: [(usize, usize); 2] = [(3, 12), (4, 28)];
/// Windows start among this many leading bytes.
const OFFSETS: usize = 20;
/// Tables are taken for fuller by this many slots, or the first patterns would spread with no regard to the later.
const FILL_BIAS: f32 = 16.0;

pub(super) struct PermuteFilter {
    sets: Box<[PermuteTables]>,
    pub index: WindowIndex,
}

/// A set of tables that is being filled.
#[derive(Clone)]
struct Set {
    tables: PermuteTables,
    /// By probe and bucket, the share of slots that accept it, with the bias. It is 1 for a probe that is not used.
    shares: [[f32; BUCKETS]; PROBES.len()],
}

const SLOT_SHARE: f32 = 1.0 / PERMUTE_SLOTS as f32;

/// For each entry of a table, what taking its slot adds to each bucket's share.
static GROWTH: [[f32; BUCKETS]; 256] = {
    let (mut growth, mut nth) = ([[0.0; _]; _], 0);
    while nth < 256 * BUCKETS {
        let (entry, bucket) = (nth / BUCKETS, nth % BUCKETS);
        growth[entry][bucket] = if entry >> bucket & 1 == 0 { SLOT_SHARE } else { 0.0 };
        nth += 1;
    }
    growth
};

impl Set {
    fn new(lengths: [usize; BUCKETS]) -> Self {
        let is_unused = |probe: &[usize], bucket: usize| probe.iter().any(|&at| at >= lengths[bucket]);
        let unused = |probe| (0..BUCKETS).map(|bucket| u8::from(is_unused(probe, bucket)) << bucket).sum();
        let share = |probe, bucket| if is_unused(probe, bucket) { 1.0 } else { FILL_BIAS * SLOT_SHARE };
        Self {
            tables: Aligned(PROBES.map(|probe| [unused(probe); _])),
            shares: PROBES.map(|probe| std::array::from_fn(|bucket| share(probe, bucket))),
        }
    }

    /// By bucket, the share of random places that it would accept with these slots added.
    fn rates_with(&self, slots: [u8; PROBES.len()]) -> [f32; BUCKETS] {
        let mut rates = [1.0; BUCKETS];
        for ((table, shares), slot) in self.tables.0.iter().zip(&self.shares).zip(slots) {
            let growth = &GROWTH[usize::from(table[usize::from(slot) % PERMUTE_SLOTS])];
            (0..BUCKETS).for_each(|bucket| rates[bucket] *= shares[bucket] + growth[bucket]);
        }
        rates
    }

    fn rates(&self) -> [f32; BUCKETS] {
        std::array::from_fn(|bucket| self.shares.iter().map(|shares| shares[bucket]).product())
    }

    fn add(&mut self, slots: [u8; PROBES.len()], bucket: usize) {
        for ((table, shares), slot) in self.tables.0.iter_mut().zip(&mut self.shares).zip(slots) {
            let entry = &mut table[usize::from(slot)];
            shares[bucket] += GROWTH[usize::from(*entry)][bucket];
            *entry |= 1 << bucket;
        }
    }

    fn false_mark_rate(&self) -> f32 {
        let share = |table: &[u8], bucket| {
            table.iter().filter(|&entry| entry >> bucket & 1 != 0).count() as f32 * SLOT_SHARE
        };
        (0..BUCKETS).map(|bucket| self.tables.0.iter().map(|it| share(it, bucket)).product::<f32>()).sum()
    }
}

/// The slots of the window that `bytes` start with. A short bucket ignores those that reach past the bytes' end.
fn slots_of(bytes: &[u8]) -> [u8; PROBES.len()] {
    permute_slots(&std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

/// The length of each bucket's windows, or `None` if the short patterns would leave too few buckets for the others.
fn bucket_lengths(patterns: &[Pattern<'_>], sets: usize) -> Option<[usize; BUCKETS]> {
    let (mut lengths, mut taken) = ([PERMUTE_WIDTH; BUCKETS], 0);
    for ((length, capacity), next) in SHORT_WINDOWS.into_iter().zip([SHORT_WINDOWS[1].0, PERMUTE_WIDTH]) {
        let count = patterns.iter().filter(|(_, bytes)| (length..next).contains(&bytes.len())).count();
        let buckets = count.div_ceil(capacity * sets);
        lengths[..BUCKETS - 2].get_mut(taken..taken + buckets)?.fill(length);
        taken += buckets;
    }
    Some(lengths)
}

impl PermuteFilter {
    pub const SHORTEST_PATTERN: usize = SHORT_WINDOWS[0].0;

    /// `None` if the patterns are too many for it.
    pub fn new(patterns: &[Pattern<'_>], rarity: &Rarity) -> Option<Self> {
        (patterns.len().div_ceil(PATTERNS_A_SET)..=MOST_SETS)
            .find_map(|sets| Self::with_sets(patterns, rarity, sets))
    }

    fn with_sets<'a>(patterns: &[Pattern<'a>], rarity: &Rarity, sets: usize) -> Option<Self> {
        let lengths = bucket_lengths(patterns, sets)?;
        let (mut sets, mut patterns) = (vec![Set::new(lengths); sets], patterns.to_vec());
        // Those with the fewest windows choose first.
        patterns.sort_by_key(|(_, bytes)| bytes.len());
        let place = |pattern: Pattern<'a>| {
            let (set, bucket, offset) = cheapest_place(pattern.1, &sets, lengths, rarity);
            sets[set].add(slots_of(&pattern.1[offset..]), bucket);
            Window { pattern, offset: offset as i16, bucket: bucket as u8 }
        };
        let windows = Vec::from_iter(patterns.into_iter().map(place));
        (sets.iter().map(Set::false_mark_rate).sum::<f32>() <= MOST_FALSE_MARKS).then(|| Self {
            sets: sets.iter().map(|set| set.tables).collect(),
            index: WindowIndex::new(&windows, lengths.map(|length| u64::MAX >> (64 - 8 * length))),
        })
    }

    /// Returns whether any place is marked.
    #[inline(always)]
    pub fn mark(
        &self,
        vector: impl Vector,
        piece: Piece<'_>,
        marks: &mut Marks,
        ahead: &mut Lookahead<'_>,
    ) -> bool {
        let count = FRONT_PAD + piece.len;
        for (strip, marks) in marks.blocks_for(count).chunks_mut(STEP / BLOCK).enumerate() {
            ahead.advance();
            for (nth, tables) in self.sets.iter().enumerate() {
                vector.look_up_permutes(tables, &piece.text[strip * STEP..], marks, nth > 0);
            }
        }
        marks.note_marked(vector, count)
    }
}

/// The set, the bucket and the offset with which a pattern adds the fewest marks: by chance, or by its window's being
/// in the traffic.
fn cheapest_place(
    pattern: &[u8],
    sets: &[Set],
    lengths: [usize; BUCKETS],
    rarity: &Rarity,
) -> (usize, usize, usize) {
    let before: [_; MOST_SETS] = std::array::from_fn(|set| sets.get(set).map(Set::rates).unwrap_or_default());
    let longest =
        lengths.into_iter().filter(|&length| length <= pattern.len()).max().unwrap_or(pattern.len());
    let (mut least, mut best) = (f32::INFINITY, (0, lengths.partition_point(|&length| length < longest), 0));
    for (offset, window) in pattern.windows(longest).enumerate().take(OFFSETS) {
        let chance = rarity.chance(window);
        if chance >= least {
            continue;
        }
        let slots = slots_of(window);
        for (set, (after, before)) in sets.iter().map(|set| set.rates_with(slots)).zip(&before).enumerate() {
            for bucket in (0..BUCKETS).filter(|&bucket| lengths[bucket] == longest) {
                let cost = after[bucket] - before[bucket] + chance;
                if cost < least {
                    (least, best) = (cost, (set, bucket, offset));
                }
            }
        }
    }
    best
}
