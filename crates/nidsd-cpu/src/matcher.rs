//! The public types.

use std::sync::Arc;

use nidsd_automaton::{Backend, BackendError, Batch, Match, PatternSet};

use crate::walk;

/// Leaves most of a second-level cache to the tables.
const BATCH_BYTES: usize = 128 << 10;

/// Patterns prepared for the CPU. Clones share them.
#[derive(Clone)]
pub struct CpuMatcher {
    patterns: Arc<PatternSet>,
}

/// Searches batches on the calling thread.
pub struct CpuBackend {
    matcher: CpuMatcher,
    in_flight: bool,
}

impl CpuMatcher {
    /// Prepares each group for this processor.
    pub fn new(patterns: Arc<PatternSet>) -> Self {
        Self { patterns }
    }

    /// A back end for one thread.
    pub fn backend(&self) -> CpuBackend {
        CpuBackend { matcher: self.clone(), in_flight: false }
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
        let patterns = &self.matcher.patterns;
        batch.validate(patterns)?;
        for (index, search) in (0..).zip(batch.searches()) {
            let group = &patterns.groups()[search.group as usize];
            walk::search(group, &batch.bytes()[search.range.clone()], 0, index, matches);
        }
        Ok(())
    }
}
