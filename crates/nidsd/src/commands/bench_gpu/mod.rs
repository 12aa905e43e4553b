//! Checks the GPUs against the CPU, and measures both, on data that it makes itself.

mod check;
mod common;
mod engine;
mod rates;
mod samples;

use std::time::Duration;

use crate::cli::BenchGpu;
use crate::config::Config;
use crate::failure::Failure;

pub fn bench_gpu(config: &Config, args: &BenchGpu) -> Result<(), Failure> {
    let (span, largest) = (Duration::from_millis(args.millis.into()), usize::from(args.largest) << 20);
    let mut devices = config.search.gpu().devices;
    if devices.is_empty() {
        devices.extend(0..nids::matcher::device_count().map_err(Failure::run)?);
    }
    for &device in &devices {
        check::run(device)?;
    }
    for &device in &devices {
        rates::print(device, largest, span)?;
    }
    engine::print(config, largest, span)
}
