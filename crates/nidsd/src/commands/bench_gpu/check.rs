//! One GPU's matches against the CPU's.

use fastrand::Rng;
use nids::matcher::parts::{Anchor, Guard, Guards, Place};
use nids::matcher::{Backend, Batch, CpuMatcher, CudaOptions, Layout, Match, Scanner};
use nids::sensor::grouped;

use super::common::{LAYOUTS, compile, open, sorted_matches};
use super::samples;
use crate::console;
use crate::failure::Failure;

/// For each of the threads whose batches are on the device together, whether the device reads them in place.
const WORKERS_PIN: [bool; 4] = [true, false, true, false];

pub fn run(options: &CudaOptions) -> Result<(), Failure> {
    let device = options.devices[0];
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
    let anchor = |(key, bytes): (u32, &Vec<u8>)| Anchor {
        group: 0,
        place: Place::At(0),
        bytes: bytes[..].into(),
        key,
    };
    let anchors = Vec::from_iter((0..).zip(&groups[0]).map(anchor));

    for (layout_name, layout) in LAYOUTS {
        let gpu = open(compile(&groups, layout)?, options)?;
        gpu.set_guards(&guards).and_then(|()| gpu.set_anchors(&anchors)).map_err(Failure::run)?;
        let compare = |is_pinned: bool| {
            let (mut backend, mut batch, mut found) = (gpu.backend(), Batch::default(), Vec::new());
            if is_pinned {
                backend.prepare(&mut batch, 0);
            }
            inputs.iter().try_for_each(|(name, input, expected)| {
                batch.copy_from(input);
                backend.submit(&batch).and_then(|()| backend.collect(&batch, &mut found)).map_err(Failure::run)?;
                found.sort_unstable();
                if found == *expected && has_every_key(&batch, &backend) {
                    return Ok(());
                }
                Err(Failure::Run(format!(
                    "GPU {device} disagrees with the CPU on {name}, in the {layout_name} layout; use --backend cpu"
                )))
            })
        };
        std::thread::scope(|scope| {
            let workers = WORKERS_PIN.map(|is_pinned| scope.spawn(move || compare(is_pinned)));
            workers.into_iter().try_for_each(|worker| worker.join().expect("comparing doesn't panic"))
        })?;
        let name: String = gpu.device_names().collect();
        let count = grouped(inputs.iter().map(|(.., expected)| expected.len()).sum::<usize>());
        console::print(&format!(
            "GPU {device} ({name}), {layout_name} layout: the same {count} matches as the CPU"
        ))?;
    }
    Ok(())
}

/// Each guarded buffer starts with the pattern of its own number.
fn has_every_key(batch: &Batch, backend: &impl Backend) -> bool {
    let keys_of = |search| backend.look_ups().and_then(|look_ups| look_ups.keys_of(search));
    let mut guarded = (0..).zip(batch.searches()).filter(|(_, search)| search.is_guarded);
    guarded.all(|(number, _)| keys_of(number).is_some_and(|mut keys| keys.any(|key| key == number)))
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
