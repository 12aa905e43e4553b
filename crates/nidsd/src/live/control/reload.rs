//! Replaces the rules of a running sensor. Workers go on with the old ones until the new are ready.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use clap::Parser;
use nidsd_engine::DetectEngine;
use tokio::sync::oneshot;

use super::Sensor;
use crate::cli::Cli;
use crate::config::Config;
use crate::console::{self, counted};
use crate::failure::Failure;
use crate::live::control_channel::Request;
use crate::live::output_thread::OutputRequest;
use crate::rules::{self, Generation};

const NICENESS: i32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    Always,
    IfChanged,
}

/// Starts a reload, unless one that has yet to read the files will do.
pub(super) fn start(sensor: &Arc<Sensor>, when: When) {
    if !sensor.reloads.is_queued[when as usize].swap(true, Relaxed) {
        let sensor = sensor.clone();
        tokio::spawn(async move { run(&sensor, when).await });
    }
}

/// Returns once every worker has the new rules. The outcome is also counted, and said on standard error.
pub(super) async fn run(sensor: &Sensor, when: When) -> Result<(), String> {
    let _turn = sensor.reloads.turn.lock().await;
    sensor.reloads.is_queued[when as usize].store(false, Relaxed);
    replace(sensor, when).await.inspect_err(|reason| {
        sensor.reloads.failed.fetch_add(1, Relaxed);
        console::warn(format_args!("the reload failed, and the old rules stay: {reason}"));
    })
}

async fn replace(sensor: &Sensor, when: When) -> Result<(), String> {
    let (config, old, workers) = (sensor.config.clone(), sensor.rules(), sensor.workers());
    let (reply, answer) = oneshot::channel();
    thread::spawn(move || reply.send(prepare(config, &old, when, workers)).is_ok());
    let prepared = answer.await.map_err(|error| error.to_string())?;
    let Some((new, detect_engine)) = prepared.map_err(|failure| failure.to_string())? else { return Ok(()) };
    sensor.ask_workers(detect_engine, Request::Reload).await?;
    let loaded = new.report.loaded;
    sensor.set_rules(new);
    sensor.send_output(OutputRequest::ForgetRules);
    sensor.reloads.done.fetch_add(1, Relaxed);
    console::say(format_args!("reloaded: {} in force", counted(loaded, "rule")));
    Ok(())
}

/// Runs `work` at a low priority, since it shares its cores with the workers. A thread that it started would
/// keep that priority for good.
fn gently<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let lowered = || {
        let _ = rustix::process::nice(NICENESS);
        work()
    };
    thread::scope(|scope| scope.spawn(lowered).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// `None` if nothing is to change.
fn prepare(
    mut config: Config,
    old: &Generation,
    when: When,
    workers: usize,
) -> Result<Option<(Generation, Vec<DetectEngine>)>, Failure> {
    let fresh = Cli::parse().options.into_config()?;
    // A settings file that was emptied, or was a pipe, must not leave the sensor with the starter rules.
    if fresh.rules.is_empty() && !config.rules.is_empty() {
        return Err(Failure::run("the settings name no rules any more"));
    }
    config.take_rule_settings(fresh);
    let rules = gently(|| rules::builder(&config).load())?;
    if when == When::IfChanged && rules.digest() == old.digest {
        return Ok(None);
    }
    rules::announce(&config, rules.report())?;
    let new = Generation::new(rules, |rules| {
        gently(|| rules::engine_builder(&config).draft(rules, Some(&old.engine)))?.build()
    })?;
    let detect_engine = (0..workers).map(|_| new.engine.detect_engine()).collect::<Result<_, _>>()?;
    Ok(Some((new, detect_engine)))
}
