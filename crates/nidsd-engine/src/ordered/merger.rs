//! Puts several workers' findings into the one order that a single worker would give.

use std::collections::VecDeque;

use nidsd_detect::{Finding, Order};

#[derive(Default)]
struct Lane {
    watermark: Order,
    /// Each lot with the watermark before it. A worker may be far ahead, and sorting its lots would be wasted.
    parked: VecDeque<(Order, Vec<Finding>)>,
}

pub struct Merger {
    lanes: Vec<Lane>,
    waiting: Vec<Finding>,
}

impl Merger {
    pub fn new(workers: usize) -> Self {
        Self { lanes: (0..workers).map(|_| Lane::default()).collect(), waiting: Vec::new() }
    }

    fn least_watermark(&self) -> Option<Order> {
        self.lanes.iter().map(|lane| lane.watermark).min()
    }

    /// Takes a worker's findings, with its promise that no later one is before `watermark`.
    /// Gives the findings that no worker can still precede.
    pub fn add(
        &mut self,
        worker: usize,
        findings: Vec<Finding>,
        watermark: Order,
    ) -> std::vec::Drain<'_, Finding> {
        let before = self.least_watermark();
        let lane = &mut self.lanes[worker];
        let floor = std::mem::replace(&mut lane.watermark, watermark);
        if !findings.is_empty() {
            lane.parked.push_back((floor, findings));
        }
        let ready = self.least_watermark().filter(|&safe| Some(safe) != before).map_or(0, |safe| {
            for lane in &mut self.lanes {
                while let Some((_, mut lot)) = lane.parked.pop_front_if(|(floor, _)| *floor < safe) {
                    match self.waiting.is_empty() {
                        true => self.waiting = lot,
                        false => self.waiting.append(&mut lot),
                    }
                }
            }
            // Equal orders come from one worker, so a stable sort keeps them as it gave them.
            self.waiting.sort_by_key(|finding| finding.order);
            self.waiting.partition_point(|finding| finding.order < safe)
        });
        self.waiting.drain(..ready)
    }
}
