//! The public types.

use std::sync::Arc;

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
    in_flight: bool,
}

impl CpuMatcher {
    /// Prepares each group for this processor.
    pub fn new(patterns: Arc<PatternSet>) -> Self {
        Self::with_instruction_set(patterns, InstructionSet::detect())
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
            in_flight: false,
        }
    }
}

impl Backend for CpuBackend {
    fn in_flight_limit(&self) -> usize {
        1
    }

    fn preferred_batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn submit(&mut self, _: &Batch) -> Result<(), BackendError> {
        match std::mem::replace(&mut self.in_flight, true) {
            true => Err(BackendError::TooManyInFlight),
            false => Ok(()),
        }
    }

    fn collect(&mut self, batch: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        matches.clear();
        if !std::mem::take(&mut self.in_flight) {
            return Err(BackendError::NothingInFlight);
        }
        let Self { matcher, scratch, order, .. } = self;
        batch.validate(&matcher.patterns)?;
        order_by_group(batch, order);
        matcher.instruction_set.run(SearchBatch { matcher, scratch, batch, order, matches });
        if !order.is_sorted() {
            matches.sort_by_key(|found| found.search);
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
    order: &'a [u32],
    matches: &'a mut Vec<Match>,
}

impl Task for SearchBatch<'_> {
    #[inline(always)]
    fn run(self, vector: impl Vector) {
        let Self { matcher, scratch, batch, order, matches } = self;
        for &index in order {
            let search = &batch.searches()[index as usize];
            let group = &matcher.patterns.groups()[search.group as usize];
            let range = search.range.clone();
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
