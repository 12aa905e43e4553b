//! Watches interfaces: a pinned worker for each queue, one thread that writes, and signals on this one.

mod mail;
mod station;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam::channel::{self, Receiver};
use nids::Engine;
use nidsd_capture::Filter;
use nidsd_capture::live::{Interface, Queue};
use nidsd_engine::Finding;
use nidsd_output::Source;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use crate::harvest::Harvest;
use crate::sink::Sink;
use mail::Post;
use station::Station;

/// A rule that more bytes could still undo is settled after this much silence on its flow.
pub const SETTLE_AFTER: Duration = Duration::from_millis(500);
/// Batches of findings that may wait for the output.
const QUEUED_FINDINGS: usize = 4096;

/// What the writing thread is asked to do.
enum Dispatch {
    Findings(Vec<Finding>),
    Reopen,
}

/// What the threads of a live run share.
struct Sensor<'a> {
    interfaces: &'a [String],
    post: Post,
    is_stopping: AtomicBool,
    /// A thread has failed, so the run must end.
    trouble: Notify,
}

/// Runs until SIGINT or SIGTERM. An error means that it never began.
pub fn watch(
    engine: &Engine,
    config: &Config,
    filter: Option<Filter>,
    sink: &mut Sink,
) -> Result<Harvest, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().map_err(Failure::run)?;
    let _in_runtime = runtime.enter();
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::run)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Failure::run)?;
    let mut hang_up = signal(SignalKind::hangup()).map_err(Failure::run)?;

    let cores = nidsd_pinner::allowed_cores();
    let (interfaces, queues) = open(config, cores.len())?;
    let (post, inboxes) = Post::new(queues.len()).map_err(Failure::run)?;
    let sensor =
        Sensor { interfaces: &config.interfaces, post, is_stopping: false.into(), trouble: Notify::new() };
    let (findings, to_write) = channel::bounded(QUEUED_FINDINGS);
    let stations = (queues.into_iter().zip(inboxes).enumerate())
        .map(|(index, (queues, inbox))| {
            Station::new(index, engine, &sensor, queues, inbox, filter.clone(), findings.clone())
        })
        .collect::<Result<Vec<_>, _>>()?;

    Ok(thread::scope(|scope| {
        let mut threads = vec![scope.spawn(|| sensor.guard(|| write(engine, config, to_write, sink)))];
        for (station, &core) in stations.into_iter().zip(cores.iter().cycle()) {
            let sensor = &sensor;
            threads.push(scope.spawn(move || sensor.guard(|| station.run(core))));
        }
        let described = config.interfaces.iter().zip(&interfaces);
        let described: Vec<_> =
            described.map(|(name, open)| format!("{name} ({})", open.description())).collect();
        console::say(format_args!("capturing on {}", described.join(", ")));
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = hang_up.recv() => drop(findings.send(Dispatch::Reopen)),
                    _ = interrupt.recv() => break,
                    _ = terminate.recv() => break,
                    () = sensor.trouble.notified() => break,
                }
            }
        });
        drop(findings);
        sensor.is_stopping.store(true, Ordering::Relaxed);
        sensor.post.wake_all();
        let mut total = Harvest::default();
        for thread in threads {
            total.add(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        total
    }))
}

impl Sensor<'_> {
    /// Runs a thread's work. However that ends, the others stop too, so that none is blind unnoticed.
    fn guard<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Alarm<'a>(&'a Notify);
        impl Drop for Alarm<'_> {
            fn drop(&mut self) {
                self.0.notify_one();
            }
        }
        let _alarm = Alarm(&self.trouble);
        work()
    }
}

/// A worker's queues, each with its interface's place in the configuration.
type Queues = Vec<(usize, Queue)>;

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

/// The ordered stage takes findings as they come: live, nothing waits for a slower worker.
fn write(engine: &Engine, config: &Config, findings: Receiver<Dispatch>, sink: &mut Sink) -> Harvest {
    let mut ordered = engine.ordered_stage();
    let outcome = findings.iter().try_for_each(|dispatch| {
        let Dispatch::Findings(batch) = dispatch else {
            sink.flush()?;
            if let Err(Failure::Run(reason)) = sink.reopen(config) {
                console::warn(format_args!("{reason}; alerts still go to the old file"));
            }
            return Ok(());
        };
        for alert in batch.into_iter().filter_map(|finding| ordered.decide(finding)) {
            let interface = config.interfaces.get(usize::from(alert.input)).map(String::as_str);
            sink.write(&alert, Source { interface, capture_file: None })?;
        }
        if findings.is_empty() { sink.flush() } else { Ok(()) }
    });
    Harvest {
        counters: ordered.finish(),
        failure: outcome.and_then(|()| sink.flush()).err(),
        ..Harvest::default()
    }
}
