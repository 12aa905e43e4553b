//! Gives each event to every output and handler, and counts the alerts by rule.

use std::sync::Arc;

use foldhash::HashMap;
use nidsd_output::Source;
use nidsd_types::{Alert, Event, Signature, prefetch};

use crate::error::SensorError;
use crate::output::Output;
use crate::setup::EventHandler;
use crate::stats::{RuleAlerts, RunStats};

pub(crate) struct EventWriter {
    pub outputs: Vec<Output>,
    handlers: Vec<EventHandler>,
    /// By gid and sid.
    alerts: HashMap<(u32, u32), RuleAlerts>,
}

impl EventWriter {
    pub fn new(outputs: Vec<Output>, handlers: Vec<EventHandler>) -> Self {
        Self { outputs, handlers, alerts: HashMap::default() }
    }

    /// Hints that these will be written next. Their rules' cache misses then overlap.
    pub fn anticipate(&self, events: &[Event]) {
        let signatures = || {
            events.iter().filter_map(|event| {
                if let Event::Alert(alert) = event { Some(&alert.signature) } else { None }
            })
        };
        signatures().for_each(|signature| prefetch(Arc::as_ptr(signature), size_of::<Signature>()));
        for output in &self.outputs {
            signatures().for_each(|signature| output.anticipate(signature));
        }
        for counted in signatures().filter_map(|signature| self.alerts.get(&(signature.gid, signature.sid))) {
            prefetch(counted, 1);
        }
    }

    #[inline]
    pub fn write(&mut self, event: &Event, source: Source<'_>) -> Result<(), SensorError> {
        if let Event::Alert(Alert { signature, .. }) = event {
            let first = || RuleAlerts { signature: signature.clone(), count: 0 };
            self.alerts.entry((signature.gid, signature.sid)).or_insert_with(first).count += 1;
        }
        for handler in &mut self.handlers {
            handler(event);
        }
        for output in &mut self.outputs {
            output.write(event, source)?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<(), SensorError> {
        self.outputs.iter_mut().try_for_each(Output::flush)
    }

    /// Ends the outputs, and adds what they and the rules have counted to `stats`.
    pub fn close(self, stats: &mut RunStats) {
        for output in self.outputs {
            let outcome = output.close(&mut stats.counters);
            stats.failure = stats.failure.take().or(outcome.err());
        }
        stats.alerts.extend(self.alerts.into_values());
        stats.alerts.sort_by_key(|rule| (u64::MAX - rule.count, rule.signature.gid, rule.signature.sid));
    }
}
