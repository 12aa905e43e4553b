//! Turns events into lines, and writes them to their destinations.

mod broker;
mod destination;
mod relay;
mod set;
mod settings;
mod shorten;
mod spool;
mod unread;

use std::sync::Arc;
use std::{fmt, io};

use nidsd_output::{Format, Formatter, Source, eve_time};
use nidsd_types::{Counter, Counters, Event, Signature, Timestamp};

use crate::error::SensorError;
use crate::observer::Observer;
pub use broker::BrokerUrl;
pub use destination::Destination;
use destination::{Connection, count_lines};
use relay::{RELAY_ROOM, Relay};
pub(crate) use set::Outputs;
pub use settings::{OutputSettings, Syslog};
use spool::Spool;
pub(crate) use spool::{Health, QUEUED_BYTES};

const BUFFER_BYTES: usize = 256 << 10;

enum Route {
    /// In a scan: a slow reader slows it.
    Direct(Connection),
    /// In a scan with other outputs, which must not wait for this one, and for a broker.
    Relayed(Relay),
    /// Live, where nothing may wait, and a failed write is tried again.
    Spooled(Spool),
}

/// An open destination for events. It writes whole lines only.
///
/// A scan of files loses no event. It waits for a lone output, and among several, the lines for a pipe or a socket
/// wait in memory and in a temporary file. A live sensor never waits: each output has a thread and a bounded queue
/// of its own, and what doesn't fit is counted in `output.dropped`. If one output fails, the others go on.
pub struct Output {
    settings: OutputSettings,
    route: Route,
    formatter: Formatter,
    lines: Vec<u8>,
    /// How many there are.
    line_count: u64,
    written: u64,
}

impl Output {
    /// Creates the file or opens it to append, or connects to the socket. A named pipe needs no reader yet.
    /// For a broker it only checks the URL and reads the files that it names.
    pub fn open(settings: OutputSettings) -> Result<Self, SensorError> {
        let mut connection = Connection::new(&settings);
        match connection.connect() {
            Err(error) if settings.destination.is_broker() => {
                return Err(SensorError::Settings(connection.blame(&error).to_string()));
            }
            Err(_) if settings.may_connect_later && settings.destination.is_socket() => {}
            Err(error) if error.kind() == io::ErrorKind::NotConnected => {}
            outcome => outcome.map_err(|error| connection.blame(&error))?,
        }
        let formatter = Formatter::new(settings.format, settings.style.clone());
        Ok(Self {
            settings,
            route: Route::Direct(connection),
            formatter,
            lines: Vec::new(),
            line_count: 0,
            written: 0,
        })
    }

    /// If [`Self::open`] made a file, gives it to this user and group. Call it before the process becomes them,
    /// or it could not reopen its own log. Without the right to change owners it does nothing.
    pub fn chown_new_file(&self, user: Option<u32>, group: Option<u32>) -> Result<(), SensorError> {
        let Route::Direct(connection) = &self.route else { return Ok(()) };
        match connection.chown_new_file(user, group) {
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(connection.blame(&error)),
            _ => Ok(()),
        }
    }

    /// Empties its file, if the settings ask for that. It is left until nothing else can keep the sensor from running.
    pub(crate) fn truncate_if_asked(&self) -> Result<(), SensorError> {
        match &self.route {
            Route::Direct(connection) if self.settings.truncates => {
                connection.truncate().map_err(|error| connection.blame(&error))
            }
            _ => Ok(()),
        }
    }

    /// Where a live run will keep track of it.
    pub(crate) fn new_health(&self) -> Arc<Health> {
        Arc::new(Health::new(self.settings.destination.to_string(), self.has_events()))
    }

    fn spooled(self, health: Arc<Health>, is_alone: bool, observer: Arc<dyn Observer>) -> Self {
        let Route::Direct(connection) = self.route else { return self };
        Self { route: Route::Spooled(Spool::start(connection, health, is_alone, observer)), ..self }
    }

    fn relayed(self, observer: Arc<dyn Observer>) -> Self {
        let Route::Direct(connection) = self.route else { return self };
        Self { route: Route::Relayed(Relay::start(connection, RELAY_ROOM, observer)), ..self }
    }

    /// Whether a person reads its lines as they come.
    fn is_terminal(&self) -> bool {
        matches!(&self.route, Route::Direct(connection) if connection.is_terminal())
    }

    /// Whether a scan leaves the writing to another thread, because a write waits for another program.
    fn needs_relay(&self, has_others: bool) -> bool {
        let may_stall = matches!(&self.route, Route::Direct(it) if !it.is_file() && !it.is_terminal());
        may_stall && (has_others || self.settings.destination.is_broker())
    }

    /// The lines of a table of counters are not counted as events.
    fn has_events(&self) -> bool {
        self.settings.format != Format::Stats
    }

    #[inline]
    fn anticipate(&self, signature: &Arc<Signature>) {
        self.formatter.anticipate(signature);
    }

    /// Adds the lines that `write` appends, if any.
    #[inline(always)]
    fn add(&mut self, write: impl FnOnce(&mut Formatter, &mut Vec<u8>)) {
        let before = self.lines.len();
        write(&mut self.formatter, &mut self.lines);
        self.line_count += u64::from(self.lines.len() > before);
        if !self.settings.prefix.is_empty() {
            self.prefix_lines(before);
        }
    }

    #[cold]
    fn prefix_lines(&mut self, start: usize) {
        for line in self.lines.split_off(start).split_inclusive(|&byte| byte == b'\n') {
            self.lines.extend_from_slice(self.settings.prefix.as_bytes());
            self.lines.extend_from_slice(line);
        }
    }

    #[inline]
    pub(crate) fn write(&mut self, event: &Event, source: Source<'_>) -> Result<(), SensorError> {
        if self.settings.kinds.is_none() || self.settings.names(event.kind()) {
            self.add(|formatter, lines| formatter.write(event, source, lines));
        }
        if self.lines.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    /// `is_periodic`: the run reports its counters at intervals, so outputs that name no kinds get them too.
    pub(crate) fn write_stats(
        &mut self,
        time: Timestamp,
        uptime: u64,
        counters: &Counters,
        is_periodic: bool,
    ) {
        if self.settings.asks_for_stats() || (is_periodic && self.settings.kinds.is_none()) {
            self.add(|formatter, lines| formatter.write_stats(time, uptime, counters, lines));
        }
    }

    /// Adds an event about the sensor itself, in the shape of Suricata's `engine` events. Only EVE has those.
    pub(crate) fn write_engine_event(&mut self, time: Timestamp, level: &str, module: &str, message: &str) {
        if self.settings.format == Format::Eve
            && (self.settings.kinds.is_none() || self.settings.asks_for_stats())
        {
            let engine = serde_json::json!({"module": module, "message": message});
            let mut event = serde_json::json!({"timestamp": eve_time(time), "event_type": "engine", "log_level": level, "engine": engine});
            if let Some(host) = &self.settings.style.host {
                event["host"] = host.as_str().into();
            }
            self.add(|_, lines| lines.extend(format!("{event}\n").bytes()));
        }
    }

    pub(crate) fn forget_rules(&mut self) {
        self.formatter.forget_rules();
    }

    pub(crate) fn flush(&mut self) -> Result<(), SensorError> {
        let mut rest = &self.lines[..];
        let outcome = match &mut self.route {
            _ if rest.is_empty() => Ok(()),
            Route::Direct(connection) => {
                let outcome = connection.write_all(&mut rest);
                self.written += match rest {
                    [] => self.line_count,
                    _ => count_lines(&self.lines[..self.lines.len() - rest.len()]),
                };
                outcome.map_err(|error| connection.blame(&error))
            }
            Route::Relayed(relay) => relay.add(rest),
            Route::Spooled(spool) => spool.add(rest),
        };
        self.lines.clear();
        self.line_count = 0;
        outcome
    }

    /// Says that no more lines will come.
    fn end(&mut self) {
        match &mut self.route {
            Route::Direct(_) => {}
            Route::Relayed(relay) => relay.end(),
            Route::Spooled(spool) => spool.end(),
        }
    }

    /// Waits for the lines that are on their way, and adds its counters. An error means that some were lost.
    fn close(self, counters: &mut Counters) -> Result<(), SensorError> {
        let (mut own, has_events) = (Counters::default(), self.has_events());
        own[Counter::EventsWritten] = self.written;
        let outcome = match self.route {
            Route::Direct(mut connection) => {
                connection.await_reader().map_err(|error| connection.blame(&error))
            }
            Route::Relayed(mut relay) => {
                let outcome = relay.wait();
                own[Counter::EventsWritten] += relay.written;
                if self.settings.destination.is_broker() {
                    own[Counter::EventsDropped] += relay.offered - relay.written;
                }
                outcome
            }
            Route::Spooled(spool) => spool.close(&mut own),
        };
        if has_events {
            *counters += &own;
        }
        outcome
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("settings", &self.settings).finish_non_exhaustive()
    }
}
