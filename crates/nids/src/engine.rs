use std::sync::Arc;
use std::time::Duration;

use nidsd_cpu::CpuMatcher;
use nidsd_detect::Ruleset;
use nidsd_engine::{OrderedStage, Worker};
use nidsd_rules::RangeSet;

use crate::{Error, Layout, Rules, Scanner, Settings};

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

/// The choices that go into an [`Engine`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    settings: Settings,
    layout: Layout,
    backend: Backend,
    explained_sid: Option<u32>,
    clock: Option<fn() -> Duration>,
}

impl EngineBuilder {
    /// What is inspected, and the limits on doing so.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// The layout of the Aho-Corasick tables.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// What searches the fast patterns.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Checks this rule on all traffic, and records for [`Scanner::near_misses`] why it fails.
    pub fn explain(self, sid: u32) -> Self {
        Self { explained_sid: Some(sid), ..self }
    }

    /// Times each stage and rule for [`Scanner::profile`]. `clock` gives the time since any fixed moment.
    pub fn profile(self, clock: fn() -> Duration) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// Compiles the rules.
    pub fn build(self, rules: Rules) -> Result<Engine, Error> {
        let ruleset = Arc::new(Ruleset::compile(rules.0.rules, self.layout, self.explained_sid)?);
        Ok(Engine {
            cpu: CpuMatcher::new(ruleset.patterns().clone()),
            gpu: (self.backend == Backend::Cuda).then(|| gpu::Matcher::new(&ruleset)).transpose()?,
            rules: ruleset,
            home_net: rules.0.home_net,
            settings: self.settings,
            clock: self.clock,
        })
    }
}

/// Compiled rules. Immutable, and shared between threads.
pub struct Engine {
    rules: Arc<Ruleset>,
    home_net: RangeSet<u128>,
    settings: Settings,
    clock: Option<fn() -> Duration>,
    cpu: CpuMatcher,
    gpu: Option<gpu::Matcher>,
}

impl Engine {
    /// Starts from the defaults.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// A scanner with flows of its own, for one thread. Only a GPU can make this fail.
    pub fn scanner(&self) -> Result<Scanner, Error> {
        Ok(Scanner::new(&self.settings, self.worker()?, self.ordered_stage()))
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Not public API: the `nidsd` binary spreads the stages over threads.
    #[doc(hidden)]
    pub fn worker(&self) -> Result<Worker, Error> {
        let cpu = Box::new(self.cpu.backend());
        let (rules, home_net) = (self.rules.clone(), self.home_net.clone());
        Ok(match &self.gpu {
            Some(gpu) => Worker::new(rules, home_net, &self.settings, gpu.backend()?, Some(cpu), self.clock),
            None => Worker::new(rules, home_net, &self.settings, cpu, None, self.clock),
        })
    }

    /// Not public API.
    #[doc(hidden)]
    pub fn ordered_stage(&self) -> OrderedStage {
        OrderedStage::new(self.rules.clone(), &self.settings)
    }

    /// Not public API.
    #[doc(hidden)]
    pub fn explained_rule(&self) -> Option<&nidsd_rules::Rule> {
        self.rules.watched_rule()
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
