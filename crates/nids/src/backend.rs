//! The choice of what searches the fast patterns.

use nidsd_automaton::Layout;
use nidsd_cpu::CpuMatcher;
use nidsd_detect::Ruleset;

use crate::{EngineBuilder, Error};

/// What searches the fast patterns. The alerts are the same on each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, with vector code where it has it.
    #[default]
    Cpu,
    /// An NVIDIA GPU. Needs the `cuda` feature. If it fails mid-run, the CPU takes over and nothing is lost.
    Cuda,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub layout: Layout,
    backend: Backend,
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
}

type Boxed = Box<dyn nidsd_automaton::Backend>;

/// The tables that an engine's workers share.
pub(crate) struct Matchers {
    cpu: CpuMatcher,
    gpu: Option<gpu::Matcher>,
}

impl Matchers {
    pub fn new(rules: &Ruleset, choices: &Choices) -> Result<Self, Error> {
        Ok(Self {
            cpu: CpuMatcher::new(rules.patterns().clone()),
            gpu: (choices.backend == Backend::Cuda).then(|| gpu::Matcher::new(rules)).transpose()?,
        })
    }

    /// One worker's back end, and the one that takes over if it fails.
    pub fn backends(&self) -> Result<(Boxed, Option<Boxed>), Error> {
        let cpu = Box::new(self.cpu.backend());
        Ok(match &self.gpu {
            Some(gpu) => (gpu.backend()?, Some(cpu)),
            None => (cpu, None),
        })
    }
}

#[cfg(feature = "cuda")]
mod gpu {
    use super::{Error, Ruleset};

    pub struct Matcher(nidsd_cuda::CudaMatcher);

    impl Matcher {
        pub fn new(rules: &Ruleset) -> Result<Self, Error> {
            nidsd_cuda::CudaMatcher::new(rules.patterns().clone())
                .map(Self)
                .map_err(|error| Error::Gpu(error.to_string()))
        }

        pub fn backend(&self) -> Result<Box<dyn nidsd_automaton::Backend>, Error> {
            Ok(Box::new(self.0.backend().map_err(|error| Error::Gpu(error.to_string()))?))
        }
    }
}

#[cfg(not(feature = "cuda"))]
mod gpu {
    use super::{Error, Ruleset};

    pub enum Matcher {}

    impl Matcher {
        pub fn new(_: &Ruleset) -> Result<Self, Error> {
            Err(Error::Gpu("nids was built without its `cuda` feature".into()))
        }

        pub fn backend(&self) -> Result<Box<dyn nidsd_automaton::Backend>, Error> {
            match *self {}
        }
    }
}
