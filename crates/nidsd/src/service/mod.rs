//! Runs a sensor as a service: its user, its pid file, signals, the control socket and metrics.
//!
//! All of that is served by tokio on the main thread. No packet passes here.

mod captures;
mod commands;
pub mod daemon;
mod datasets;
mod listeners;
mod metrics;
pub mod nic_guard;
mod pid_file;
mod privileges;
mod reload;
mod socket;
mod state;
mod systemd;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use nids::sensor::{Output, RunStats, SensorBuilder};
use nids::{Counters, Engine};
use tokio::runtime::Runtime;

use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use crate::replacement::Replacement;
use captures::CaptureQueue;
use listeners::Listeners;
use nic_guard::NicGuard;
pub use pid_file::PidFile;
pub use privileges::Identity;
pub use state::RulesInForce;
use state::{Service, Work};

/// Threads that wait for the sensor's counters. Further requests queue.
const WAITING_THREADS: usize = 4;

/// Watches interfaces until it is told to stop. An error means that it never began.
pub fn watch_interfaces(
    config: &Config,
    builder: SensorBuilder,
    outputs: Vec<Output>,
    rules: RulesInForce,
    reports: Vec<&mut Replacement>,
) -> Result<RunStats, Failure> {
    let (plane, _pid_file) = ControlPlane::open(config)?;
    // It is dropped after the sensor, so that the cards are put back after they are let go.
    let _nic_guard = NicGuard::start(config)?;
    for output in outputs.iter().filter(|_| config.service.user.is_some()) {
        output.chown_new_file(plane.identity.uid().map(Into::into), plane.identity.group.map(Into::into))?;
    }
    let mut live = config.capture.clone();
    live.stats_interval = Some(Duration::from_secs(config.events.stats_interval.into()));
    let builder = outputs.into_iter().fold(builder, SensorBuilder::output);
    let sensor = builder.observer(console::say).open_interfaces(&live)?;
    plane.drop_privileges(config, reports)?;

    let activity = format!("capturing on {}", sensor.description().unwrap_or_default());
    let (work, settings) = (Work::Live(sensor.control()), sensor.settings().clone());
    plane.serve(Service::new(config.clone(), settings, work, activity, rules), |_| sensor.run())
}

/// Scans the captures that the control socket is given until it is told to stop, and returns their counters.
pub fn take_captures(
    config: &Config,
    engine: Engine,
    rules: RulesInForce,
    reports: Vec<&mut Replacement>,
) -> Result<Counters, Failure> {
    let socket = config.service.control_socket.as_deref();
    let socket =
        socket.ok_or_else(|| Failure::Usage("captures can be sent only to a control socket".into()))?;
    let (plane, _pid_file) = ControlPlane::open(config)?;
    plane.drop_privileges(config, reports)?;

    let mut settings = engine.settings().clone();
    settings.memory = config.memory.unwrap_or(settings.memory);
    let queue = Arc::new(CaptureQueue::new(engine));
    let (work, activity) =
        (Work::Captures(queue.clone()), format!("waiting for captures on {}", socket.display()));
    plane.serve(Service::new(config.clone(), settings, work, activity, rules), |service| {
        queue.work(service)
    })?;
    Ok(queue.counters())
}

/// What both kinds of service open while they have their privileges.
struct ControlPlane {
    identity: Identity,
    listeners: Listeners,
    runtime: Runtime,
}

impl ControlPlane {
    fn open(config: &Config) -> Result<(Self, Option<PidFile>), Failure> {
        let identity = Identity::find(config)?;
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime =
            builder.max_blocking_threads(WAITING_THREADS).enable_all().build().map_err(Failure::run)?;
        let listeners = runtime.block_on(async { Listeners::open(config, &identity) })?;
        let pid_file = config.service.pid_file.as_deref().map(PidFile::create).transpose()?;
        Ok((Self { identity, listeners, runtime }, pid_file))
    }

    /// `reports` are the files that are written at the end.
    fn drop_privileges(&self, config: &Config, reports: Vec<&mut Replacement>) -> Result<(), Failure> {
        reports.into_iter().filter(|_| config.service.user.is_some()).try_for_each(Replacement::reserve)?;
        self.identity.assume()?;
        self.identity.warn_of_lost_access(config);
        Ok(())
    }

    /// Runs `work` on a thread of its own, until it ends or the service is told to stop.
    fn serve<T: Send>(self, service: Service, work: impl FnOnce(&Service) -> T + Send) -> Result<T, Failure> {
        let (Self { listeners, runtime, .. }, service) = (self, Arc::new(service));
        console::say(&service.activity);
        if service.config.service.daemon {
            daemon::detach()?;
        }
        Ok(thread::scope(|scope| {
            let running = scope.spawn(|| {
                let outcome = work(&service);
                service.stop.notify_one();
                outcome
            });
            systemd::tell_ready(&service.status());
            runtime.block_on(listeners.serve(service.clone()));
            systemd::tell_stopping();
            match &service.work {
                Work::Live(control) => control.stop(),
                Work::Captures(queue) => queue.close(),
            }
            runtime.shutdown_background();
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }))
    }
}
