//! Runs a live sensor as a service: its user, its pid file, signals, the control socket and metrics.
//!
//! All of that is served by tokio on the main thread. No packet passes here.

mod commands;
mod listeners;
mod metrics;
pub mod nic_guard;
mod pid_file;
mod privileges;
mod reload;
mod socket;
mod state;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use nids::sensor::{Output, RunStats, SensorBuilder};
use sd_notify::NotifyState;

use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use crate::replacement::Replacement;
use listeners::Listeners;
use nic_guard::NicGuard;
use pid_file::PidFile;
use privileges::Identity;
pub use state::RulesInForce;
use state::Service;

/// Threads that wait for the sensor's counters. Further requests queue.
const WAITING_THREADS: usize = 4;

/// Runs until it is told to stop. An error means that it never began.
pub fn run(
    config: &Config,
    builder: SensorBuilder,
    output: Output,
    rules: RulesInForce,
    stats: Option<&mut Replacement>,
) -> Result<RunStats, Failure> {
    let identity = Identity::find(config)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(WAITING_THREADS)
        .enable_all()
        .build();
    let runtime = runtime.map_err(Failure::run)?;
    let listeners = runtime.block_on(async { Listeners::open(config, &identity) })?;
    let _pid_file = config.service.pid_file.as_deref().map(PidFile::create).transpose()?;
    // It is dropped after the sensor, so that the cards are put back after they are let go.
    let _nic_guard = NicGuard::start(config)?;
    if config.service.user.is_some() {
        output.chown_new_file(identity.uid().map(Into::into), identity.group.map(Into::into))?;
    }
    let mut live = config.capture.clone();
    live.stats_interval = Some(Duration::from_secs(config.events.stats_interval.into()));
    let sensor = builder.output(output).observer(console::say).open_interfaces(&live)?;
    stats.filter(|_| config.service.user.is_some()).map(Replacement::reserve).transpose()?;
    identity.assume()?;
    identity.warn_of_lost_access(config);

    let service = Arc::new(Service::new(config.clone(), sensor.control(), rules));
    let description = sensor.description().unwrap_or_default();
    Ok(thread::scope(|scope| {
        let running = scope.spawn(|| {
            let stats = sensor.run();
            service.stop.notify_one();
            stats
        });
        console::say(format_args!("capturing on {description}"));
        tell_systemd(NotifyState::Ready);
        runtime.block_on(listeners.serve(service.clone()));
        tell_systemd(NotifyState::Stopping);
        service.control.stop();
        runtime.shutdown_background();
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }))
}

fn tell_systemd(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(false, &[state]) {
        console::warn(format_args!("can't reach systemd at $NOTIFY_SOCKET: {error}"));
    }
}
