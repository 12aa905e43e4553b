//! Watches interfaces or stands inline, with a pinned worker for each queue and one thread that turns their findings into events.

mod affinity;
mod card;
mod control;
mod dispatcher;
mod doctor;
mod handoff;
mod homes;
mod inline;
mod input;
mod interfaces;
mod opening;
mod output_thread;
mod passive;
mod rx_loop;
mod sequencer;
mod settings;
mod splits;
mod stop;
mod supervisor;
mod watcher;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use crossbeam::channel::{self, Receiver};
use nidsd_capture::live::now;
use nidsd_engine::{OrderedStage, Settings};

use crate::error::SensorError;
use crate::events::EventWriter;
use crate::memory::{MIB, ProcessBudget};
use crate::observer::Observer;
use crate::output::{Output, Outputs, QUEUED_BYTES};
use crate::setup::{Detection, EventHandler, Setup, join, new_workers, spawn};
use crate::stats::RunStats;
pub use card::TunedCard;
pub use control::LiveControl;
pub use doctor::{Checkup, InterfaceProblem, Severity, check_interface};
use input::{Input, Job, Opened, Requests};
use output_thread::{FindingsQueue, OutputRequest, OutputThread};
pub use settings::{LiveSettings, Reorder};

/// Batches of findings that may wait for the output thread.
const QUEUED_FINDINGS: usize = 256;
const RING_BYTES: usize = 32 * MIB;
/// For a sensor that only watches, and has no budget for the process. It is verified in about a millisecond.
const LARGE_BATCH: usize = MIB;

/// Open interfaces, with all that is needed to inspect their traffic.
pub struct LiveCapture {
    input: Box<dyn Input>,
    names: Vec<String>,
    /// By worker.
    requests: Vec<Requests>,
    ordered: OrderedStage,
    observer: Arc<dyn Observer>,
    settings: Settings,
    stats_interval: Option<Duration>,
    outputs: Vec<Output>,
    handlers: Vec<EventHandler>,
    output_requests: Receiver<OutputRequest>,
    control: LiveControl,
}

impl LiveCapture {
    /// Does all that needs privileges, and starts no thread.
    pub fn open(live: &LiveSettings, setup: Setup, detection: &dyn Detection) -> Result<Self, SensorError> {
        let (mut settings, budget) =
            (detection.settings().clone(), setup.memory.map(ProcessBudget::new).transpose()?);
        check_mode(live, &settings)?;
        let open = if live.is_inline() { inline::open } else { passive::open };
        let Opened { mut input, workers, queue_bytes, stop } = open(live, &setup, &settings)?;
        let batch_bytes = if budget.is_some() || live.is_inline() { 0 } else { LARGE_BATCH };
        if let Some(budget) = budget {
            // A reload holds a second set of rules.
            let other = budget.held + queue_bytes + setup.outputs.len() * QUEUED_BYTES;
            budget.fit(&mut settings, workers, other)?;
        }
        let workers = new_workers(detection, &settings, workers);
        let workers = Vec::from_iter(workers.into_iter().map(|it| it.with_batches_of(batch_bytes)));
        let ordered = OrderedStage::new(&settings).sharing_with(&workers[0]);
        let (to_workers, requests) = workers.iter().map(|_| channel::unbounded()).unzip();
        input.take_workers(workers, &settings);
        let (to_output_thread, output_requests) = channel::unbounded();
        let Setup { outputs, handlers, observer, .. } = setup;
        outputs.iter().try_for_each(Output::truncate_if_asked)?;
        let healths = outputs.iter().map(Output::new_health).collect();
        let control = LiveControl::new(stop, to_workers, to_output_thread, healths);
        let stats_interval = live.stats_interval.filter(|interval| !interval.is_zero());
        Ok(Self {
            input,
            names: live.interface_names(),
            requests,
            ordered,
            observer,
            settings,
            stats_interval,
            outputs,
            handlers,
            output_requests,
            control,
        })
    }

    /// Each interface with how it is captured.
    pub fn description(&self) -> String {
        self.input.description()
    }

    /// The settings in force, with the memory that is left for traffic.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The way to reach it from other threads.
    pub fn control(&self) -> LiveControl {
        self.control.clone()
    }

    /// Captures until it is stopped, an interface is removed, or the reader of every output has left.
    pub fn run(mut self) -> RunStats {
        let (control, stop, observer) = (&self.control, self.control.stop_signal(), &*self.observer);
        let outputs = Outputs::for_live(self.outputs, control.outputs(), self.observer.clone());
        let mut writer = EventWriter::new(outputs, self.handlers);
        let output_thread =
            OutputThread { ordered: self.ordered, interfaces: &self.names, writer: &mut writer };
        let jobs = self.input.jobs(self.requests, &self.settings);

        let mut total = RunStats::default();
        thread::scope(|scope| {
            let (findings, queued_findings) = channel::bounded(QUEUED_FINDINGS);
            let mut threads = Vec::new();
            let start = || {
                let queue = FindingsQueue { findings, observer };
                threads.push(spawn(scope, "output".into(), move || {
                    let _guard = stop.on_exit();
                    output_thread.run(&queued_findings, &self.output_requests)
                })?);
                for Job { name, work } in jobs {
                    let queue = queue.clone();
                    threads.push(spawn(scope, name, move || work(&queue))?);
                }
                Ok(())
            };
            total.failure = start().inspect_err(|_| stop.abort()).err();
            supervisor::run(control, self.stats_interval, observer);
            threads.into_iter().for_each(|thread| total.add(join(thread)));
        });
        total.counters += &control.reload_counters();
        let (mut counters, uptime) = (total.counters.clone(), control.uptime().as_secs());
        control.outputs().iter().for_each(|output| output.count(&mut counters));
        let is_periodic = self.stats_interval.is_some();
        writer.outputs.each(|output| output.write_stats(now(), uptime, &counters, is_periodic));
        writer.close(&mut total);
        total
    }
}

/// An engine that gives verdicts where none is heeded would report drops that don't happen, and the reverse would
/// block nothing in silence.
fn check_mode(live: &LiveSettings, settings: &Settings) -> Result<(), SensorError> {
    live.check()?;
    let complaint = match (live.is_inline() && !live.tap, settings.inline.is_some()) {
        (true, false) => "a sensor that blocks needs an engine whose settings are inline",
        (false, true) => "inline can be simulated only on files; live, it needs --inline or --nfqueue",
        _ => return Ok(()),
    };
    Err(SensorError::Settings(complaint.into()))
}

impl fmt::Debug for LiveCapture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("LiveCapture");
        fields
            .field("interfaces", &self.description())
            .field("outputs", &self.outputs)
            .finish_non_exhaustive()
    }
}
