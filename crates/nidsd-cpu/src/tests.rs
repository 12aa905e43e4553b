//! Every engine and instruction set against a naive search.

#[path = "../../nidsd-automaton/tests/support/cases.rs"]
mod cases;

use std::sync::Arc;

use cases::Case;
use nidsd_automaton::{Backend, BackendError, Batch, Layout, PatternSet};

use crate::CpuMatcher;
use crate::joint::BYTES_BEFORE_BUILDING;
use crate::vector::InstructionSet;

/// Returns whether an automaton had to be built after compiling.
fn check(case: &Case, layout: Layout, label: &str) -> bool {
    let patterns = Arc::new(PatternSet::compile(&case.groups, layout).unwrap());
    let compiled_bytes = patterns.memory_bytes();
    for instruction_set in InstructionSet::available() {
        let is_portable = matches!(instruction_set, InstructionSet::Portable);
        let may_permute = layout == Layout::Auto && (is_portable || instruction_set.has_permutes());
        for permutes in [false, true].into_iter().take(1 + usize::from(may_permute)) {
            let mut backend =
                CpuMatcher::with_instruction_set(patterns.clone(), instruction_set, permutes).backend();
            case.check(
                &mut backend,
                &format!("{label}, {layout:?}, {instruction_set:?}, permutes: {permutes}"),
            );
        }
    }
    patterns.memory_bytes() > compiled_bytes
}

/// Patterns of `len` bytes that never match, to steer a group to another filter.
fn ballast(count: usize, len: usize) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(move |index| format!("{index:#>len$}").into_bytes())
}

#[test]
fn both_layouts_agree_with_a_naive_search() {
    for seed in 0..100 {
        for layout in [Layout::Full, Layout::Compact] {
            check(&Case::random(seed), layout, &format!("seed {seed}"));
        }
    }
}

#[test]
fn the_filters_agree_with_a_naive_search() {
    let flooded = (0..500).filter(|&seed| check(&Case::random(seed), Layout::Auto, &format!("seed {seed}")));
    assert!((1..125).contains(&flooded.count()), "the cases should mostly, but not only, test the filters");
}

#[test]
fn states_of_32_bits_agree_with_a_naive_search() {
    let case = Case::with_many_states();
    for layout in [Layout::Full, Layout::Compact] {
        check(&case, layout, "wide");
    }
}

#[test]
fn groups_for_one_set_of_permute_tables_or_two_or_none_agree_with_a_naive_search() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in [600, 1200, 2000] {
        let mut word =
            |nth| Vec::from_iter((0..if nth < 40 { 3 + nth % 3 } else { 12 }).map(|_| random.u8(..)));
        let patterns = Vec::from_iter((0..count).map(&mut word));
        let text = Vec::from_iter(patterns.iter().step_by(2).flatten().map(u8::to_ascii_uppercase));
        assert!(!check(&Case::single(patterns, &text), Layout::Auto, &format!("{count} patterns")));
    }
}

#[test]
fn a_match_is_found_once_at_every_offset_around_a_cut() {
    for len in 1..20 {
        let pattern = &b"abcdefghijklmnopqrst"[..len];
        for others in [0, 100] {
            for start in (0..4).chain(4070..4100) {
                let text = [&vec![b'.'; start], pattern].concat();
                let case = Case::single(ballast(others, 9).chain([pattern.to_vec()]).collect(), &text);
                check(&case, Layout::Auto, &format!("{len} bytes at {start} among {others}"));
            }
        }
    }
}

#[test]
fn short_ranges_that_are_searched_together_share_no_match() {
    let text = b"abcdefgh\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0".repeat(200);
    for others in [0, 100] {
        let patterns = [&b"a"[..], b"cd", b"abcdefgh", b"h\0\0\0", &[0; 9]].map(Vec::from);
        let mut case = Case::single(ballast(others, 9).chain(patterns).collect(), &text);
        for len in [1, 3, 7, 31, 33, 512, 513] {
            for start in (0..text.len() - len).step_by(len) {
                case.batch.add_search(0, start..start + len);
            }
        }
        check(&case, Layout::Auto, "packed");
    }
}

#[test]
fn groups_that_share_one_pass_each_get_their_own_matches() {
    let (mut random, mut joined) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..120 {
        let mut case = Case::random(seed);
        let (len, groups) = (case.batch.bytes().len(), case.groups.len() as u32);
        if len < 700 {
            continue;
        }
        let members = Vec::from_iter((0..random.usize(2..4)).map(|_| random.u32(..groups)));
        case.batch.add_search(0, 0..0);
        for size in [400, 700, len] {
            let start = random.usize(..=len - size);
            case.batch.add_search(members[0], start..start + size);
            for &group in &members[1..] {
                case.batch.add_search(group, start + random.usize(..30)..start + size - random.usize(..30));
            }
            case.batch.add_search(0, 0..0);
        }
        let mut earlier = Batch::default();
        earlier.bytes_mut().resize(BYTES_BEFORE_BUILDING, b'~');
        for len in [1000, BYTES_BEFORE_BUILDING] {
            members.iter().for_each(|&group| _ = earlier.add_search(group, 0..len));
            earlier.add_search(0, 0..0);
        }
        let mut backend = CpuMatcher::new(PatternSet::compile(&case.groups, Layout::Auto).unwrap()).backend();
        backend.submit(&earlier).and_then(|()| backend.collect(&earlier, &mut Vec::new())).unwrap();
        case.check(&mut backend, &format!("seed {seed}"));
        joined += backend.joiner.planned().map(|(_, leaders)| leaders.len()).sum::<usize>();
    }
    assert!(joined > 120, "{joined}");
}

#[test]
#[cfg(target_arch = "aarch64")]
fn neon_is_what_these_tests_run() {
    assert!(matches!(InstructionSet::detect(), InstructionSet::Neon(_)));
}

#[test]
fn runs_of_one_byte_do_not_flood_the_filters() {
    let run = |len| vec![0; len];
    let text = [run(5000), vec![1], run(33), vec![1], run(4001)].concat();
    for others in [0, 100] {
        let edges = [[run(7), vec![1]].concat(), [vec![1], run(30)].concat()];
        let patterns = [1, 4, 5, 8, 40].map(run).into_iter().chain(edges).chain(ballast(others, 9));
        assert!(!check(&Case::single(patterns.collect(), &text), Layout::Auto, "runs"));
    }
}

#[test]
fn a_flood_of_near_misses_falls_back_to_the_automaton() {
    // Windows are chosen near the start, where these patterns are all alike.
    let patterns: Vec<_> = (0..50).map(|index| format!("{}{index}", "ab".repeat(100)).into_bytes()).collect();
    let text = format!("{0}7{0}42", "ab".repeat(4000));
    assert!(check(&Case::single(patterns, text.as_bytes()), Layout::Auto, "flood"));
}

#[test]
fn misuse_is_an_error_and_leaves_the_back_end_usable() {
    let case = Case::single(vec![b"b".to_vec()], b"abc");
    let mut backend =
        CpuMatcher::new(Arc::new(PatternSet::compile(&case.groups, Layout::Auto).unwrap())).backend();
    let mut bad = case.batch.clone();
    bad.add_search(0, 0..4);

    assert!(matches!(backend.collect(&bad, &mut Vec::new()), Err(BackendError::NothingInFlight)));
    backend.submit(&bad).unwrap();
    assert!(matches!(backend.submit(&bad), Err(BackendError::TooManyInFlight)));
    assert!(matches!(backend.collect(&bad, &mut Vec::new()), Err(BackendError::BadRange { search: 1 })));
    case.check(&mut backend, "after misuse");
}

#[test]
fn case_sensitive_patterns_agree_with_a_naive_search() {
    for seed in 0..200 {
        Case::random(seed)
            .check_mixed_case(|patterns| CpuMatcher::new(patterns).backend(), &format!("seed {seed}"));
    }
}
