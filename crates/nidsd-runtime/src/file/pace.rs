//! Keeps workers that read a file for themselves near each other.
//!
//! What the first is ahead by has to stay in the page cache, and its findings wait in memory for the last.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

/// In chunks. Shares are uneven over short spans, and a long lead evens them.
const LONGEST_LEAD: usize = 1024;
/// This many findings count as a chunk of lead.
const FINDINGS_PER_CHUNK: usize = 16;

pub(super) struct Pace {
    /// How many chunks each worker has done.
    done: Mutex<Vec<usize>>,
    moved: Condvar,
}

/// One worker's hold on the others, which ends when it is dropped.
pub(super) struct Pacer<'a> {
    pace: &'a Pace,
    index: usize,
    done: usize,
    /// The weights of its chunks that some worker has still to do, and their sum.
    weights: VecDeque<usize>,
    lead: usize,
}

impl Pace {
    pub fn new(workers: usize) -> Self {
        Self { done: Mutex::new(vec![0; workers]), moved: Condvar::new() }
    }

    pub fn pacer(&self, index: usize) -> Pacer<'_> {
        Pacer { pace: self, index, done: 0, weights: VecDeque::new(), lead: 0 }
    }
}

impl Pacer<'_> {
    /// Notes one more chunk with its findings, and waits while that puts this worker too far ahead.
    pub fn step(&mut self, findings: usize) {
        let weight = 1 + findings / FINDINGS_PER_CHUNK;
        self.weights.push_back(weight);
        (self.done, self.lead) = (self.done + 1, self.lead + weight);
        let mut all = self.pace.done.lock().unwrap_or_else(PoisonError::into_inner);
        all[self.index] = self.done;
        self.pace.moved.notify_all();
        drop(self.pace.moved.wait_while(all, |all| {
            let ahead = self.done - all.iter().fold(self.done, |least, &done| least.min(done));
            self.lead -= self.weights.drain(..self.weights.len() - ahead).sum::<usize>();
            self.lead > LONGEST_LEAD
        }));
    }
}

impl Drop for Pacer<'_> {
    fn drop(&mut self) {
        self.pace.done.lock().unwrap_or_else(PoisonError::into_inner)[self.index] = usize::MAX;
        self.pace.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;
    use std::thread;

    use super::*;

    #[test]
    fn the_lead_is_bounded_and_ends_with_the_slow_worker() {
        for (findings, longest) in [(0, LONGEST_LEAD), (3 * FINDINGS_PER_CHUNK, LONGEST_LEAD / 4)] {
            let (pace, steps) = (Pace::new(2), AtomicUsize::new(0));
            thread::scope(|scope| {
                let (mut fast, mut slow, steps) = (pace.pacer(0), pace.pacer(1), &steps);
                scope.spawn(move || {
                    for _ in 0..3 * LONGEST_LEAD {
                        fast.step(findings);
                        steps.fetch_add(1, SeqCst);
                    }
                });
                for done in 0..50 {
                    while steps.load(SeqCst) < done + longest {
                        thread::yield_now();
                    }
                    assert_eq!(steps.load(SeqCst), done + longest);
                    slow.step(0);
                }
            });
            assert_eq!(steps.into_inner(), 3 * LONGEST_LEAD);
        }
    }
}
