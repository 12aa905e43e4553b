//! Loads the bytes of the next searches while a filter works on the present one.
//!
//! Searches are taken by group, so they lie far apart. Fetched all at once, they would leave the processor waiting.

use std::ops::Range;

use nidsd_automaton::Batch;
use nidsd_types::prefetch;

/// A filter calls [`Lookahead::advance`] once for this many bytes of its own text.
pub(crate) const STEP: usize = 8 * CACHE_LINE;
const CACHE_LINE: usize = 64;
/// Past a packet's length, the processor's own prefetching has caught up.
const LONGEST_FETCHED: usize = 1600;

pub(crate) struct Lookahead<'a> {
    batch: &'a Batch,
    searches: &'a [u32],
    /// What is left of the search before those.
    bytes: Range<usize>,
    /// It stops after this many, so that what it has fetched is still in the cache when it is needed.
    steps: usize,
}

impl<'a> Lookahead<'a> {
    /// It fetches about `most_bytes` of these searches.
    #[inline(always)]
    pub fn new(batch: &'a Batch, searches: &'a [u32], most_bytes: usize) -> Self {
        Self { batch, searches, bytes: 0..0, steps: most_bytes / STEP }
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        let Some(steps) = self.steps.checked_sub(1) else { return };
        self.steps = steps;
        let mut wanted = STEP;
        while self.bytes.len() < wanted {
            wanted -= self.fetch(self.bytes.len());
            let Some((&next, later)) = self.searches.split_first() else { return self.steps = 0 };
            let range = &self.batch.searches()[next as usize].range;
            (self.bytes, self.searches) = (range.start..range.end.min(range.start + LONGEST_FETCHED), later);
        }
        self.fetch(wanted);
    }

    #[inline(always)]
    fn fetch(&mut self, length: usize) -> usize {
        let start = self.batch.bytes().as_ptr().wrapping_add(self.bytes.start);
        prefetch(start, start.addr() % CACHE_LINE + length);
        self.bytes.start += length;
        length
    }
}
