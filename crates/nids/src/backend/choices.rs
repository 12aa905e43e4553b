//! What an embedder can choose about the search.

use std::time::Duration;

use nidsd_automaton::Layout;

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
    pub backend: Backend,
    pub gpu: GpuSettings,
    pub helpers: usize,
}
