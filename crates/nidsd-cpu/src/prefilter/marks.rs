//! What a filter hands on: for each place that it tried, the buckets that may have a window there.

use crate::vector::{Aligned, BLOCK, Vector};

pub(super) struct Marks {
    /// A bit for each bucket, for each place.
    buckets: Box<[Aligned<[u8; BLOCK]>]>,
    /// A bit for each place whose mark is not zero.
    marked: Box<[u64]>,
    block_count: usize,
}

impl Marks {
    pub fn new(capacity: usize) -> Self {
        let blocks = capacity.div_ceil(BLOCK);
        Self {
            buckets: vec![Aligned([0; BLOCK]); blocks].into(),
            marked: vec![0; blocks].into(),
            block_count: 0,
        }
    }

    /// Takes the marks of `count` places from `filter`. Returns whether any is set.
    #[inline(always)]
    pub fn fill(&mut self, vector: impl Vector, count: usize, mut filter: impl Blocks) -> bool {
        let blocks = self.buckets[..count.div_ceil(BLOCK)].iter_mut().zip(&mut self.marked);
        for (block, (Aligned(buckets), marked)) in blocks.enumerate() {
            let made = filter.block_at(vector, block * BLOCK);
            (*buckets, *marked) = (made, vector.nonzero(&made));
        }
        self.end_at(count)
    }

    /// Room for the marks of `count` places. Call [`Self::note_marked`] once it is filled.
    #[inline(always)]
    pub fn blocks_for(&mut self, count: usize) -> &mut [Aligned<[u8; BLOCK]>] {
        &mut self.buckets[..count.div_ceil(BLOCK)]
    }

    /// Returns whether any of `count` places is marked.
    #[inline(always)]
    pub fn note_marked(&mut self, vector: impl Vector, count: usize) -> bool {
        for (Aligned(buckets), marked) in self.buckets[..count.div_ceil(BLOCK)].iter().zip(&mut self.marked) {
            *marked = vector.nonzero(buckets);
        }
        self.end_at(count)
    }

    #[inline(always)]
    fn end_at(&mut self, count: usize) -> bool {
        self.block_count = count.div_ceil(BLOCK);
        if let Some(last) = self.marked[..self.block_count].last_mut() {
            *last &= u64::MAX >> (self.block_count * BLOCK - count);
        }
        self.marked().iter().fold(0, |any, marked| any | marked) != 0
    }

    #[inline(always)]
    pub fn buckets_at(&self, place: usize) -> u8 {
        self.buckets[place / BLOCK].0[place % BLOCK]
    }

    #[inline(always)]
    pub fn marked(&self) -> &[u64] {
        &self.marked[..self.block_count]
    }
}

/// Makes marks. A closure would not be sure to be inlined, and so to get the vector instructions.
pub(super) trait Blocks {
    /// The marks of the places from `first`.
    fn block_at(&mut self, vector: impl Vector, first: usize) -> [u8; BLOCK];
}

/// The positions of the ones in `bits`, from the lowest.
#[inline(always)]
pub(super) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
