//! The matcher beside Hyperscan and the aho-corasick crate: caseless, reporting every match.
//!
//! `NIDSD_PATTERNS` names a folder of `*.hex` files, with one pattern a line. `NIDSD_CAPTURE` names a capture,
//! whose payloads are searched one by one, and then as many random ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use hyperscan::prelude::{BlockDatabase, Builder, Matching, Pattern, Patterns};
use nidsd_automaton::{Backend, Batch, Layout, PatternSet};
use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_cpu::CpuMatcher;
use nidsd_packet::Packet;

const TEXT_BYTES: usize = 32 << 20;
const BATCH_BYTES: usize = 128 << 10;

type Counter = Box<dyn FnMut(&Batch) -> usize>;

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("{name} is not set")).into()
}

fn read_patterns(path: &Path) -> Vec<Vec<u8>> {
    let text = fs::read_to_string(path).expect("the patterns are readable");
    text.lines().map(|line| hex::decode(line).expect("it is hex")).collect()
}

/// An even sample of the capture's payloads.
fn read_payloads(path: &Path) -> Vec<Batch> {
    let stride = fs::metadata(path).expect("the capture exists").len() as usize / TEXT_BYTES + 1;
    let mut file = CaptureFile::open(path).expect("it is a capture");
    let (mut chunk, mut batches, mut seen) = (Chunk::default(), vec![Batch::default()], 0);
    while file.read(&mut chunk).expect("the capture is sound") {
        let packets = chunk.frames().filter_map(|frame| Packet::parse(frame.link, frame.bytes).ok());
        for payload in packets.map(|packet| packet.payload).filter(|payload| !payload.is_empty()) {
            seen += 1;
            let batch = batches.last_mut().expect("there is always one");
            if seen % stride == 0 {
                let start = batch.bytes().len();
                batch.bytes_mut().extend_from_slice(payload);
                batch.add_search(0, start..start + payload.len());
            }
            if batch.bytes().len() >= BATCH_BYTES {
                batches.push(Batch::default());
            }
        }
    }
    batches
}

fn texts(batch: &Batch) -> impl Iterator<Item = &[u8]> {
    batch.searches().iter().map(|search| &batch.bytes()[search.range.clone()])
}

fn ours(patterns: &[Vec<u8>], layout: Layout) -> Counter {
    let set = PatternSet::compile(&[patterns.to_vec()], layout).expect("the patterns compile");
    let (mut backend, mut matches) = (CpuMatcher::new(Arc::new(set)).backend(), Vec::new());
    Box::new(move |batch| {
        backend
            .submit(batch)
            .and_then(|()| backend.collect(batch, &mut matches))
            .expect("the batch is valid");
        matches.len()
    })
}

fn hyperscan(patterns: &[Vec<u8>]) -> Counter {
    let pattern = |(id, bytes): (usize, &Vec<u8>)| {
        let escaped: String = bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        Pattern { id: Some(id), ..Pattern::new(escaped).expect("it is a literal").caseless() }
    };
    let patterns: Patterns = patterns.iter().enumerate().map(pattern).collect();
    let database: BlockDatabase = patterns.build().expect("the patterns compile");
    let scratch = database.alloc_scratch().expect("there is memory");
    Box::new(move |batch| {
        let mut count = 0;
        for text in texts(batch) {
            let note = |_, _, _, _| {
                count += 1;
                Matching::Continue
            };
            database.scan(text, &scratch, note).expect("the scan runs");
        }
        count
    })
}

fn aho_corasick(patterns: &[Vec<u8>]) -> Counter {
    let dfa =
        AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(patterns);
    let dfa = dfa.expect("the patterns compile");
    Box::new(move |batch| texts(batch).map(|text| dfa.find_overlapping_iter(text).count()).sum())
}

fn compare(criterion: &mut Criterion) {
    let real = read_payloads(&variable("NIDSD_CAPTURE"));
    let (mut random, mut generator) = (real.clone(), fastrand::Rng::with_seed(1));
    random.iter_mut().for_each(|batch| generator.fill(batch.bytes_mut()));

    let files = fs::read_dir(variable("NIDSD_PATTERNS")).expect("the folder exists").flatten();
    for path in files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|end| end == "hex"))
    {
        let (patterns, set) = (read_patterns(&path), path.file_stem().unwrap_or_default().display());
        let mut engines = [
            ("nidsd", ours(&patterns, Layout::Auto)),
            ("hyperscan", hyperscan(&patterns)),
            ("aho-corasick", aho_corasick(&patterns)),
            ("full", ours(&patterns, Layout::Full)),
            ("compact", ours(&patterns, Layout::Compact)),
        ];
        for (input, batches) in [("payloads", &real), ("random", &random)] {
            let counts = engines.each_mut().map(|(_, count)| batches.iter().map(count).sum::<usize>());
            assert_eq!(counts, [counts[0]; 5], "the engines' matches differ on {set}");
            let mut group = criterion.benchmark_group(format!("peers {set} {input}"));
            let bytes = batches.iter().map(|batch| batch.bytes().len() as u64).sum();
            group.throughput(Throughput::Bytes(bytes)).sampling_mode(SamplingMode::Flat);
            for (name, count) in &mut engines {
                group.bench_function(*name, |bencher| {
                    bencher.iter(|| batches.iter().map(&mut *count).sum::<usize>())
                });
            }
        }
    }
}

criterion_group!(benches, compare);
criterion_main!(benches);
