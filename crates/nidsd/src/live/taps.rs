//! Opens the interfaces, and starts a worker on each share of their queues.

use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam::channel::Sender;
use nids::Engine;
use nidsd_capture::Filter;
use nidsd_capture::live::{Interface, Queue};

use super::Dispatch;
use super::duty::Duty;
use super::mail::{Parcel, Post};
use super::station::Station;
use crate::config::Config;
use crate::failure::Failure;
use crate::harvest::Harvest;

/// The open interfaces, and what their workers share. All that needs privileges is done in making it.
pub(super) struct Taps {
    pub names: Vec<String>,
    interfaces: Vec<Interface>,
    pub post: Post,
    pub is_stopping: AtomicBool,
}

/// One worker's share of the interfaces.
pub(super) struct Berth {
    pub index: usize,
    pub queues: Queues,
    pub inbox: crossbeam::channel::Receiver<Parcel>,
    core: usize,
}

impl Taps {
    pub fn open(config: &Config) -> Result<(Self, Vec<Berth>), Failure> {
        let cores = nidsd_pinner::allowed_cores();
        let (interfaces, queues) = open(config, cores.len())?;
        let (post, inboxes) = Post::new(queues.len()).map_err(Failure::run)?;
        let berths = (queues.into_iter().zip(inboxes).zip(cores.iter().cycle()).enumerate())
            .map(|(index, ((queues, inbox), &core))| Berth { index, queues, inbox, core })
            .collect();
        Ok((Self { names: config.interfaces.clone(), interfaces, post, is_stopping: false.into() }, berths))
    }

    /// The work of one thread, which lasts until [`Self::stop`] or a failure.
    pub fn staff(
        &self,
        berth: Berth,
        engine: &Engine,
        filter: Option<Filter>,
        duty: Duty,
        findings: Sender<Dispatch>,
    ) -> Result<impl FnOnce() -> Harvest + Send + use<'_>, Failure> {
        let core = berth.core;
        let station = Station::new(berth, engine, self, filter, duty, findings)?;
        Ok(move || station.run(core))
    }

    /// Each interface with how it is captured.
    pub fn description(&self) -> String {
        let described = self.names.iter().zip(&self.interfaces);
        described
            .map(|(name, open)| format!("{name} ({})", open.description()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Has every worker see to its duty soon.
    pub fn wake(&self) {
        self.post.wake_all();
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.wake();
    }
}

/// A worker's queues, each with its interface's place in the configuration.
pub(super) type Queues = Vec<(usize, Queue)>;

/// Gives worker *n* queue *n* of every interface, which is where a card with the symmetric key puts its flows.
fn open(config: &Config, cores: usize) -> Result<(Vec<Interface>, Vec<Queues>), Failure> {
    let workers = config.workers.map(|workers| usize::from(workers.get()));
    let open = |name: &String| Interface::open(name, config.capture.method, workers.unwrap_or(cores));
    let (interfaces, queues): (Vec<_>, Vec<_>) =
        config.interfaces.iter().map(open).collect::<Result<_, _>>().map_err(Failure::run)?;
    let workers = workers.or(queues.iter().map(Vec::len).max()).unwrap_or(1);
    let mut by_worker: Vec<Queues> = (0..workers).map(|_| Vec::new()).collect();
    for (interface, queues) in queues.into_iter().enumerate() {
        for (number, queue) in queues.into_iter().enumerate() {
            by_worker[number % workers].push((interface, queue));
        }
    }
    Ok((interfaces, by_worker))
}
