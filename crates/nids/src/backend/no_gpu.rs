//! Takes the place of `gpu.rs` without the `cuda` feature.

use nidsd_cpu::{CpuBackend, CpuMatcher};
use nidsd_detect::Ruleset;

use super::choices::GpuSettings;
use crate::error::Error;

pub(super) enum Matcher {}

impl Matcher {
    pub fn always(_: &Ruleset, _: &GpuSettings) -> Result<Self, Error> {
        Err(Error::Gpu("nids was built without its `cuda` feature".into()))
    }

    pub fn where_it_pays(
        _: &Ruleset,
        _: &GpuSettings,
        _: impl FnOnce() -> CpuBackend,
    ) -> Result<Option<Self>, Error> {
        Ok(None)
    }

    pub fn backend(&self, _: &CpuMatcher) -> Box<dyn nidsd_automaton::Backend> {
        match *self {}
    }
}
