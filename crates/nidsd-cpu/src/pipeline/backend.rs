//! The public types.

use std::collections::VecDeque;
use std::fmt;
use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use nidsd_automaton::parts::Sorter;
use nidsd_automaton::{Backend, BackendError, Batch, Match, PatternSet};

use super::helper::{Answer, Helper, Request};
use super::partition;

/// A third evens out batches of unequal cost.
const IN_FLIGHT: usize = 3;

/// Large enough to hide the waking of a thread, and small enough that those in flight stay in the cache.
const BATCH_BYTES: usize = 256 << 10;

/// The helpers, which all workers share. They end when it and its back ends have been dropped.
#[derive(Clone)]
pub struct PipelineMatcher {
    patterns: Arc<PatternSet>,
    helpers: Arc<[Helper]>,
}

/// One worker's way to the helpers.
pub struct PipelineBackend {
    /// A copy of each batch, since the helpers can't borrow the caller's, and each helper's answer.
    in_flight: VecDeque<(Arc<Batch>, Vec<Receiver<Answer>>)>,
    spare_batch: Option<Batch>,
    spare_matches: Vec<Vec<Match>>,
    sorter: Sorter,
    matcher: PipelineMatcher,
}

impl PipelineMatcher {
    /// The helpers may run on the cores that the calling thread may.
    pub fn new(patterns: Arc<PatternSet>, helpers: NonZeroUsize) -> io::Result<Self> {
        let parts = partition::divide(&patterns, helpers.get());
        let helpers =
            parts.into_iter().map(|part| Helper::start(&patterns, part)).collect::<Result<_, _>>()?;
        Ok(Self { patterns, helpers })
    }

    /// A back end for one worker. All of them share the helper threads.
    pub fn backend(&self) -> PipelineBackend {
        let (in_flight, spare_batch, spare_matches, sorter) = Default::default();
        PipelineBackend { in_flight, spare_batch, spare_matches, sorter, matcher: self.clone() }
    }
}

impl Backend for PipelineBackend {
    fn patterns(&self) -> &PatternSet {
        &self.matcher.patterns
    }

    fn in_flight_limit(&self) -> usize {
        IN_FLIGHT
    }

    fn preferred_batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError> {
        if self.in_flight.len() == IN_FLIGHT {
            return Err(BackendError::TooManyInFlight);
        }
        let mut copy = self.spare_batch.take().unwrap_or_default();
        copy.copy_from(batch);
        let copy = Arc::new(copy);
        let ask = |helper: &Helper| {
            let (reply, answer) = mpsc::channel();
            helper.ask(Request {
                batch: copy.clone(),
                matches: self.spare_matches.pop().unwrap_or_default(),
                reply,
            });
            answer
        };
        let answers = self.matcher.helpers.iter().map(ask).collect();
        self.in_flight.push_back((copy, answers));
        Ok(())
    }

    fn collect(&mut self, _: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        matches.clear();
        let (copy, answers) = self.in_flight.pop_front().ok_or(BackendError::NothingInFlight)?;
        let parts =
            answers.iter().map(|answer| answer.recv().map_err(|gone| BackendError::Device(gone.into()))?);
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        self.sorter.sort(parts.iter().flatten().copied(), copy.searches().len(), matches);
        copy.confirm_case(&self.matcher.patterns, matches);
        self.spare_matches.extend(parts);
        self.spare_batch = Arc::into_inner(copy);
        Ok(())
    }
}

impl fmt::Debug for PipelineMatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipelineMatcher").field("helpers", &self.helpers.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for PipelineBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipelineBackend").field("in_flight", &self.in_flight.len()).finish_non_exhaustive()
    }
}
