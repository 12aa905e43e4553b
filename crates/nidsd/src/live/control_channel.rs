//! What the control side asks of a running worker.

use std::sync::Arc;

use crossbeam::channel::{self, Receiver, Sender};
use nids::Counters;
use nidsd_engine::{DetectEngine, Worker};
use tokio::sync::{Notify, oneshot};

/// What a worker has counted so far.
#[derive(Default)]
pub(super) struct Snapshot {
    pub counters: Counters,
    /// In the order of the configuration.
    pub interfaces: Vec<InterfaceCounts>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct InterfaceCounts {
    /// Every frame that arrived, the dropped ones too.
    pub frames: u64,
    pub drops: u64,
}

pub(super) enum Request {
    Report(oneshot::Sender<Snapshot>),
    Reload(DetectEngine, oneshot::Sender<()>),
}

/// A worker's end of its line to the control side. When it is dropped, the run ends, so that no queue goes
/// unwatched unnoticed.
pub(super) struct ControlChannel {
    requests: Receiver<Request>,
    trouble: Arc<Notify>,
}

impl ControlChannel {
    pub fn new(trouble: Arc<Notify>) -> (Self, Sender<Request>) {
        let (line, requests) = channel::unbounded();
        (Self { requests, trouble }, line)
    }

    /// Call it each turn. `snapshot` counts all but the worker's own. True if the rules were replaced.
    #[inline]
    pub fn attend(&self, worker: &mut Worker, mut snapshot: impl FnMut() -> Snapshot) -> bool {
        let mut has_reloaded = false;
        for request in self.requests.try_iter() {
            match request {
                Request::Report(reply) => {
                    let mut snapshot = snapshot();
                    snapshot.counters += &worker.counters();
                    let _ = reply.send(snapshot);
                }
                Request::Reload(detect_engine, reply) => {
                    worker.reload(detect_engine);
                    has_reloaded = true;
                    let _ = reply.send(());
                }
            }
        }
        has_reloaded
    }

    /// Has the run ended, since this worker captures no more.
    pub fn resign(&self) {
        self.trouble.notify_one();
    }
}

impl Drop for ControlChannel {
    fn drop(&mut self) {
        self.resign();
    }
}
