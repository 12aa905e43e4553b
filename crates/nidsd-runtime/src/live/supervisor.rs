//! What a live run does on a timer: it writes `stats` events, and says how its outputs are doing.

use std::time::{Duration, Instant};

use nidsd_types::{Counter, Counters};

use super::control::LiveControl;
use super::output_thread::OutputRequest;
use crate::observer::{Notice, Observer};
use crate::output::Health;
use crate::text::counted;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const REPEAT_AFTER: Duration = Duration::from_secs(60);

/// Returns once the run is to end. That it does when the reader of an output has left.
pub(super) fn run(control: &LiveControl, stats_interval: Option<Duration>, observer: &dyn Observer) {
    let mut outputs: Vec<_> = control.outputs().iter().map(|health| OutputWatch::new(health)).collect();
    let (stop, mut last_stats) = (control.stop_signal(), Instant::now());
    while !stop.is_set() {
        let until_stats = stats_interval.map(|interval| interval.saturating_sub(last_stats.elapsed()));
        if until_stats == Some(Duration::ZERO) {
            last_stats = Instant::now();
            write_stats(control);
            continue;
        }
        stop.wait(until_stats.map_or(LOOK_EVERY, |span| span.min(LOOK_EVERY)));
        for output in &mut outputs {
            output.look(observer);
            if output.health.has_lost_reader() {
                stop.set();
            }
        }
    }
}

fn write_stats(control: &LiveControl) {
    if let Ok(snapshot) = control.snapshot() {
        let (uptime, counters) = (control.uptime().as_secs(), Box::new(snapshot.counters));
        control.tell_output_thread(OutputRequest::Stats { uptime, counters });
    }
}

/// Says when an output fails, recovers or loses events.
struct OutputWatch<'a> {
    health: &'a Health,
    last_error: Option<String>,
    dropped: u64,
    quiet_until: Instant,
}

impl<'a> OutputWatch<'a> {
    fn new(health: &'a Health) -> Self {
        Self { health, last_error: None, dropped: 0, quiet_until: Instant::now() }
    }

    fn look(&mut self, observer: &dyn Observer) {
        let error = self.health.error();
        match &error {
            _ if error == self.last_error => {}
            Some(reason) => {
                observer
                    .notice(Notice::Warning(format!("{reason}; events wait for it, and capture goes on")));
            }
            None => observer.notice(Notice::Info("the output works again".into())),
        }
        self.last_error = error;

        let mut counters = Counters::default();
        self.health.count(&mut counters);
        if counters[Counter::EventsDropped] > self.dropped && Instant::now() >= self.quiet_until {
            (self.dropped, self.quiet_until) =
                (counters[Counter::EventsDropped], Instant::now() + REPEAT_AFTER);
            let events = counted(self.dropped, "event");
            observer.notice(Notice::Warning(format!("the output is full or stalled: {events} lost so far")));
        }
    }
}
