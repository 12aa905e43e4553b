//! What the check and the measurements share.

use std::sync::Arc;
use std::time::Duration;

use nids::matcher::parts::Guards;
use nids::matcher::{CudaMatcher, CudaOptions, Layout, PatternSet};

use crate::console;
use crate::failure::Failure;

pub const LAYOUTS: [(&str, Layout); 2] = [("full", Layout::Full), ("compact", Layout::Compact)];

pub fn compile(groups: &[Vec<Vec<u8>>], layout: Layout) -> Result<Arc<PatternSet>, Failure> {
    PatternSet::compile(groups, layout).map(Arc::new).map_err(Failure::run)
}

pub fn open(device: u32, patterns: Arc<PatternSet>, guards: Guards) -> Result<CudaMatcher, Failure> {
    let mut options = CudaOptions::default();
    (options.devices, options.guards) = (vec![device], guards);
    CudaMatcher::with_options(patterns, &options).map_err(Failure::run)
}

pub fn print_row(cells: &[&str]) -> Result<(), Failure> {
    console::print(&cells.iter().map(|cell| format!("{cell:>13}")).collect::<String>())
}

pub fn gigabits(bytes: usize, time: Duration) -> f64 {
    8e-9 * bytes as f64 / time.as_secs_f64()
}
