//! Patterns on every chosen GPU.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use nidsd_automaton::PatternSet;
use nidsd_automaton::parts::Guards;

use crate::device::Device;
use crate::dispatcher::Dispatcher;
use crate::error::Health;
use crate::tables::{Shape, Tables};
use crate::{CudaError, device_count};

/// How a [`CudaMatcher`] uses the GPUs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CudaOptions {
    /// The GPUs to use, by the driver's numbers. With none, all.
    pub devices: Vec<u32>,
    /// How long a part-filled batch may wait for more.
    pub longest_wait: Duration,
    /// What may drop the matches of guarded searches.
    pub guards: Guards,
}

impl Default for CudaOptions {
    fn default() -> Self {
        Self { devices: Vec::new(), longest_wait: Duration::from_millis(2), guards: Guards::default() }
    }
}

/// One copy of the tables on each GPU, and a thread for each that feeds it.
///
/// Clones and back ends share them, and the last to be dropped frees them. Once a driver call has failed,
/// every batch does.
#[derive(Clone)]
pub struct CudaMatcher(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub patterns: Arc<PatternSet>,
    pub shapes: Vec<Shape>,
    pub dispatchers: Vec<Dispatcher>,
    pub health: Arc<Health>,
    pub longest_wait: Duration,
    turn: AtomicUsize,
}

impl CudaMatcher {
    /// Loads the driver, builds every group's automaton and copies them to every GPU.
    pub fn new(patterns: impl Into<Arc<PatternSet>>) -> Result<Self, CudaError> {
        Self::with_options(patterns, &CudaOptions::default())
    }

    /// [`Self::new`] with choices.
    pub fn with_options(
        patterns: impl Into<Arc<PatternSet>>,
        options: &CudaOptions,
    ) -> Result<Self, CudaError> {
        let (patterns, count) = (patterns.into(), device_count()?);
        if let Some(&number) = options.devices.iter().find(|&&number| number >= count) {
            return Err(CudaError::NoSuchDevice { number, count });
        }
        let Tables { words, shapes } = Tables::new(&patterns, &options.guards)?;
        let (health, longest_wait) = (Arc::<Health>::default(), options.longest_wait);
        let dispatchers = (0..count)
            .filter(|number| options.devices.is_empty() || options.devices.contains(number))
            .map(|number| Dispatcher::start(Device::open(number, &words)?, longest_wait, health.clone()))
            .collect::<Result<_, _>>()?;
        Ok(Self(Arc::new(Shared {
            patterns,
            shapes,
            dispatchers,
            health,
            longest_wait,
            turn: AtomicUsize::new(0),
        })))
    }

    /// The product name of each GPU in use.
    pub fn device_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.dispatchers.iter().map(|dispatcher| dispatcher.device.name.as_str())
    }
}

impl Shared {
    /// The least loaded dispatcher, where being on another NUMA node counts as one batch. Equals take turns.
    pub fn choose_dispatcher(&self) -> usize {
        let count = self.dispatchers.len();
        let first = self.turn.fetch_add(1, Ordering::Relaxed) % count;
        let cost = |&index: &usize| {
            let dispatcher = &self.dispatchers[index];
            dispatcher.load() + usize::from(!dispatcher.device.numa.has_current_thread())
        };
        (first..count).chain(0..first).min_by_key(cost).unwrap_or(first)
    }
}

impl fmt::Debug for CudaMatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaMatcher")
            .field("devices", &Vec::from_iter(self.device_names()))
            .finish_non_exhaustive()
    }
}
