//! The filter for thousands of patterns: shift-and over hashed four-byte grams, at every second byte.
//!
//! A window is a chain of up to three grams, two bytes apart. A table entry has one bit for each gram of
//! each bucket's chain, and a place is marked when the entries from there on spell out a whole chain.
//! A pattern may start at an even or an odd place, so it has two windows (`?` is any byte):
//!
//! ```text
//! password1   even: pass sswo word   odd: assw swor ord1
//! user        even: user             odd: ?use ser?
//! cmd         even: cmd?             odd: ?cmd
//! ```

use super::marks::{Blocks, Marks};
use super::piece::{Pattern, Piece, bytes_at};
use super::rarity::{Rarity, is_run};
use super::window_index::{Window, WindowIndex};
use crate::lookahead::{Lookahead, STEP};
use crate::vector::{Aligned, BLOCK, GramTable, Vector};

pub(super) const STRIDE: usize = 2;
const LONGEST_CHAIN: usize = 3;
/// With more patterns of three bytes, their false marks cost as much as a second pass.
const MOST_SHORT_PATTERNS: usize = 12;
/// Rows of grams that are hashed at a time. More would only take up cache.
const STRIP_ROWS: usize = STEP / BLOCK;

#[derive(Clone, Copy)]
struct Bucket {
    /// The bit of the first gram, which also names the bucket in a mark. Later grams have lower bits.
    first_bit: u8,
    grams: u8,
    /// The offset and length of the key within the window.
    key: (usize, usize),
}

const EIGHT_BYTES: Bucket = Bucket { first_bit: 2, grams: 3, key: (0, 8) };
const SIX_BYTES: Bucket = Bucket { first_bit: 4, grams: 2, key: (0, 6) };
/// Six bytes, of which the first or the last or both are unknown.
const OVERHANGING: Bucket = Bucket { first_bit: 6, grams: 2, key: (1, 4) };
const FOUR_BYTES: Bucket = Bucket { first_bit: 7, grams: 1, key: (0, 4) };
const BUCKETS: [Bucket; 4] = [EIGHT_BYTES, SIX_BYTES, OVERHANGING, FOUR_BYTES];

/// The bits of each chain's first gram, and of its last.
const FIRST_BITS: u8 = 0b1101_0100;
const LAST_BITS: u8 = 0b1010_1001;

pub(super) struct GramFilter {
    table: GramTable,
    pub index: WindowIndex,
}

pub(super) struct GramScratch {
    slots: Box<[Aligned<[u16; 32]>]>,
    entries: Box<[[u8; 32]]>,
}

impl GramScratch {
    pub fn new(text_len: usize) -> Self {
        let rows = (text_len / STRIDE + 2 * BLOCK).div_ceil(32);
        Self { slots: vec![Aligned([0; 32]); STRIP_ROWS].into(), entries: vec![[0; 32]; rows].into() }
    }
}

impl GramFilter {
    /// Each pattern of three bytes takes hundreds of entries, so it pays only to spare a second pass.
    pub fn takes_all(patterns: &[Pattern<'_>]) -> bool {
        let mut short =
            patterns.iter().map(|(_, bytes)| bytes).filter(|bytes| bytes.len() < Self::SHORTEST_PATTERN);
        short.clone().count() <= MOST_SHORT_PATTERNS && short.all(|bytes| bytes.len() == 3 && !is_run(bytes))
    }

    pub const SHORTEST_PATTERN: usize = 4;

    pub fn new(patterns: &[Pattern<'_>], rarity: &Rarity) -> Self {
        let mut table = GramTable::new(patterns.len());
        let mut key_masks = [0; 8];
        for Bucket { first_bit, key: (offset, len), .. } in BUCKETS {
            key_masks[usize::from(first_bit)] = u64::MAX >> (64 - 8 * len) << (8 * offset);
        }
        let mut windows = Vec::with_capacity(patterns.len() * STRIDE);
        for &pattern in patterns {
            for parity in 0..STRIDE {
                let (bucket, offset) = choose_window(pattern.1, parity, rarity);
                let window = Window { pattern, offset, bucket: bucket.first_bit };
                for link in 0..bucket.grams {
                    let gram = std::array::from_fn(|index| window.byte(usize::from(link) * STRIDE + index));
                    table.add(gram, bucket.first_bit - link);
                }
                windows.push(window);
            }
        }
        table.shrink(false_mark_rate);
        Self { table, index: WindowIndex::new(&windows, key_masks) }
    }

    /// Returns whether any place is marked.
    #[inline(always)]
    pub fn mark(
        &self,
        vector: impl Vector,
        piece: Piece<'_>,
        scratch: &mut GramScratch,
        marks: &mut Marks,
        ahead: &mut Lookahead<'_>,
    ) -> bool {
        // Grams start one byte before the piece, and the last may end one byte after it.
        let count = piece.len / STRIDE;
        let (GramScratch { slots, entries }, rows) = (scratch, count.div_ceil(32));
        for (strip, entries) in entries[..rows].chunks_mut(STRIP_ROWS).enumerate() {
            ahead.advance();
            let text = &piece.text[strip * STRIP_ROWS * BLOCK..];
            vector.look_up_grams(&self.table, text, &mut slots[..entries.len()], entries);
        }
        marks.fill(vector, count, Chains(entries.as_flattened()))
    }
}

/// The share of places in random text that are marked, given the share of entries that have each bit.
fn false_mark_rate(bit_shares: [f64; 8]) -> f64 {
    let chain = |Bucket { first_bit, grams, .. }| {
        (0..grams).map(|link| bit_shares[usize::from(first_bit - link)]).product::<f64>()
    };
    BUCKETS.map(chain).iter().sum()
}

/// The table entries of successive grams.
struct Chains<'a>(&'a [u8]);

impl Blocks for Chains<'_> {
    /// Shift-and, from each chain's last gram back to its first. The compiler vectorises this.
    #[inline(always)]
    fn block_at(&mut self, _: impl Vector, first: usize) -> [u8; BLOCK] {
        let mut matched = [0u8; BLOCK];
        for link in (0..LONGEST_CHAIN).rev() {
            for (matched, entry) in matched.iter_mut().zip(bytes_at::<BLOCK>(self.0, first + link)) {
                *matched = (*matched << 1 | LAST_BITS) & entry;
            }
        }
        matched.iter_mut().for_each(|matched| *matched &= FIRST_BITS);
        matched
    }
}

/// The longest window that starts at an offset of the given parity, and if possible is not a run.
fn choose_window(pattern: &[u8], parity: usize, rarity: &Rarity) -> (Bucket, i16) {
    if pattern.len() == 3 {
        return (FOUR_BYTES, -(parity as i16));
    }
    let inside = |len| rarity.rarest_offset(pattern, len, parity, STRIDE).map(|offset| offset as i16);
    let past_end = i16::try_from(pattern.len()).ok().map(|len| len - 5);
    let option = |rank| match rank {
        0 => Some((EIGHT_BYTES, inside(8)?)),
        1 => Some((SIX_BYTES, inside(6)?)),
        2 => (parity == 1).then_some((OVERHANGING, -1)),
        3 => past_end.filter(|&offset| offset % 2 == parity as i16).map(|offset| (OVERHANGING, offset)),
        _ => Some((FOUR_BYTES, inside(4)?)),
    };
    let has_varied_key = |&(bucket, offset): &(Bucket, i16)| {
        let start = (offset + bucket.key.0 as i16) as usize;
        !is_run(&pattern[start..start + bucket.key.1])
    };
    let mut options = (0..5).filter_map(option);
    let varied = options.clone().find(has_varied_key);
    varied.or_else(|| options.next()).expect("four bytes have a window of either parity")
}
