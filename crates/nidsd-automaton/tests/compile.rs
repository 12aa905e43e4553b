//! What the compiler accepts, and the shape of what it builds. The back ends' tests check the matches.

use nidsd_automaton::parts::Transitions;
use nidsd_automaton::{BackendError, Batch, CompileError, Layout, PatternSet};

fn random_patterns(count: usize) -> [Vec<Vec<u8>>; 1] {
    let mut rng = fastrand::Rng::with_seed(1);
    [(0..count).map(|_| (0..16).map(|_| rng.u8(..)).collect()).collect()]
}

#[test]
fn an_empty_pattern_is_refused_with_its_position() {
    let error = PatternSet::compile(&[vec![], vec!["a", "b", ""]], Layout::Auto).unwrap_err();
    assert_eq!(error, CompileError::EmptyPattern { group: 1, pattern: 2 });
}

#[test]
fn an_oversized_group_is_refused() {
    let error = PatternSet::compile(&[vec![vec![0; 5 << 20]; 2]], Layout::Auto).unwrap_err();
    assert_eq!(error, CompileError::GroupTooLarge { group: 0 });
}

#[test]
fn auto_builds_on_first_need_and_picks_by_size() {
    for (count, full) in [(20, true), (2000, false)] {
        let patterns = PatternSet::compile(&random_patterns(count), Layout::Auto).unwrap();
        let before = patterns.memory_bytes();
        let automaton = patterns.groups()[0].automaton();
        assert_eq!(patterns.memory_bytes(), before + automaton.memory_bytes());
        assert_eq!(automaton.bands.is_empty(), full);
    }
}

#[test]
fn states_take_16_bits_where_they_fit() {
    for (states, narrow) in [(1 << 16, true), ((1 << 16) + 1, false)] {
        let patterns = PatternSet::compile(&[vec![vec![b'a'; states - 1]]], Layout::Full).unwrap();
        let automaton = patterns.groups()[0].automaton();
        assert_eq!(matches!(automaton.transitions, Transitions::Narrow(_)), narrow);
        let last = (1..states).fold(0, |state, _| automaton.next_state(state, b'A'));
        assert_eq!(automaton.patterns_ending_at(last).collect::<Vec<_>>(), [0]);
    }
}

#[test]
fn the_compact_layout_is_a_twentieth_of_a_plain_table() {
    let patterns = PatternSet::compile(&random_patterns(10_000), Layout::Compact).unwrap();
    let automaton = patterns.groups()[0].automaton();
    assert!(automaton.memory_bytes() * 20 < automaton.state_count() * 256 * 4);
}

#[test]
fn a_bad_search_is_named() {
    let patterns = PatternSet::compile(&[vec!["a"]], Layout::Auto).unwrap();
    let validate = |group, start, end| {
        let mut batch = Batch::default();
        batch.bytes_mut().extend_from_slice(b"abc");
        batch.add_search(0, 0..3);
        batch.add_search(group, start..end);
        batch.validate(&patterns)
    };
    assert!(validate(0, 3, 3).is_ok());
    assert!(matches!(validate(1, 0, 3), Err(BackendError::UnknownGroup { search: 1 })));
    assert!(matches!(validate(0, 0, 4), Err(BackendError::BadRange { search: 1 })));
    assert!(matches!(validate(0, 2, 1), Err(BackendError::BadRange { search: 1 })));
}
