//! The matcher's rates on one GPU.

use std::time::{Duration, Instant};

use nids::matcher::CpuMatcher;
use nids::matcher::parts::Guards;
use nids::matcher::{Backend, BackendError, Batch, Layout};

use super::common::{LAYOUTS, compile, gigabits, open, print_row};
use super::samples;
use crate::console;
use crate::failure::Failure;

const PATTERNS: usize = 3000;
const SMALLEST_BATCH: usize = 64 << 10;
/// One thread can't pack as fast as the bus copies.
const MOST_WORKERS: usize = 8;

pub fn print(device: u32, largest: usize, span: Duration) -> Result<(), Failure> {
    let (groups, workers) =
        ([samples::patterns(PATTERNS)], nids::sensor::default_workers().min(MOST_WORKERS));
    let sizes = std::iter::successors(Some(SMALLEST_BATCH), |size| Some(size * 4))
        .take_while(|&size| size <= largest);
    let batches: Vec<_> = sizes.map(|size| (size, samples::batch(size, &groups[0]))).collect();

    let cpu = CpuMatcher::new(compile(&groups, Layout::Auto)?);
    let on_cpu = sustained(|| cpu.backend(), workers, &batches[0].1, span).map_err(Failure::run)?;
    console::print(&format!(
        "\nGPU {device}, in Gbit/s: {PATTERNS} patterns, buffers of {} bytes. The CPU does {on_cpu:.1} on {}.",
        samples::BUFFER_BYTES,
        nids::sensor::counted(workers, "thread"),
    ))?;
    print_row(&["layout", "batch, KiB", "copy alone", "kernel alone", "with copies", "of the copy"])?;
    for (name, layout) in LAYOUTS {
        let gpu = open(device, compile(&groups, layout)?, Guards::default())?;
        for (size, batch) in &batches {
            let times = gpu.time_stages(0, batch, span).map_err(Failure::run)?;
            let copy = gigabits(times.copied_bytes, times.copy);
            let whole = sustained(|| gpu.backend(), workers, batch, span).map_err(Failure::run)?;
            let rates =
                [copy, gigabits(batch.bytes().len(), times.kernel), whole].map(|rate| format!("{rate:.1}"));
            let share = format!("{:.0}%", 100.0 * whole / copy);
            print_row(&[name, &(size >> 10).to_string(), &rates[0], &rates[1], &rates[2], &share])?;
        }
    }
    Ok(())
}

/// The summed rate of workers that each keep their back end full: packing, copies and sorting included.
fn sustained<B: Backend>(
    backend: impl Fn() -> B + Sync,
    workers: usize,
    batch: &Batch,
    span: Duration,
) -> Result<f64, BackendError> {
    let work = |span: Duration| {
        let (mut backend, mut matches) = (backend(), Vec::new());
        let (depth, mut done) = (backend.in_flight_limit(), 0);
        (0..depth).try_for_each(|_| backend.submit(batch))?;
        let started = Instant::now();
        while started.elapsed() < span {
            backend.collect(batch, &mut matches).and_then(|()| backend.submit(batch))?;
            done += 1;
        }
        (0..depth).try_for_each(|_| backend.collect(batch, &mut matches)).map(|()| done + depth)
    };
    let rate = |span| {
        let started = Instant::now();
        let batches = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..workers).map(|_| scope.spawn(move || work(span))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("searching doesn't panic"))
                .sum::<Result<usize, _>>()
        })?;
        Ok(gigabits(batches * batch.bytes().len(), started.elapsed()))
    };
    // The first round pins the memory.
    rate(span / 4).and_then(|_| rate(span))
}
