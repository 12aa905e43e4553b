//! The CPU matcher alone, on generated patterns and text.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fastrand::Rng;
use nidsd_automaton::{Backend, Batch, Layout, PatternSet};
use nidsd_cpu::CpuMatcher;

const BATCH_BYTES: usize = 128 << 10;

/// Patterns and text draw on one vocabulary, so that near misses are common, as they are in traffic.
fn phrase(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < len {
        let mut word = Rng::with_seed(rng.u64(..20_000));
        bytes.extend((0..word.usize(2..9)).map(|_| word.lowercase() as u8));
        bytes.push(b" /.="[rng.usize(..4)]);
    }
    bytes.truncate(len);
    bytes
}

fn group(count: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(|index| phrase(&mut rng, 8 + index % 9)).collect()
}

fn batch(bytes: &[u8], range_len: usize) -> Batch {
    let mut batch = Batch::default();
    batch.bytes_mut().extend_from_slice(bytes);
    for start in (0..bytes.len()).step_by(range_len) {
        batch.add_search(0, start..bytes.len().min(start + range_len));
    }
    batch
}

fn matcher(groups: &[Vec<Vec<u8>>], layout: Layout) -> CpuMatcher {
    CpuMatcher::new(Arc::new(PatternSet::compile(groups, layout).expect("no pattern is empty")))
}

fn search(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(2);
    let text = phrase(&mut rng, BATCH_BYTES);
    let random: Vec<u8> = (0..BATCH_BYTES).map(|_| rng.u8(..)).collect();
    let inputs =
        [("text", batch(&text, 1400)), ("random", batch(&random, 1400)), ("short", batch(&text, 40))];

    let mut benchmarks = criterion.benchmark_group("matcher/search");
    benchmarks.throughput(Throughput::Bytes(BATCH_BYTES as u64));
    for (layout, count) in
        [(Layout::Auto, 20), (Layout::Auto, 3000), (Layout::Full, 3000), (Layout::Compact, 3000)]
    {
        let mut backend = matcher(&[group(count)], layout).backend();
        let mut matches = Vec::new();
        for (input, batch) in &inputs {
            benchmarks.bench_function(format!("{layout:?}/{count}/{input}"), |bencher| {
                bencher.iter(|| {
                    backend
                        .submit(batch)
                        .and_then(|()| backend.collect(batch, &mut matches))
                        .expect("a valid batch");
                    matches.len()
                });
            });
        }
    }
}

fn compile(criterion: &mut Criterion) {
    let groups: Vec<_> = (0..100).map(|index| group(if index < 3 { 4000 } else { 80 })).collect();
    criterion.bench_function("matcher/compile", |bencher| bencher.iter(|| matcher(&groups, Layout::Auto)));
}

criterion_group!(benches, search, compile);
criterion_main!(benches);
