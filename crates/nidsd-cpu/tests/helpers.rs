//! The pipeline against a naive search.

#[allow(dead_code)]
#[path = "../../nidsd-automaton/tests/support/cases.rs"]
mod cases;

use std::sync::Arc;

use cases::Case;
use nidsd_automaton::{Backend, BackendError, Layout, PatternSet};
use nidsd_cpu::pipeline::PipelineMatcher;

fn matcher(case: &Case, layout: Layout, helpers: usize) -> PipelineMatcher {
    let patterns = Arc::new(PatternSet::compile(&case.groups, layout).unwrap());
    PipelineMatcher::new(patterns, helpers.try_into().unwrap()).unwrap()
}

#[test]
fn any_number_of_helpers_agrees_with_a_naive_search() {
    for (seed, layout) in (0..120).zip([Layout::Auto, Layout::Full, Layout::Compact].into_iter().cycle()) {
        let case = Case::random(seed);
        case.check(&mut matcher(&case, layout, 1 + seed as usize % 4).backend(), &format!("seed {seed}"));
    }
}

#[test]
fn case_sensitive_patterns_agree_with_a_naive_search() {
    for seed in 0..120 {
        let (case, label) = (Case::random(seed), format!("seed {seed}"));
        let with_helpers =
            |patterns| PipelineMatcher::new(Arc::new(patterns), 2.try_into().unwrap()).unwrap();
        case.check_mixed_case(|patterns| with_helpers(patterns).backend(), &label);
    }
}

#[test]
fn workers_share_the_helpers_and_get_their_own_batches_back_in_order() {
    let patterns: Vec<_> = (1..100).map(|len| vec![b'a'; len]).collect();
    let cases = &[0, 300, 5, 1000, 70, 1].map(|len| Case::single(patterns.clone(), &vec![b'a'; len]));
    let matcher = matcher(&cases[0], Layout::Auto, 3);
    std::thread::scope(|scope| {
        for (worker, mut backend) in [(); 3].map(|()| matcher.backend()).into_iter().enumerate() {
            scope.spawn(move || {
                let own = &cases[worker..worker + backend.in_flight_limit()];
                own.iter().for_each(|case| backend.submit(&case.batch).unwrap());
                assert!(matches!(backend.submit(&own[0].batch), Err(BackendError::TooManyInFlight)));
                for case in own {
                    let mut matches = Vec::new();
                    backend.collect(&case.batch, &mut matches).unwrap();
                    case.check_matches(matches, &format!("worker {worker}"));
                }
                // It may be dropped with work in flight.
                backend.submit(&own[0].batch).unwrap();
            });
        }
    });
}

#[test]
fn a_bad_batch_is_an_error_and_leaves_the_back_end_usable() {
    let case = Case::single(vec![b"b".to_vec()], b"abc");
    let (mut backend, mut bad) = (matcher(&case, Layout::Auto, 2).backend(), case.batch.clone());
    bad.add_search(0, 0..4);
    backend.submit(&bad).unwrap();
    assert!(matches!(backend.collect(&bad, &mut Vec::new()), Err(BackendError::BadRange { search: 1 })));
    case.check(&mut backend, "after misuse");
}
