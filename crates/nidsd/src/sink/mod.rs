//! Turns events into lines for the output, and tallies the alerts by rule.

mod destination;
mod spool;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use foldhash::HashMap;
use nids::{Alert, Counter, Counters, Reporting, Signature, Timestamp};
use nidsd_output::{Format, Formatter, Source, Style};
use nidsd_types::{Event, prefetch};

use crate::config::Config;
use crate::failure::Failure;
use crate::replacement::{LOG_MODE, PACKET_MODE};
pub use destination::Address;
use destination::Destination;
pub use spool::Health;
use spool::Spool;

const BUFFER_BYTES: usize = 256 << 10;

/// Each rule that alerted, by gid and sid, with how often.
pub type Tally = HashMap<(u32, u32), (Arc<Signature>, u64)>;

enum Route {
    /// For files: a slow reader slows the scan, and a failed write ends it.
    Direct(Destination),
    /// Live, where neither may.
    Spooled(Spool),
    Nowhere,
}

/// Writes whole lines only.
pub struct Sink {
    route: Route,
    formatter: Formatter,
    lines: Vec<u8>,
    written: u64,
    pub tally: Tally,
}

fn is_terminal(config: &Config) -> bool {
    Address::of(config) == Address::StandardOutput && io::stdout().is_terminal()
}

pub fn format(config: &Config) -> Format {
    config.format.unwrap_or(if is_terminal(config) { Format::Fast } else { Format::Eve })
}

fn count_lines(lines: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', lines).count() as u64
}

impl Sink {
    pub fn open(config: &Config) -> Result<Self, Failure> {
        let Reporting { payload, packet, excerpts, .. } = config.engine.reporting;
        let mode = if payload || packet || excerpts { PACKET_MODE } else { LOG_MODE };
        let mut destination = Destination::new(Address::of(config), mode);
        let is_live = !config.interfaces.is_empty();
        match destination.connect() {
            // A sensor may well start before its log shipper.
            Err(_) if is_live && destination.address.is_socket() => {}
            outcome => outcome.map_err(|error| destination.blame(&error))?,
        }
        let wants_colour = || std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let own_name = || nix::unistd::gethostname().ok()?.into_string().ok();
        let style = Style {
            host: config.events.host.clone().or_else(|| own_name().filter(|_| is_live)),
            versions: vec![("dns", config.events.dns.0)],
            is_coloured: config.events.colour.0.unwrap_or_else(|| is_terminal(config) && wants_colour()),
        };
        Ok(Self::new(Route::Direct(destination), Formatter::new(format(config), style)))
    }

    /// For a run that is about to become this user and group.
    pub fn hand_new_file_to(&self, user: Option<u32>, group: Option<u32>) -> Result<(), Failure> {
        let Route::Direct(destination) = &self.route else { return Ok(()) };
        // Without the right to do this, changing the user fails next, with a better message.
        match destination.hand_new_file_to(user, group) {
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(destination.blame(&error)),
            _ => Ok(()),
        }
    }

    /// Only counts.
    pub fn discarding() -> Self {
        Self::new(Route::Nowhere, Formatter::new(Format::Fast, Style::default()))
    }

    fn new(route: Route, formatter: Formatter) -> Self {
        Self { route, formatter, lines: Vec::new(), written: 0, tally: Tally::default() }
    }

    /// Leaves the writing to a thread of its own from here on, so that nothing waits for the output.
    pub fn spool(&mut self) -> Arc<Health> {
        let health = Arc::<Health>::default();
        if let Route::Direct(destination) = std::mem::replace(&mut self.route, Route::Nowhere) {
            self.route = Route::Spooled(Spool::start(destination, health.clone()));
        }
        health
    }

    /// Hints that these will be written next. Their rules' cache misses then overlap.
    pub fn anticipate(&self, events: &[Event]) {
        let signatures = || {
            events.iter().filter_map(|event| {
                if let Event::Alert(alert) = event { Some(&alert.signature) } else { None }
            })
        };
        signatures().for_each(|signature| prefetch(Arc::as_ptr(signature), size_of::<Signature>()));
        signatures().for_each(|signature| self.formatter.anticipate(signature));
        for tallied in signatures().filter_map(|signature| self.tally.get(&(signature.gid, signature.sid))) {
            prefetch(tallied, 1);
        }
    }

    pub fn write(&mut self, event: &Event, source: Source<'_>) -> Result<(), Failure> {
        if let Event::Alert(Alert { signature, .. }) = event {
            self.tally.entry((signature.gid, signature.sid)).or_insert_with(|| (signature.clone(), 0)).1 += 1;
        }
        self.formatter.write(event, source, &mut self.lines);
        if self.lines.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn write_stats(&mut self, time: Timestamp, uptime: u64, counters: &Counters) {
        self.formatter.write_stats(time, uptime, counters, &mut self.lines);
    }

    pub fn forget_rules(&mut self) {
        self.formatter.forget_rules();
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        let mut rest = &self.lines[..];
        let outcome = match &mut self.route {
            _ if rest.is_empty() => Ok(()),
            Route::Direct(destination) => {
                let outcome = destination.write_all(&mut rest);
                self.written += count_lines(&self.lines[..self.lines.len() - rest.len()]);
                outcome.map_err(|error| destination.blame(&error))
            }
            Route::Spooled(spool) => spool.add(rest),
            Route::Nowhere => Ok(()),
        };
        self.lines.clear();
        outcome
    }

    /// Ends the output, and adds its counters. An error means that some events were lost.
    pub fn close(&mut self, counters: &mut Counters) -> Result<(), Failure> {
        let flushed = self.flush();
        counters[Counter::EventsWritten] += self.written;
        match std::mem::replace(&mut self.route, Route::Nowhere) {
            Route::Spooled(spool) => spool.close(counters),
            _ => flushed,
        }
    }
}
