//! The control side of a live run: signals, the control socket, metrics and timers. No packet passes here.

mod commands;
mod metrics;
mod reload;
mod sensor;
mod socket;
mod watchdog;

use std::sync::Arc;

use nids::Counters;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::privileges::Identity;
use crate::config::Config;
use crate::console;
use crate::failure::Failure;
use reload::When;
pub(super) use sensor::Sensor;
use socket::ControlSocket;

/// The ways in, all opened before privileges are dropped.
pub(super) struct Doors {
    /// SIGINT, SIGTERM, SIGHUP, SIGUSR1 and SIGUSR2.
    signals: [Signal; 5],
    socket: Option<ControlSocket>,
    metrics: Option<TcpListener>,
}

impl Doors {
    pub fn open(config: &Config, owner: &Identity) -> Result<Self, Failure> {
        use nix::libc::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
        let catch = |number| signal(SignalKind::from_raw(number)).map_err(Failure::run);
        // Caught, it turns a file size limit into a failed write.
        let _ = catch(SIGXFSZ)?;
        Ok(Self {
            signals: [catch(SIGINT)?, catch(SIGTERM)?, catch(SIGHUP)?, catch(SIGUSR1)?, catch(SIGUSR2)?],
            socket: config
                .service
                .control_socket
                .as_deref()
                .map(|path| ControlSocket::bind(path, owner))
                .transpose()?,
            metrics: config.service.metrics.map(metrics::bind).transpose()?,
        })
    }

    /// Returns when the run is to end, with the control side's own counters.
    pub async fn serve(self, sensor: Arc<Sensor>) -> Counters {
        let [mut interrupt, mut terminate, mut hang_up, mut user_1, mut user_2] = self.signals;
        if let Some(socket) = self.socket {
            tokio::spawn(socket.serve(sensor.clone()));
        }
        if let Some(listener) = self.metrics {
            tokio::spawn(metrics::serve(listener, sensor.clone()));
        }
        tokio::spawn(watchdog::watch_output(sensor.clone()));
        tokio::spawn(watchdog::write_stats(sensor.clone()));
        loop {
            tokio::select! {
                _ = hang_up.recv() => {
                    sensor.output.reopen();
                    reload::start(&sensor, When::IfChanged);
                }
                _ = user_2.recv() => reload::start(&sensor, When::Always),
                _ = user_1.recv() => drop(tokio::spawn(print_stats(sensor.clone()))),
                _ = interrupt.recv() => break,
                _ = terminate.recv() => break,
                () = sensor.stop.notified() => break,
            }
        }
        sensor.own_counters()
    }
}

async fn print_stats(sensor: Arc<Sensor>) {
    match sensor.snapshot().await {
        Ok(snapshot) => console::say(nidsd_output::stats_json(&snapshot.counters, sensor.uptime())),
        Err(reason) => console::warn(reason),
    }
}
