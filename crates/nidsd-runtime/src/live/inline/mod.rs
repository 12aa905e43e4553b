//! The workers of a sensor that stands in the frames' path.
//!
//! A frame stays with the thread that received it, which alone can send it on without a copy. If another worker has
//! the frame's address pair, the thread locks that worker's [`Inspector`] and inspects the frame there. Frames need no
//! merging by time, since no reply can arrive before its request has been forwarded.

mod forward_loop;
mod inspector;
mod opening;
mod reject;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use crossbeam::utils::CachePadded;
use nidsd_capture::LiveFilter;
use nidsd_capture::live::{Bridge, Forwarder, Injector};
use nidsd_engine::{Settings, Worker};
use nidsd_pinner::PairTable;

use super::affinity::CpuAffinity;
use super::handoff::HandoffQueues;
use super::input::{Input, Job, Requests, pin_worker};
use super::stop::StopSignal;
use forward_loop::ForwardLoop;
use inspector::Inspector;
pub(super) use opening::open;

/// What the workers share.
struct Path {
    description: String,
    ports: Ports,
    /// By interface, or one for all netfilter queues, or none.
    filters: Vec<LiveFilter>,
    /// By worker.
    inspectors: Vec<CachePadded<Inspector>>,
    /// Where the kernel's choice of queue decides which worker has an address pair. Without it, the hash does.
    pair_table: Option<PairTable>,
    /// In overload, frames are forwarded without inspection.
    fails_open: bool,
    is_tap: bool,
    /// Only its wakers are used.
    handoff: Arc<HandoffQueues>,
    stop: Arc<StopSignal>,
    /// The workers that may still lock an inspector.
    running: AtomicUsize,
}

enum Ports {
    /// Bridge n has the interfaces 2n and 2n + 1.
    Bridges(Vec<Bridge>),
    Nfqueues(Injector),
}

/// One forwarder, and where it stands.
struct Lane {
    forwarder: Box<dyn Forwarder>,
    /// The number of the interface that is its port 0.
    first_interface: u16,
    /// For messages.
    name: String,
}

struct Inline {
    path: Path,
    /// By worker.
    lanes: Vec<Vec<Lane>>,
    affinity: CpuAffinity,
}

impl Input for Inline {
    fn description(&self) -> String {
        self.path.description.clone()
    }

    fn take_workers(&mut self, workers: Vec<Worker>, settings: &Settings) {
        let share = settings.share(workers.len());
        let inspector = |(index, worker)| Inspector::new(index, worker, &share).into();
        self.path.inspectors = workers.into_iter().enumerate().map(inspector).collect();
    }

    fn jobs<'a>(&'a mut self, requests: Vec<Requests>, settings: &'a Settings) -> Vec<Job<'a>> {
        let (path, affinity) = (&self.path, &self.affinity);
        let job = |(index, (lanes, requests))| {
            let core = affinity.core_of(index);
            Job::worker(index, move |queue| {
                let _guard = path.stop.on_exit();
                pin_worker(index, core, queue.observer);
                ForwardLoop::new(path, index, lanes, settings, queue).run(&requests)
            })
        };
        self.lanes.drain(..).zip(requests).enumerate().map(job).collect()
    }
}
