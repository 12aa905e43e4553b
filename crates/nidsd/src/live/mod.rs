//! Watches interfaces: a pinned worker for each queue, an output thread for their findings, and control on this thread.

pub mod affinity;
mod control;
mod control_channel;
mod dispatcher;
mod handoff;
pub mod nic_guard;
mod output_thread;
mod pid_file;
mod privileges;
mod rx_loop;
mod sequencer;
mod splits;
mod taps;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam::channel;
use nidsd_capture::Filter;
use sd_notify::NotifyState;
use tokio::sync::Notify;

use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use crate::replacement::Replacement;
use crate::rules::Generation;
use crate::run_stats::RunStats;
use crate::sink::Sink;
use control::{Doors, Sensor};
use control_channel::ControlChannel;
use output_thread::{OutputRequest, OutputThread};
use pid_file::PidFile;
use privileges::Identity;
use taps::Taps;

/// A rule that more bytes could still undo is settled after this much silence on its flow.
pub const SETTLE_AFTER: Duration = Duration::from_millis(500);
/// Batches of findings that may wait for the output thread.
const QUEUED_FINDINGS: usize = 256;

/// Runs until it is told to stop. An error means that it never began.
pub fn watch(
    rules: Generation,
    config: &Config,
    filter: Option<Filter>,
    sink: &mut Sink,
    stats: Option<&mut Replacement>,
) -> Result<RunStats, Failure> {
    let identity = Identity::find(config)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::run)?;
    let doors = runtime.block_on(async { Doors::open(config, &identity) })?;
    let _pid_file = config.service.pid_file.as_deref().map(PidFile::create).transpose()?;
    let (mut taps, assignments) = Taps::open(config, filter.as_ref())?;
    let mut watches = taps.take_watches();
    // Programs can be named only while the privileges last.
    watches.retain_mut(|(interface, watch)| taps.tell_changes(*interface, watch));
    if config.service.user.is_some() {
        stats.map(Replacement::reserve).transpose()?;
        sink.hand_new_file_to(identity.uid().map(Into::into), identity.group.map(Into::into))?;
    }
    identity.assume()?;
    identity.warn_of_lost_access(config);

    let (taps, stop) = (Arc::new(taps), Arc::new(Notify::new()));
    let (to_output, output_requests) = channel::bounded(QUEUED_FINDINGS);
    let (duties, to_workers): (Vec<_>, _) =
        assignments.iter().map(|_| ControlChannel::new(stop.clone())).unzip();
    let rx_loops = (assignments.into_iter().zip(duties))
        .map(|(assignment, control_channel)| {
            taps.staff(assignment, &rules.engine, control_channel, to_output.clone())
        })
        .collect::<Result<Vec<_>, _>>()?;
    let output = sink.spool();
    let output_thread =
        OutputThread { ordered: rules.engine.ordered_stage(), interfaces: &config.interfaces, sink };
    let sensor = Sensor::new(config.clone(), rules, taps.clone(), to_workers, to_output, output, stop);

    Ok(thread::scope(|scope| {
        let mut threads = vec![scope.spawn(|| output_thread.run(output_requests))];
        threads.extend(rx_loops.into_iter().map(|rx_loop| scope.spawn(rx_loop)));
        for (interface, watch) in watches {
            let taps = &taps;
            scope.spawn(move || taps.keep_watch(interface, watch));
        }
        console::say(format_args!("capturing on {}", taps.description()));
        tell_systemd(NotifyState::Ready);
        let counters = runtime.block_on(doors.serve(Arc::new(sensor)));
        tell_systemd(NotifyState::Stopping);
        taps.stop();
        // Its tasks hold lines to the output thread, which runs until the last is gone.
        runtime.shutdown_background();
        let mut total = RunStats { counters, ..RunStats::default() };
        for thread in threads {
            total.add(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        total
    }))
}

fn tell_systemd(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(false, &[state]) {
        console::warn(format_args!("can't reach systemd at $NOTIFY_SOCKET: {error}"));
    }
}
