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
    /// [`Backend::in_flight_limit`](crate::Backend::in_flight_limit) batches are in flight already.
    #[error("too many batches are in flight: collect one first")]
    TooManyInFlight,
    /// There is no batch to collect.
    #[error("no batch is in flight: submit one first")]
    NothingInFlight,
    /// The device or its driver failed.
    #[error(transparent)]
    Device(Box<dyn std::error::Error + Send + Sync>),
    /// The device has failed, and an earlier [`BackendError::Device`] said why, perhaps on another thread.
    #[error("the device failed earlier")]
    DeviceLost,
}
