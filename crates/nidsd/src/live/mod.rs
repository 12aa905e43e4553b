//! Watches interfaces: a pinned worker for each queue, one thread that writes, and signals on this one.

mod duty;
mod mail;
mod station;
mod taps;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam::channel::{self, Receiver};
use nids::Engine;
use nidsd_capture::Filter;
use nidsd_engine::Finding;
use nidsd_output::Source;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use crate::harvest::Harvest;
use crate::sink::Sink;
use duty::Duty;
use taps::Taps;

/// A rule that more bytes could still undo is settled after this much silence on its flow.
pub const SETTLE_AFTER: Duration = Duration::from_millis(500);
/// Batches of findings that may wait for the output.
const QUEUED_FINDINGS: usize = 4096;

/// What the writing thread is asked to do.
enum Dispatch {
    Findings(Vec<Finding>),
    Reopen,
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

    let (taps, berths) = Taps::open(config)?;
    let trouble = Arc::new(Notify::new());
    let (findings, to_write) = channel::bounded(QUEUED_FINDINGS);
    let staff =
        |berth| taps.staff(berth, engine, filter.clone(), Duty::new(trouble.clone()).0, findings.clone());
    let stations = berths.into_iter().map(staff).collect::<Result<Vec<_>, _>>()?;

    Ok(thread::scope(|scope| {
        let mut threads = vec![scope.spawn(|| {
            let harvest = write(engine, config, to_write, sink);
            trouble.notify_one();
            harvest
        })];
        threads.extend(stations.into_iter().map(|station| scope.spawn(station)));
        console::say(format_args!("capturing on {}", taps.description()));
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = hang_up.recv() => drop(findings.send(Dispatch::Reopen)),
                    _ = interrupt.recv() => break,
                    _ = terminate.recv() => break,
                    () = trouble.notified() => break,
                }
            }
        });
        drop(findings);
        taps.stop();
        let mut total = Harvest::default();
        for thread in threads {
            total.add(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        total
    }))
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
        for event in batch.into_iter().filter_map(|finding| ordered.decide(finding)) {
            let interface = config.interfaces.get(usize::from(event.context().input)).map(String::as_str);
            sink.write(&event, Source { interface, capture_file: None })?;
        }
        if findings.is_empty() { sink.flush() } else { Ok(()) }
    });
    Harvest {
        counters: ordered.finish(),
        failure: outcome.and_then(|()| sink.flush()).err(),
        ..Harvest::default()
    }
}
