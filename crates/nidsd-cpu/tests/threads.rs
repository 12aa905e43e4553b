//! The helpers' threads, as the system sees them. This is alone in its process, so that no others are there.
#![cfg(target_os = "linux")]

use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use nidsd_automaton::{Layout, PatternSet, Scanner};
use nidsd_cpu::pipeline::PipelineMatcher;

/// For each helper, its state and how often it has been switched out.
fn helpers() -> Vec<String> {
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let statuses = tasks.filter_map(|task| fs::read_to_string(task.path().join("status")).ok());
    let is_telling = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
    let summary = |status: String| status.lines().filter(is_telling).collect();
    statuses.filter(|status| status.contains("search-helper")).map(summary).collect()
}

fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..100).any(|_| {
        thread::sleep(Duration::from_millis(100));
        holds()
    })
}

#[test]
fn idle_helpers_sleep_and_end_with_their_last_back_end() {
    let patterns = Arc::new(PatternSet::compile(&[vec!["ab"]], Layout::Auto).unwrap());
    let mut scanner = Scanner::new(PipelineMatcher::new(patterns, 2.try_into().unwrap()).unwrap().backend());
    assert_eq!(scanner.scan(0, b"abab").unwrap().len(), 2);

    let mut last = Vec::new();
    assert!(eventually(|| std::mem::replace(&mut last, helpers()) == last), "the helpers keep waking");
    assert!(last.len() == 2 && last.iter().all(|helper| helper.contains("sleeping")), "{last:?}");
    drop(scanner);
    assert!(eventually(|| helpers().is_empty()));
}
