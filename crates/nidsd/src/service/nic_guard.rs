//! A second process that holds the `card.*` settings in force while the sensor runs.
//!
//! It keeps the privileges that the sensor drops, and takes nothing from it but the closing of a pipe. So the
//! card is put back however the sensor ends, SIGKILL included.

use std::collections::HashSet;
use std::io::{self, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nids::sensor::{TunedCard, Tuning};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::Config;
use crate::console;
use crate::failure::Failure;

const READY: &str = "ready\n";
/// The sensor attaches its program after the card is set. That renumbers many cards' interrupts, as any reset may.
const PIN_INTERRUPTS_EVERY: Duration = Duration::from_millis(500);

/// The sensor's end. Dropping it waits until the cards are as they were.
pub(super) struct NicGuard(Child);

impl NicGuard {
    /// Returns once the cards are set, or at once if nothing is asked for.
    pub fn start(config: &Config) -> Result<Option<Self>, Failure> {
        let Tuning { queues, symmetric_rss, disable_offloads, irq_affinity } = config.card;
        if config.card == Tuning::default() {
            return Ok(None);
        }
        config.capture.check()?;
        let blame = |error| Failure::Run(format!("can't start the process that sets the card: {error}"));
        let mut command = Command::new(std::env::current_exe().map_err(blame)?);
        // Under another name, such as `suricata`, the program would read another command line.
        command.arg0("nidsd");
        command
            .arg("hold-card")
            .args(config.capture.interface_names().iter().map(|name| format!("--iface={name}")));
        command.args(config.workers.map(|workers| format!("--workers={workers}")));
        command.args(queues.map(|queues| format!("--set=card.queues={queues}"))).args([
            format!("--set=card.symmetric-rss={symmetric_rss}"),
            format!("--set=card.disable-offloads={disable_offloads}"),
            format!("--set=card.irq-affinity={irq_affinity}"),
        ]);
        if config.service.daemon {
            // It would keep open a pipe that the daemon's starter reads to its end.
            command.stderr(Stdio::piped());
        }
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn();
        let mut nic_guard = Self(child.map_err(blame)?);
        let answer =
            nic_guard.0.stdout.take().and_then(|mut pipe| pipe.read_exact(&mut [0; READY.len()]).ok());
        if let (None, Some(pipe)) = (answer, nic_guard.0.stderr.take()) {
            io::read_to_string(pipe).unwrap_or_default().lines().for_each(console::say);
        }
        answer.map(|()| Some(nic_guard)).ok_or(Failure::Reported)
    }
}

impl Drop for NicGuard {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        let _ = self.0.wait();
    }
}

/// The second process.
pub fn hold(config: &Config) -> Result<(), Failure> {
    // A service manager signals both processes at once, and this one has to outlast the sensor's sockets.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().map_err(Failure::run)?;
    let _in_runtime = runtime.enter();
    for kind in
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::user_defined2()]
    {
        drop(signal(kind).map_err(Failure::run)?);
    }

    let mut held = Vec::new();
    for name in &config.capture.interfaces {
        let blame =
            |reason: String| Failure::Run(format!("can't apply the card.* settings to {name}: {reason}"));
        let claim = claim(name).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => blame("another nidsd has set it".into()),
            _ => blame(error.to_string()),
        })?;
        let tuned = TunedCard::new(name, config.card, &config.capture, config.worker_count())?;
        tuned.shortfalls().iter().for_each(|shortfall| console::warn(format_args!("{name}: {shortfall}")));
        held.push((name, tuned, claim));
    }
    let (sender, sensor_ended) = mpsc::channel();
    let wait_for_sensor = move || sender.send(io::copy(&mut io::stdin(), &mut io::sink()));
    std::thread::Builder::new().spawn(wait_for_sensor).map_err(Failure::run)?;
    console::print_verbatim(READY)?;
    let mut warned = HashSet::new();
    while matches!(sensor_ended.recv_timeout(PIN_INTERRUPTS_EVERY), Err(RecvTimeoutError::Timeout)) {
        for (name, tuned, _) in &mut held {
            if let Err(error) = tuned.pin_interrupts()
                && warned.insert(*name)
            {
                console::warn(format_args!("{name}: {error}"));
            }
        }
    }
    for (name, tuned, _claim) in held {
        tuned.restore().iter().for_each(|complaint| console::warn(format_args!("{name}: {complaint}")));
    }
    Ok(())
}

/// After a crash and a quick restart, the last guard must be done before this one notes what to put back.
/// An abstract address belongs to its network namespace, as an interface's name does, and dies with its owner.
fn claim(interface: &str) -> io::Result<UnixDatagram> {
    let address = SocketAddr::from_abstract_name(format!("nidsd/card/{interface}"))?;
    let attempt = || UnixDatagram::bind_addr(&address);
    let pause = |_: &io::Error| std::thread::sleep(Duration::from_millis(50));
    (0..100).find_map(|_| attempt().inspect_err(pause).ok()).map_or_else(attempt, Ok)
}
