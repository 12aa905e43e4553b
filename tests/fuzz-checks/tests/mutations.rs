//! Each fuzz target holds on its seeds, and on seeded mutations of them.

use fastrand::Rng;
use nidsd_fuzz::Target;

const MUTANTS: usize = 3000;

fn mutate(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut input = random.choice(seeds).unwrap().clone();
    for _ in 0..random.usize(1..5) {
        let start = random.usize(..=input.len());
        let span = start..input.len().min(start + random.usize(1..9));
        let donor = random.choice(seeds).unwrap();
        let length = random.usize(1..40);
        let replacement: Vec<u8> = match random.u8(..4) {
            0 => span.clone().map(|_| random.u8(..)).collect(),
            1 => vec![random.choice([0, 0xff, b'9']).unwrap(); span.len()],
            2 => donor[random.usize(..donor.len())..].iter().take(length).copied().collect(),
            _ => Vec::new(),
        };
        input.splice(span, replacement);
    }
    input
}

fn holds(target: &Target) {
    let (mut seeds, mut random) = ((target.seeds)(), Rng::with_seed(1));
    seeds.retain(|seed| seed.len() < 10_000);
    for input in seeds.iter().cloned().chain((0..MUTANTS).map(|_| mutate(&seeds, &mut random))) {
        let outcome = std::panic::catch_unwind(|| (target.check)(&input));
        assert!(outcome.is_ok(), "{} fails on b\"{}\"", target.name, input.escape_ascii());
    }
}

macro_rules! targets {
    ($($name:ident $target:ident),*) => {
        $(#[test]
        fn $name() {
            holds(&nidsd_fuzz::$target);
        })*
    };
}

targets!(
    packets PACKETS, reassembly REASSEMBLY, captures CAPTURES, rules RULES, regex REGEX,
    protocols PROTOCOLS
);
