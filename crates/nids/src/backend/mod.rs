//! The choice of what searches the fast patterns.

#[cfg_attr(not(feature = "cuda"), path = "no_gpu.rs")]
mod gpu;

use std::num::NonZeroUsize;
use std::time::Duration;

use nidsd_automaton::Layout;
use nidsd_cpu::CpuMatcher;
use nidsd_cpu::pipeline::PipelineMatcher;
use nidsd_detect::Ruleset;

use crate::{EngineBuilder, Error};

/// What searches the fast patterns. The alerts are the same on each.
///
/// If a GPU fails mid-run, the CPU takes over and nothing is lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, with vector code where it has it.
    #[default]
    Cpu,
    /// NVIDIA GPUs, with a thread for each. Needs the `cuda` feature.
    Cuda,
    /// The CPU, and any GPUs for the work that they do faster.
    Auto,
}

/// How GPUs are used. None of it changes an alert.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuSettings {
    /// The GPUs to use, by the driver's numbers. With none, all.
    pub devices: Vec<u32>,
    /// How long a part-filled batch may wait for more.
    pub longest_wait: Duration,
    /// Under [`Backend::Auto`], shorter buffers stay on the CPU. `None` measures it while building.
    pub min_bytes: Option<usize>,
    /// Run rules' regexes on the GPU, ahead of the exact check. Building takes longer.
    pub regexes: bool,
}

impl Default for GpuSettings {
    fn default() -> Self {
        Self { devices: Vec::new(), longest_wait: Duration::from_millis(2), min_bytes: None, regexes: true }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub layout: Layout,
    backend: Backend,
    gpu: GpuSettings,
    helpers: usize,
}

impl EngineBuilder {
    /// The layout of the Aho-Corasick tables.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.search.layout = layout;
        self
    }

    /// What searches the fast patterns.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.search.backend = backend;
        self
    }

    /// How GPUs are used, if any are.
    pub fn gpu(mut self, settings: GpuSettings) -> Self {
        self.search.gpu = settings;
        self
    }

    /// Where no GPU is used, starts this many threads that search for all scanners, each for a part of the
    /// patterns. With 0, the default, a scanner searches on its own thread.
    pub fn helpers(mut self, count: usize) -> Self {
        self.search.helpers = count;
        self
    }
}

type Boxed = Box<dyn nidsd_automaton::Backend>;

/// The tables and threads that an engine's workers share. They last until its last back end is dropped.
pub(crate) struct Matchers(Kind);

enum Kind {
    Cpu(CpuMatcher),
    Pipeline(PipelineMatcher),
    Gpu(gpu::Matcher, CpuMatcher),
}

impl Matchers {
    pub fn new(rules: &Ruleset, choices: &Choices) -> Result<Self, Error> {
        let cpu = std::cell::LazyCell::new(|| CpuMatcher::new(rules.patterns().clone()));
        let gpu = match choices.backend {
            Backend::Cpu => None,
            Backend::Cuda => Some(gpu::Matcher::always(rules, &choices.gpu)?),
            Backend::Auto => gpu::Matcher::where_it_pays(rules, &choices.gpu, || cpu.backend())?,
        };
        Ok(Self(match (gpu, NonZeroUsize::new(choices.helpers)) {
            (Some(gpu), _) => Kind::Gpu(gpu, cpu.clone()),
            (None, Some(helpers)) => Kind::Pipeline(
                PipelineMatcher::new(rules.patterns().clone(), helpers).map_err(Error::Helper)?,
            ),
            (None, None) => Kind::Cpu(cpu.clone()),
        }))
    }

    /// One worker's back end, and the one that takes over if it fails.
    pub fn backends(&self) -> Result<(Boxed, Option<Boxed>), Error> {
        Ok(match &self.0 {
            Kind::Cpu(cpu) => (Box::new(cpu.backend()), None),
            Kind::Pipeline(pipeline) => (Box::new(pipeline.backend()), None),
            Kind::Gpu(gpu, cpu) => (gpu.backend(cpu), Some(Box::new(cpu.backend()))),
        })
    }
}
