//! The public types.

use std::sync::Arc;

use nidsd_automaton::{Backend, BackendError, Batch, Layout, Match, PatternSet};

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
        CpuBackend { matcher: self.clone(), scratch: Scratch::new(&self.filters), in_flight: false }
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
        let Self { matcher, scratch, .. } = self;
        batch.validate(&matcher.patterns)?;
        matcher.instruction_set.run(SearchBatch { matcher, scratch, batch, matches });
        Ok(())
    }
}

struct SearchBatch<'a> {
    matcher: &'a CpuMatcher,
    scratch: &'a mut Scratch,
    batch: &'a Batch,
    matches: &'a mut Vec<Match>,
}

impl Task for SearchBatch<'_> {
    #[inline(always)]
    fn run(self, vector: impl Vector) {
        let Self { matcher, scratch, batch, matches } = self;
        for (index, search) in (0..).zip(batch.searches()) {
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
