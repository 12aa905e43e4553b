//! The gram filter's table: for each hash of four bytes, the places in chains where they may stand.

use std::cmp::Ordering;

use nidsd_automaton::parts::fold_case;

const SMALLEST: usize = 1 << 10;
const LARGEST: usize = 1 << 16;

/// What a first-level data cache holds, at the least.
const CACHE_BYTES: usize = 32 << 10;

/// The share of false marks that is worth paying to halve a table of this length.
fn rate_worth_halving(length: usize) -> f64 {
    match length.cmp(&CACHE_BYTES) {
        Ordering::Greater => 0.01,
        // The text, and often another thread, need the cache too.
        Ordering::Equal => 0.005,
        Ordering::Less => 0.0005,
    }
}

pub(crate) struct GramTable {
    /// The length is a power of two, from `SMALLEST` to `LARGEST`.
    entries: Vec<u8>,
}

impl GramTable {
    /// Of the outer bytes only the low nibbles count, so that an unknown one costs just 16 entries.
    pub const HASHED_BITS: u32 = 0x0fff_ff0f;
    pub const MULTIPLIER: u32 = 0x9e37_79b1;

    pub fn new(pattern_count: usize) -> Self {
        Self { entries: vec![0; (pattern_count * 128).next_power_of_two().clamp(SMALLEST, LARGEST)] }
    }

    /// Sets `bit` for a gram, of which one outer byte may be unknown.
    pub fn add(&mut self, gram: [Option<u8>; 4], bit: u8) {
        for nibble in 0..if gram.contains(&None) { 16 } else { 1 } {
            let slot = self.slot(u32::from_le_bytes(gram.map(|byte| byte.unwrap_or(nibble))));
            self.entries[slot] |= 1 << bit;
        }
    }

    /// Halves the table while that pays. `false_mark_rate` is given the share of entries with each bit.
    pub fn shrink(&mut self, false_mark_rate: impl Fn([f64; 8]) -> f64) {
        while self.entries.len() > SMALLEST {
            let (low, high) = self.entries.split_at(self.entries.len() / 2);
            let halved: Vec<u8> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            // Sums that fit a byte take a quarter of the vector steps.
            let in_chunk =
                |chunk: &[u8; 128], bit| chunk.iter().fold(0, |sum, entry| sum + (entry >> bit & 1));
            let with_bit =
                |bit| halved.as_chunks().0.iter().map(|it| u32::from(in_chunk(it, bit))).sum::<u32>();
            let shares = std::array::from_fn(|bit| f64::from(with_bit(bit)) / halved.len() as f64);
            if false_mark_rate(shares) > rate_worth_halving(self.entries.len()) {
                break;
            }
            self.entries = halved;
        }
    }

    #[inline(always)]
    pub fn entries(&self) -> &[u8] {
        &self.entries
    }

    #[inline(always)]
    pub fn slot(&self, gram: u32) -> usize {
        ((fold_case(gram.into()) as u32 & Self::HASHED_BITS).wrapping_mul(Self::MULTIPLIER) >> 16) as usize
            & (self.entries.len() - 1)
    }
}
