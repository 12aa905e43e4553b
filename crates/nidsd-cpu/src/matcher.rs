//! The public types.

use std::ops::Range;
use std::sync::Arc;

use nidsd_automaton::parts::{Selective, Sorter};
use nidsd_automaton::{Backend, BackendError, Batch, Layout, Match, PatternSet, Search};

use crate::filter::{Filter, Scratch};
use crate::vector::{InstructionSet, Task, Vector};
use crate::walk;

/// Leaves most of a second-level cache to the tables.
const BATCH_BYTES: usize = 128 << 10;

/// Patterns prepared for the CPU. Clones share them.
#[derive(Clone)]
pub struct CpuMatcher {
    patterns: Arc<PatternSet>,
    /// One for each group, or none at all when a layout was asked for.
    filters: Arc<[Filter]>,
    instruction_set: InstructionSet,
}

/// Searches batches on the calling thread.
pub struct CpuBackend {
    matcher: CpuMatcher,
    scratch: Scratch,
    order: Vec<u32>,
    /// The matches in that order.
    unsorted: Vec<Match>,
    sorter: Sorter,
    /// The lengths of the searches to make in the batch in flight.
    in_flight: Option<Range<usize>>,
}

impl CpuMatcher {
    /// Prepares each group for this processor.
    pub fn new(patterns: impl Into<Arc<PatternSet>>) -> Self {
        Self::with_instruction_set(patterns.into(), InstructionSet::detect())
    }

    pub(crate) fn with_instruction_set(patterns: Arc<PatternSet>, instruction_set: InstructionSet) -> Self {
        let filters = match patterns.layout() {
            Layout::Auto => patterns.groups().iter().map(Filter::new).collect(),
            _ => Arc::default(),
        };
        Self { patterns, filters, instruction_set }
    }

    /// A back end for one thread.
    pub fn backend(&self) -> CpuBackend {
        CpuBackend {
            matcher: self.clone(),
            scratch: Scratch::new(&self.filters),
            order: Vec::new(),
            unsorted: Vec::new(),
            sorter: Sorter::default(),
            in_flight: None,
        }
    }
}

impl Selective for CpuBackend {
    fn submit_lengths(&mut self, _: &Batch, lengths: Range<usize>) -> Result<(), BackendError> {
        if self.in_flight.is_some() {
            return Err(BackendError::TooManyInFlight);
        }
        self.in_flight = Some(lengths);
        Ok(())
    }
}

impl Backend for CpuBackend {
    fn patterns(&self) -> &PatternSet {
        &self.matcher.patterns
    }

    fn in_flight_limit(&self) -> usize {
        1
    }

    fn preferred_batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError> {
        self.submit_lengths(batch, 0..usize::MAX)
    }

    fn collect(&mut self, batch: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        matches.clear();
        let lengths = self.in_flight.take().ok_or(BackendError::NothingInFlight)?;
        let Self { matcher, scratch, order, unsorted, sorter, .. } = self;
        batch.validate(&matcher.patterns)?;
        order_by_group(batch, order);
        let is_in_order = order.is_sorted();
        unsorted.clear();
        let found = if is_in_order { &mut *matches } else { &mut *unsorted };
        matcher.instruction_set.run(SearchBatch { matcher, scratch, batch, lengths, order, matches: found });
        if !is_in_order {
            sorter.sort(unsorted.iter().copied(), order.len(), matches);
        }
        Ok(())
    }
}

/// Lists the searches so that those of one group are together, and find its tables in the cache.
fn order_by_group(batch: &Batch, order: &mut Vec<u32>) {
    let mut starts = [0u32; 256];
    let bin = |search: &Search| search.group as usize % 256;
    batch.searches().iter().for_each(|search| starts[bin(search)] += 1);
    starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
    order.resize(batch.searches().len(), 0);
    for (index, search) in (0..).zip(batch.searches()) {
        order[starts[bin(search)] as usize] = index;
        starts[bin(search)] += 1;
    }
}

struct SearchBatch<'a> {
    matcher: &'a CpuMatcher,
    scratch: &'a mut Scratch,
    batch: &'a Batch,
    lengths: Range<usize>,
    order: &'a [u32],
    matches: &'a mut Vec<Match>,
}

impl Task for SearchBatch<'_> {
    #[inline(always)]
    fn run(self, vector: impl Vector) {
        let Self { matcher, scratch, batch, lengths, order, matches } = self;
        for &index in order {
            let search = &batch.searches()[index as usize];
            let group = &matcher.patterns.groups()[search.group as usize];
            let range = search.range.clone();
            if !lengths.contains(&range.len()) {
                continue;
            }
            let Some(filter) = matcher.filters.get(search.group as usize) else {
                walk::search(group, &batch.bytes()[range], 0, index, matches);
                continue;
            };
            let mut from = 0;
            while from < range.len() {
                let to = range.len().min(from + filter.piece_len());
                if filter
                    .search(vector, scratch, (batch.bytes(), range.start), from..to, index, matches)
                    .is_err()
                {
                    walk::search(group, &batch.bytes()[range.start..][..to], from, index, matches);
                }
                from = to;
            }
        }
    }
}
