//! One GPU's matches against the CPU's.

use fastrand::Rng;
use nids::matcher::CpuMatcher;
use nids::matcher::parts::{Guard, Guards};
use nids::matcher::{Backend, Batch, Layout, Match, Scanner};
use nids::sensor::grouped;

use super::common::{LAYOUTS, compile, open};
use super::samples;
use crate::console;
use crate::failure::Failure;

/// Threads whose batches are on the device together.
const WORKERS: usize = 4;

pub fn run(device: u32) -> Result<(), Failure> {
    // Those in the second group need states of 32 bits.
    let groups =
        [samples::patterns(2000), samples::patterns(6000), (1..=40).map(|len| vec![b'a'; len]).collect()];
    let mut cpu = Scanner::new(CpuMatcher::new(compile(&groups, Layout::Auto)?).backend());
    let guard = ends_in_full_stop();
    let mut inputs = Vec::new();
    for (name, batch) in batches(&groups) {
        let is_kept = |found: &Match| {
            let search = &batch.searches()[found.search as usize];
            !search.is_guarded || guard.accepts(&batch.bytes()[search.range.clone()])
        };
        let mut expected = sorted_matches(&mut cpu, &batch)?;
        expected.retain(is_kept);
        inputs.push((name, batch, expected));
    }
    let mut guards = Guards::default();
    let number = guards.add(guard);
    (0..groups[0].len() as u32).for_each(|pattern| guards.attach(0, pattern, vec![number]));

    for (layout_name, layout) in LAYOUTS {
        let gpu = open(device, compile(&groups, layout)?, guards.clone())?;
        let compare = || {
            let mut scanner = Scanner::new(gpu.backend());
            inputs.iter().try_for_each(|(name, batch, expected)| match sorted_matches(&mut scanner, batch)? {
                found if found == *expected => Ok(()),
                _ => Err(Failure::Run(format!(
                    "GPU {device} disagrees with the CPU on {name}, in the {layout_name} layout; use --backend cpu"
                ))),
            })
        };
        std::thread::scope(|scope| {
            let workers = [(); WORKERS].map(|()| scope.spawn(compare));
            workers.into_iter().try_for_each(|worker| worker.join().expect("comparing doesn't panic"))
        })?;
        let name: String = gpu.device_names().collect();
        let count = grouped(inputs.iter().map(|(.., expected)| expected.len() as u64).sum());
        console::print(&format!(
            "GPU {device} ({name}), {layout_name} layout: the same {count} matches as the CPU"
        ))?;
    }
    Ok(())
}

fn sorted_matches(scanner: &mut Scanner<impl Backend>, batch: &Batch) -> Result<Vec<Match>, Failure> {
    let mut matches = scanner.scan_batch(batch).map_err(Failure::run)?.to_vec();
    matches.sort_unstable();
    Ok(matches)
}

fn batches(groups: &[Vec<Vec<u8>>; 3]) -> [(&'static str, Batch); 5] {
    let [mut whole, mut run, mut tiny, mut guarded] = <[Batch; 4]>::default();
    whole.add_buffer(1, &groups[1].concat());
    run.add_buffer(2, &[b'A'; 5000]);
    let mut random = Rng::with_seed(3);
    for _ in 0..5000 {
        tiny.add_buffer(random.u32(..3), &[b'a'; 9][random.usize(..10)..]);
    }
    for pattern in &groups[0] {
        let start = guarded.bytes().len();
        guarded.bytes_mut().extend(pattern.iter().chain(random.choice(b".!")));
        guarded.add_guarded_search(0, start..guarded.bytes().len());
    }
    [
        ("random buffers", samples::batch(1 << 20, &groups[0])),
        ("a long buffer of nothing but patterns", whole),
        ("40 matches at every byte", run),
        ("tiny buffers", tiny),
        ("buffers under a regex", guarded),
    ]
}

fn ends_in_full_stop() -> Guard {
    let (other, after_stop) = (Guard::START, Guard::START + 1);
    Guard {
        classes: std::array::from_fn(|byte| u8::from(byte == usize::from(b'.'))),
        columns: 3,
        transitions: vec![other, after_stop, Guard::REJECT, other, after_stop, Guard::ACCEPT],
    }
}
