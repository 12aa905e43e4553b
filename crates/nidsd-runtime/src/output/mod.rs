//! Turns events into lines, and writes them to one destination.

mod destination;
mod shorten;
mod spool;
mod unread;

use std::sync::Arc;
use std::{fmt, io};

use nidsd_output::{Format, Formatter, Source, Style, eve_time};
use nidsd_types::{Counter, Counters, Event, Signature, Timestamp};

use crate::error::SensorError;
use crate::observer::Observer;
pub use destination::Destination;
use destination::{Connection, count_lines};
use spool::Spool;
pub(crate) use spool::{Health, QUEUED_BYTES};

const BUFFER_BYTES: usize = 256 << 10;

/// Where an [`Output`] writes, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputSettings {
    /// Where the lines go.
    pub destination: Destination,
    /// How each event is written.
    pub format: Format,
    /// The choices within that format.
    pub style: Style,
    /// The permissions of a file that has to be made. 0640 by default.
    pub mode: u32,
    /// Don't fail if nothing listens on the socket yet. A live sensor keeps trying, and its events wait.
    pub may_connect_later: bool,
}

impl OutputSettings {
    /// The other settings start at their defaults.
    pub fn new(destination: Destination, format: Format) -> Self {
        Self { destination, format, style: Style::default(), mode: 0o640, may_connect_later: false }
    }
}

enum Route {
    /// For files: a slow reader slows the scan, and a failed write ends it.
    Direct(Connection),
    /// Live, where neither may happen.
    Spooled(Spool),
}

/// An open destination for events. It writes whole lines only.
///
/// A scan of files waits for it. A live sensor never does: each output has a thread and a bounded queue of its own,
/// and what doesn't fit is counted in `output.dropped`.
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
    /// Creates the file or opens it to append, or connects to the socket.
    pub fn open(settings: OutputSettings) -> Result<Self, SensorError> {
        let mut connection = Connection::new(settings.destination.clone(), settings.mode);
        match connection.connect() {
            Err(_) if settings.may_connect_later && settings.destination.is_socket() => {}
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

    /// Leaves the writing to a thread of its own from here on.
    pub(crate) fn spooled(self, health: Arc<Health>, observer: Arc<dyn Observer>) -> Self {
        let Route::Direct(connection) = self.route else { return self };
        Self { route: Route::Spooled(Spool::start(connection, health, observer)), ..self }
    }

    /// Whether a person reads its lines as they come.
    pub(crate) fn is_terminal(&self) -> bool {
        matches!(&self.route, Route::Direct(connection) if connection.is_terminal())
    }

    #[inline]
    pub(crate) fn anticipate(&self, signature: &Arc<Signature>) {
        self.formatter.anticipate(signature);
    }

    #[inline]
    pub(crate) fn write(&mut self, event: &Event, source: Source<'_>) -> Result<(), SensorError> {
        let before = self.lines.len();
        self.formatter.write(event, source, &mut self.lines);
        self.line_count += u64::from(self.lines.len() > before);
        if self.lines.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub(crate) fn write_stats(&mut self, time: Timestamp, uptime: u64, counters: &Counters) {
        self.formatter.write_stats(time, uptime, counters, &mut self.lines);
        self.line_count += u64::from(self.settings.format == Format::Eve);
    }

    /// Adds an event about the sensor itself, in the shape of Suricata's `engine` events. Only EVE has those.
    pub(crate) fn write_engine_event(&mut self, time: Timestamp, level: &str, module: &str, message: &str) {
        if self.settings.format == Format::Eve {
            let engine = serde_json::json!({"module": module, "message": message});
            let mut event = serde_json::json!({"timestamp": eve_time(time), "event_type": "engine", "log_level": level, "engine": engine});
            if let Some(host) = &self.settings.style.host {
                event["host"] = host.as_str().into();
            }
            self.lines.extend(format!("{event}\n").bytes());
            self.line_count += 1;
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
            Route::Spooled(spool) => spool.add(rest),
        };
        self.lines.clear();
        self.line_count = 0;
        outcome
    }

    /// Ends the output, and adds its counters. An error means that some events were lost.
    pub(crate) fn close(mut self, counters: &mut Counters) -> Result<(), SensorError> {
        let flushed = self.flush();
        counters[Counter::EventsWritten] += self.written;
        match self.route {
            Route::Spooled(spool) => spool.close(counters),
            Route::Direct(_) => flushed,
        }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("settings", &self.settings).finish_non_exhaustive()
    }
}
