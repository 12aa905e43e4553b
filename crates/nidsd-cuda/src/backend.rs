//! One thread's way to the GPUs.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use nidsd_automaton::parts::{Selective, Sorter, Tally};
use nidsd_automaton::{Backend, BackendError, Batch, Match, PatternSet};

use crate::device_batch::DeviceBatch;
use crate::matcher::{CudaMatcher, Shared};
use crate::packing::Packing;

/// A device searches one batch while the host fills the other.
const IN_FLIGHT: usize = 2;

/// Makes the driver's calls a small share of the time. Merging makes the launches larger still.
const BATCH_BYTES: usize = 2 << 20;

/// Searches one thread's batches on the GPUs, two at a time.
pub struct CudaBackend {
    in_flight: VecDeque<Submission>,
    packing: Packing,
    sorter: Sorter,
    tally: Tally,
    shared: Arc<Shared>,
}

struct Submission {
    /// The dispatcher's index and its answer, unless there was nothing to search.
    sent: Option<(usize, Receiver<DeviceBatch>)>,
    search_count: usize,
    searched_bytes: u64,
}

impl CudaMatcher {
    /// A back end for one thread.
    pub fn backend(&self) -> CudaBackend {
        let (packing, sorter, tally) = Default::default();
        CudaBackend { in_flight: VecDeque::new(), packing, sorter, tally, shared: self.0.clone() }
    }
}

impl Selective for CudaBackend {
    fn submit_lengths(&mut self, batch: &Batch, lengths: Range<usize>) -> Result<(), BackendError> {
        if self.in_flight.len() == IN_FLIGHT {
            return Err(BackendError::TooManyInFlight);
        }
        let Self { packing, shared, .. } = self;
        batch.validate(&shared.patterns)?;
        shared.health.check()?;
        packing.plan(batch, lengths, &shared.shapes)?;
        let mut sent = None;
        if packing.tile_count > 0 {
            let index = shared.choose_dispatcher();
            let dispatcher = &shared.dispatchers[index];
            let packed = dispatcher
                .take_batch()
                .and_then(|mut packed| packed.pack(batch, packing, &shared.shapes).map(|()| packed));
            sent = Some((index, dispatcher.send(packed.map_err(|error| shared.health.fail(error))?)));
        }
        let (search_count, searched_bytes) = (batch.searches().len(), packing.searched_bytes);
        self.in_flight.push_back(Submission { sent, search_count, searched_bytes });
        Ok(())
    }
}

impl Backend for CudaBackend {
    fn patterns(&self) -> &PatternSet {
        &self.shared.patterns
    }

    fn in_flight_limit(&self) -> usize {
        IN_FLIGHT
    }

    fn preferred_batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError> {
        self.submit_lengths(batch, 0..usize::MAX)
    }

    fn collect(&mut self, batch: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        matches.clear();
        self.tally = Tally::default();
        let submission = self.in_flight.pop_front().ok_or(BackendError::NothingInFlight)?;
        if let Some((index, searched)) = submission.sent {
            let packed = searched.recv().map_err(|_| self.shared.health.error())?;
            self.sorter.sort(packed.matches(), submission.search_count, matches);
            batch.confirm_case(&self.shared.patterns, matches);
            self.tally.dropped_matches = packed.dropped_count();
            self.shared.dispatchers[index].give_back(Some(packed));
        }
        self.tally.searched_bytes = submission.searched_bytes;
        Ok(())
    }

    fn longest_wait(&self) -> Option<Duration> {
        Some(self.shared.longest_wait)
    }

    fn tally(&self) -> Tally {
        self.tally
    }
}

impl Drop for CudaBackend {
    fn drop(&mut self) {
        for (index, _) in self.in_flight.drain(..).filter_map(|submission| submission.sent) {
            self.shared.dispatchers[index].give_back(None);
        }
    }
}

impl fmt::Debug for CudaBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaBackend").field("in_flight", &self.in_flight.len()).finish_non_exhaustive()
    }
}
