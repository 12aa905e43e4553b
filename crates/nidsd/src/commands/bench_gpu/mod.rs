//! Checks the GPUs against the CPU, and measures both, on data that it makes itself.

mod check;
mod engine;
mod rates;
mod samples;

use std::sync::Arc;
use std::time::Duration;

use nidsd_automaton::parts::Guards;
use nidsd_automaton::{Layout, PatternSet};
use nidsd_cuda::{CudaMatcher, CudaOptions};

use crate::config::Config;
use crate::console;
use crate::failure::Failure;

const LAYOUTS: [(&str, Layout); 2] = [("full", Layout::Full), ("compact", Layout::Compact)];

#[derive(clap::Args)]
pub struct BenchGpu {
    /// Milliseconds to spend on each figure
    #[arg(long, value_name = "N", default_value_t = 300)]
    millis: u32,
    /// The largest batch, in MiB
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=1024))]
    largest: u16,
}

impl BenchGpu {
    pub fn run(self, config: &Config) -> Result<(), Failure> {
        let (span, largest) = (Duration::from_millis(self.millis.into()), usize::from(self.largest) << 20);
        let mut devices = config.search.gpu().devices;
        if devices.is_empty() {
            devices.extend(0..nidsd_cuda::device_count().map_err(Failure::run)?);
        }
        for &device in &devices {
            check::run(device)?;
        }
        for &device in &devices {
            rates::print(device, largest, span)?;
        }
        engine::print(config, largest, span)
    }
}

fn compile(groups: &[Vec<Vec<u8>>], layout: Layout) -> Result<Arc<PatternSet>, Failure> {
    PatternSet::compile(groups, layout).map(Arc::new).map_err(Failure::run)
}

fn open(device: u32, patterns: Arc<PatternSet>, guards: Guards) -> Result<CudaMatcher, Failure> {
    let mut options = CudaOptions::default();
    (options.devices, options.guards) = (vec![device], guards);
    CudaMatcher::with_options(patterns, &options).map_err(Failure::run)
}

fn print_row(cells: &[&str]) -> Result<(), Failure> {
    console::print(&cells.iter().map(|cell| format!("{cell:>13}")).collect::<String>())
}

fn gigabits(bytes: usize, time: Duration) -> f64 {
    8e-9 * bytes as f64 / time.as_secs_f64()
}
