//! What every back end offers.

use crate::Batch;

/// One occurrence of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Match {
    /// The search's index in its batch.
    pub search: u32,
    /// The pattern's index within its group.
    pub pattern: u32,
    /// The offset past the last matched byte, from the start of the search's range.
    pub end: u32,
}

/// Searches batches for one thread, possibly while that thread does something else.
pub trait Backend: Send {
    /// How many batches may be submitted and not yet collected.
    fn in_flight_limit(&self) -> usize;

    /// The size of batch that this back end is most efficient with. Any size works.
    fn preferred_batch_bytes(&self) -> usize;

    /// Starts on `batch`, which must stay unchanged until it is collected. After an error, `batch` is
    /// not in flight.
    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError>;

    /// Replaces the contents of `matches` with those of the oldest submitted batch, which the caller
    /// passes again. Every occurrence appears exactly once, sorted by search and in any order within
    /// one. The oldest batch is no longer in flight afterwards, even after an error.
    fn collect(&mut self, batch: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError>;
}

/// Why a batch was not searched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BackendError {
    /// A search names a group that does not exist.
    #[error("search {search} names a group that the pattern set lacks")]
    UnknownGroup {
        /// The search's index.
        search: u32,
    },
    /// A search's range is reversed or ends past the arena.
    #[error("the range of search {search} is not within the batch's bytes")]
    BadRange {
        /// The search's index.
        search: u32,
    },
    /// An offset or a count does not fit 32 bits.
    #[error("the batch is too large for 32-bit offsets")]
    BatchTooLarge,
    /// [`Backend::in_flight_limit`] batches are in flight already.
    #[error("too many batches are in flight: collect one first")]
    TooManyInFlight,
    /// There is no batch to collect.
    #[error("no batch is in flight: submit one first")]
    NothingInFlight,
    /// The device or its driver failed.
    #[error(transparent)]
    Device(Box<dyn std::error::Error + Send + Sync>),
}
