//! What a live run does on a timer: it writes `stats` events, and says when it is blind or an output is failing.

use std::time::{Duration, Instant};

use super::control::LiveControl;
use super::output_thread::OutputRequest;
use crate::blindness::BlindnessWatch;
use crate::observer::{Notice, Observer};
use crate::output::Health;
use nidsd_types::counted;

/// How often the counters are judged when there are no `stats` events.
const JUDGE_EVERY: Duration = Duration::from_secs(8);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const REPEAT_AFTER: Duration = Duration::from_secs(60);

/// Returns once the run is to end. That it does when the reader of every output has left.
pub(super) fn run(control: &LiveControl, stats_interval: Option<Duration>, observer: &dyn Observer) {
    let mut outputs: Vec<_> = control.outputs().iter().map(|health| OutputWatch::new(health)).collect();
    let (stop, mut blindness) = (control.stop_signal(), BlindnessWatch::default());
    let (interval, mut last_judged) = (stats_interval.unwrap_or(JUDGE_EVERY), Instant::now());
    while !stop.is_set() {
        if last_judged.elapsed() >= interval {
            last_judged = Instant::now();
            judge(control, &mut blindness, stats_interval.is_some(), observer);
        }
        stop.wait(interval.saturating_sub(last_judged.elapsed()).min(LOOK_EVERY));
        outputs.iter_mut().for_each(|output| output.look(observer));
        if !outputs.is_empty() && outputs.iter().all(|output| output.health.has_lost_reader()) {
            stop.set();
        }
    }
}

fn judge(
    control: &LiveControl,
    blindness: &mut BlindnessWatch,
    writes_events: bool,
    observer: &dyn Observer,
) {
    let Ok(snapshot) = control.snapshot() else { return };
    let changes = blindness.update(&snapshot.counters);
    control.set_blind(blindness.holding());
    for (reason, holds) in changes {
        let (level, notice, message): (_, fn(String) -> Notice, _) = match holds {
            true => ("Warning", Notice::Warning, reason.advice().to_owned()),
            false => (
                "Notice",
                Notice::Info,
                format!("the sensor is no longer blind for this reason: {}", reason.name()),
            ),
        };
        observer.notice(notice(message.clone()));
        if writes_events {
            let module = format!("blind.{}", reason.name());
            control.tell_output_thread(OutputRequest::Engine { level, module, message });
        }
    }
    if writes_events {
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
            None => observer.notice(Notice::Info(format!("the output works again: {}", self.health.name))),
        }
        self.last_error = error;

        if self.health.dropped() > self.dropped && Instant::now() >= self.quiet_until {
            (self.dropped, self.quiet_until) = (self.health.dropped(), Instant::now() + REPEAT_AFTER);
            let (events, name) = (counted(self.dropped, "event"), &self.health.name);
            observer.notice(Notice::Warning(format!(
                "the output is full or stalled: {events} for {name} lost so far"
            )));
        }
    }
}
