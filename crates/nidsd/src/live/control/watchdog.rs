//! What the control side does unasked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nids::{Counter, Counters};
use tokio::time::sleep;

use super::Sensor;
use crate::console::{self, counted};
use crate::live::output_thread::OutputRequest;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const REPEAT_AFTER: Duration = Duration::from_secs(60);

/// Says when the output fails, recovers or loses events, and ends the run when its reader has left.
pub(super) async fn watch_output(sensor: Arc<Sensor>) {
    let (mut last_error, mut dropped, mut quiet_until) = (None, 0, Instant::now());
    while !sensor.output.has_lost_reader() {
        sleep(LOOK_EVERY).await;
        let error = sensor.output.error();
        match &error {
            _ if error == last_error => {}
            Some(reason) => console::warn(format_args!("{reason}; events wait for it, and capture goes on")),
            None => console::say("the output works again"),
        }
        last_error = error;

        let mut counters = Counters::default();
        sensor.output.count(&mut counters);
        if counters[Counter::EventsDropped] > dropped && Instant::now() >= quiet_until {
            (dropped, quiet_until) = (counters[Counter::EventsDropped], Instant::now() + REPEAT_AFTER);
            console::warn(format_args!(
                "the output is full or stalled: {} lost so far",
                counted(dropped, "event")
            ));
        }
    }
    sensor.stop.notify_one();
}

pub(super) async fn write_stats(sensor: Arc<Sensor>) {
    let period = Duration::from_secs(sensor.config.events.stats_interval.into());
    while !period.is_zero() {
        sleep(period).await;
        let Ok(snapshot) = sensor.snapshot().await else { return };
        sensor.send_output(OutputRequest::Stats {
            uptime: sensor.uptime(),
            counters: Box::new(snapshot.counters),
        });
    }
}
