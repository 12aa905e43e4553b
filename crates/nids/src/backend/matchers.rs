//! The tables and threads behind an engine's back ends.

use std::num::NonZeroUsize;

use nidsd_cpu::CpuMatcher;
use nidsd_cpu::pipeline::PipelineMatcher;
use nidsd_detect::Ruleset;

use super::choices::{Backend, Choices};
use super::gpu;
use crate::error::Error;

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
    pub fn backends(&self) -> (Boxed, Option<Boxed>) {
        match &self.0 {
            Kind::Cpu(cpu) => (Box::new(cpu.backend()), None),
            Kind::Pipeline(pipeline) => (Box::new(pipeline.backend()), None),
            Kind::Gpu(gpu, cpu) => (gpu.backend(cpu), Some(Box::new(cpu.backend()))),
        }
    }
}
