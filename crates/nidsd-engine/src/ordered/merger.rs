//! Puts several workers' findings into the one order that a single worker would give.

use nidsd_detect::{Finding, Order};

pub struct Merger {
    watermarks: Vec<Order>,
    waiting: Vec<Finding>,
}

impl Merger {
    pub fn new(workers: usize) -> Self {
        Self { watermarks: vec![Order::default(); workers], waiting: Vec::new() }
    }

    /// Takes a worker's findings, with its promise that no later one is before `watermark`.
    /// Gives the findings that no worker can still precede.
    pub fn add(
        &mut self,
        worker: usize,
        mut findings: Vec<Finding>,
        watermark: Order,
    ) -> std::vec::Drain<'_, Finding> {
        self.waiting.append(&mut findings);
        let before = self.watermarks.iter().min().copied();
        self.watermarks[worker] = watermark;
        let safe = self.watermarks.iter().min().copied().filter(|&safe| Some(safe) != before);
        // Equal orders come from one worker, so a stable sort keeps them as it gave them.
        let ready = safe.map_or(0, |safe| {
            self.waiting.sort_by_key(|finding| finding.order);
            self.waiting.partition_point(|finding| finding.order < safe)
        });
        self.waiting.drain(..ready)
    }
}
