//! Opens the GPUs for a rule set.

use std::sync::{Arc, Mutex};

use nidsd_automaton::{Backend, BackendError, Batch, Match, PatternSet};
use nidsd_cpu::{CpuBackend, CpuMatcher};
use nidsd_cuda::offload::{Offloader, measure_threshold};
use nidsd_cuda::{CudaError, CudaMatcher, CudaOptions};
use nidsd_detect::Ruleset;

use super::choices::GpuSettings;
use crate::error::Error;

pub(super) enum Matcher {
    Always(CudaMatcher),
    /// With the shortest buffer that is worth sending.
    UnderLoad(CudaMatcher, usize),
    Unusable(Unusable),
}

impl Matcher {
    pub fn always(rules: &Ruleset, settings: &GpuSettings) -> Result<Self, Error> {
        open(rules, settings).map(Self::Always).map_err(|error| Error::Gpu(error.to_string()))
    }

    /// `None` if there is no GPU, or the CPU is always the faster.
    pub fn where_it_pays(
        rules: &Ruleset,
        settings: &GpuSettings,
        cpu: impl FnOnce() -> CpuBackend,
    ) -> Result<Option<Self>, Error> {
        let measured = match open(rules, settings) {
            Ok(gpu) if settings.min_bytes.is_some() => Ok((settings.min_bytes, gpu)),
            Ok(gpu) => measure_threshold(&mut cpu(), &mut gpu.backend()).map(|threshold| (threshold, gpu)),
            Err(CudaError::NoDriver(_) | CudaError::NoDevice) => return Ok(None),
            Err(error @ CudaError::NoSuchDevice { .. }) => return Err(Error::Gpu(error.to_string())),
            Err(error) => Err(error.into()),
        };
        Ok(match measured {
            Ok((threshold, gpu)) => threshold.map(|threshold| Self::UnderLoad(gpu, threshold)),
            Err(error) => {
                let (patterns, reason) = (rules.patterns().clone(), Arc::new(Mutex::new(Some(error))));
                Some(Self::Unusable(Unusable { patterns, reason }))
            }
        })
    }

    pub fn backend(&self, cpu: &CpuMatcher) -> Box<dyn Backend> {
        match self {
            Self::Always(gpu) => Box::new(gpu.backend()),
            Self::UnderLoad(gpu, threshold) => {
                Box::new(Offloader::new(cpu.backend(), gpu.backend(), *threshold))
            }
            Self::Unusable(unusable) => Box::new(unusable.clone()),
        }
    }
}

fn open(rules: &Ruleset, settings: &GpuSettings) -> Result<CudaMatcher, CudaError> {
    // Guards are slow to build, so first see that they have a use.
    nidsd_cuda::device_count()?;
    let mut options = CudaOptions::default();
    (options.devices, options.longest_wait) = (settings.devices.clone(), settings.longest_wait);
    if settings.regexes {
        options.guards = rules.guards();
    }
    CudaMatcher::with_options(rules.patterns().clone(), &options)
}

/// A GPU that is there but would not open. It refuses its first batch, and so is reported and replaced like one
/// that fails later.
#[derive(Clone)]
pub(super) struct Unusable {
    patterns: Arc<PatternSet>,
    /// The first worker takes it.
    reason: Arc<Mutex<Option<BackendError>>>,
}

impl Backend for Unusable {
    fn patterns(&self) -> &PatternSet {
        &self.patterns
    }

    fn in_flight_limit(&self) -> usize {
        1
    }

    fn preferred_batch_bytes(&self) -> usize {
        1
    }

    fn submit(&mut self, _: &Batch) -> Result<(), BackendError> {
        Err(self.reason.lock().ok().and_then(|mut reason| reason.take()).unwrap_or(BackendError::DeviceLost))
    }

    fn collect(&mut self, _: &Batch, _: &mut Vec<Match>) -> Result<(), BackendError> {
        Err(BackendError::NothingInFlight)
    }
}
