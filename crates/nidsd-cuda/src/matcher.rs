//! The public types.

use std::sync::Arc;

use nidsd_automaton::{Backend, BackendError, Batch, Match, PatternSet};

use crate::CudaError;
use crate::device::Device;
use crate::lane::Lane;
use crate::packing::Packing;

/// The device searches one batch while the host fills the other.
const LANES: usize = 2;

/// Enough to make the fixed cost of the copies and the launch a small share.
const BATCH_BYTES: usize = 4 << 20;

/// Patterns on the first GPU. Clones share the one copy of the tables.
#[derive(Clone)]
pub struct CudaMatcher {
    patterns: Arc<PatternSet>,
    device: Arc<Device>,
}

/// Searches one thread's batches on the GPU, two at a time.
pub struct CudaBackend {
    /// Dropped before `matcher`, whose context and tables they use.
    lanes: [Lane; LANES],
    oldest: usize,
    in_flight: usize,
    packing: Packing,
    matcher: CudaMatcher,
}

impl CudaMatcher {
    /// Loads the driver, builds every group's automaton and copies them to the device.
    pub fn new(patterns: Arc<PatternSet>) -> Result<Self, CudaError> {
        Ok(Self { device: Arc::new(Device::open(&patterns)?), patterns })
    }

    /// A back end for one thread, with streams and buffers of its own.
    pub fn backend(&self) -> Result<CudaBackend, CudaError> {
        self.device.enter()?;
        let lanes = [Lane::new()?, Lane::new()?];
        Ok(CudaBackend { lanes, oldest: 0, in_flight: 0, packing: Packing::default(), matcher: self.clone() })
    }

    /// The GPU's product name.
    pub fn device_name(&self) -> &str {
        &self.device.name
    }
}

impl Backend for CudaBackend {
    fn patterns(&self) -> &PatternSet {
        &self.matcher.patterns
    }

    fn in_flight_limit(&self) -> usize {
        LANES
    }

    fn preferred_batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError> {
        if self.in_flight == LANES {
            return Err(BackendError::TooManyInFlight);
        }
        let CudaMatcher { patterns, device } = &self.matcher;
        self.packing.plan(batch, patterns)?;
        device.enter()?;
        self.lanes[(self.oldest + self.in_flight) % LANES].start(device, batch.bytes(), &self.packing)?;
        self.in_flight += 1;
        Ok(())
    }

    fn collect(&mut self, _: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        matches.clear();
        self.in_flight = self.in_flight.checked_sub(1).ok_or(BackendError::NothingInFlight)?;
        let lane = &mut self.lanes[self.oldest];
        self.oldest = (self.oldest + 1) % LANES;
        self.matcher.device.enter()?;
        lane.finish(&self.matcher.device, matches)?;
        matches.sort_unstable_by_key(|found| found.search);
        Ok(())
    }
}

impl Drop for CudaBackend {
    fn drop(&mut self) {
        // The lanes need the context. Should this fail, releasing the context frees what they held.
        let _ = self.matcher.device.enter();
    }
}
