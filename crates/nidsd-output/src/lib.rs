//! Events as EVE, `fast` and Snort JSON lines, and counters as JSON. Internal to nidsd.
//!
//! Times are in UTC. Text from rules, paths and the wire is escaped in every format, so it can't end a line or
//! steer a terminal.

mod community_id;
mod escape;
mod eve;
mod fast;
mod json;
mod protocol;
mod snort_json;
mod stats;
mod text;
mod time;

use std::sync::Arc;

use nidsd_types::{Counters, Event, Signature, Timestamp};

pub use escape::printable;
pub use stats::stats_json;
pub use time::eve_time;

/// How an event is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Suricata's EVE JSON.
    Eve,
    /// The one-line text of `fast.log`.
    Fast,
    /// Snort 3's `alert_json`.
    SnortJson,
}

/// Where an event's packet came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    pub interface: Option<&'a str>,
    pub capture_file: Option<&'a str>,
}

/// The choices within a format.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// The sensor's name, for EVE's `host`.
    pub host: Option<String>,
    /// For the records that have several layouts, the one to write, such as `("dns", 2)`. Else it is the latest.
    pub versions: Vec<(&'static str, u8)>,
    /// Colour `fast` lines for a terminal.
    pub is_coloured: bool,
}

/// Writes events in one format. Only EVE has events other than alerts.
pub struct Formatter {
    format: Format,
    style: Style,
    rules: eve::RuleTexts,
}

impl Formatter {
    pub fn new(format: Format, style: Style) -> Self {
        Self { format, style, rules: eve::RuleTexts::default() }
    }

    /// Hints that an alert of this rule will soon be written.
    #[inline]
    pub fn anticipate(&self, signature: &Arc<Signature>) {
        self.rules.prefetch(signature);
    }

    /// Appends `event` to `line`, with its newline.
    pub fn write(&mut self, event: &Event, source: Source<'_>, line: &mut Vec<u8>) {
        match (self.format, event) {
            (Format::Eve, _) => eve::write(event, source, &self.style, &mut self.rules, line),
            (Format::Fast, Event::Alert(alert)) => fast::write(alert, self.style.is_coloured, line),
            (Format::SnortJson, Event::Alert(alert)) => snort_json::write(alert, source, line),
            _ => return,
        }
        line.push(b'\n');
    }

    /// Appends a `stats` event, with its newline. `uptime` is in seconds.
    pub fn write_stats(&self, time: Timestamp, uptime: u64, counters: &Counters, line: &mut Vec<u8>) {
        if self.format == Format::Eve {
            eve::write_stats(time, uptime, counters, &self.style, line);
            line.push(b'\n');
        }
    }

    /// Lets go of the rules that have alerted so far, since others have replaced them.
    pub fn forget_rules(&mut self) {
        self.rules = eve::RuleTexts::default();
    }
}

impl std::fmt::Debug for Formatter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Formatter")
            .field("format", &self.format)
            .field("style", &self.style)
            .finish_non_exhaustive()
    }
}
