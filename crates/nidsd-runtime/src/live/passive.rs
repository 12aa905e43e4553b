//! The workers of a sensor that only watches.

use nidsd_capture::live::Method;
use nidsd_engine::{Settings, Worker};
use nidsd_pinner::PairTable;

use super::input::{Input, Job, Opened, Requests, pin_worker};
use super::interfaces::{Interfaces, QueueAssignment};
use super::output_thread::FindingsQueue;
use super::rx_loop::RxLoop;
use super::settings::LiveSettings;
use super::watcher::Watcher;
use super::{RING_BYTES, handoff};
use crate::error::SensorError;
use crate::setup::Setup;
use crate::stats::RunStats;
use crate::worker::WorkerLoop;

struct Passive {
    interfaces: Interfaces,
    /// For the interfaces that AF_XDP has.
    watchers: Vec<Watcher>,
    assignments: Vec<QueueAssignment>,
    workers: Vec<Worker>,
}

pub(super) fn open(live: &LiveSettings, setup: &Setup, settings: &Settings) -> Result<Opened, SensorError> {
    let (mut interfaces, assignments) = Interfaces::open(live, setup, settings)?;
    let mut watchers = interfaces.take_watchers();
    // Other programs can be named only while the privileges last.
    watchers.retain_mut(|watcher| watcher.look(&interfaces));
    Ok(Opened {
        workers: assignments.len(),
        queue_bytes: queue_bytes(live, &interfaces, &assignments),
        stop: interfaces.stop.clone(),
        input: Box::new(Passive { interfaces, watchers, assignments, workers: Vec::new() }),
    })
}

impl Input for Passive {
    fn description(&self) -> String {
        self.interfaces.description()
    }

    fn take_workers(&mut self, mut workers: Vec<Worker>, _: &Settings) {
        // A worker notes finished flows only once it has been asked for them.
        workers.iter_mut().for_each(|worker| self.interfaces.drop_finished_flows(worker));
        self.workers = workers;
    }

    fn jobs<'a>(&'a mut self, requests: Vec<Requests>, settings: &'a Settings) -> Vec<Job<'a>> {
        let (interfaces, mut jobs) = (&self.interfaces, Vec::new());
        for ((worker, assignment), requests) in
            self.workers.drain(..).zip(self.assignments.drain(..)).zip(requests)
        {
            jobs.push(Job::worker(assignment.index, move |queue| {
                run_worker(worker, assignment, requests, interfaces, settings, queue)
            }));
        }
        for watcher in self.watchers.drain(..) {
            let work = move |_: &FindingsQueue<'_>| {
                watcher.run(interfaces);
                RunStats::default()
            };
            jobs.push(Job { name: "watch".into(), work: Box::new(work) });
        }
        jobs
    }
}

fn queue_bytes(live: &LiveSettings, interfaces: &Interfaces, assignments: &[QueueAssignment]) -> usize {
    // With `auto`, an AF_PACKET ring stands ready beside each of AF_XDP's.
    let rings = assignments.iter().map(|it| it.queues.len()).sum::<usize>()
        * if live.method == Method::Auto { 2 } else { 1 };
    let inboxes = if assignments.len() > 1 { assignments.len() } else { 0 };
    let sequencers = if live.is_reordered(inboxes > 0) { assignments.len() } else { 0 };
    let table = if interfaces.pair_table.is_some() { PairTable::BYTES } else { 0 };
    rings * RING_BYTES + (inboxes + sequencers) * handoff::INBOX_BYTES + table
}

fn run_worker(
    mut worker: Worker,
    assignment: QueueAssignment,
    requests: Requests,
    interfaces: &Interfaces,
    settings: &Settings,
    queue: &FindingsQueue<'_>,
) -> RunStats {
    let (_guard, QueueAssignment { index, core, .. }) = (interfaces.stop.on_exit(), &assignment);
    pin_worker(*index, *core, queue.observer);
    let worker_loop = WorkerLoop::new(*index, &mut worker, queue).with_requests(requests);
    let mut source = RxLoop::new(interfaces, assignment, settings);
    let mut stats = worker_loop.run(&mut source);
    stats.add(source.finish());
    stats
}
