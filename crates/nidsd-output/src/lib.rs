//! Alerts as EVE, `fast` and Snort JSON lines, and counters as JSON. Internal to nidsd.
//!
//! Times are in UTC. Text from rules and paths is escaped in every format, so it can't end a line or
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

use nidsd_types::Alert;

pub use escape::printable;
pub use stats::stats_json;

/// How an alert is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Suricata's EVE JSON.
    Eve,
    /// The one-line text of `fast.log`.
    Fast,
    /// Snort 3's `alert_json`.
    SnortJson,
}

/// Where an alert's packet came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    pub interface: Option<&'a str>,
    pub capture_file: Option<&'a str>,
}

/// Writes alerts in one format.
pub struct Formatter {
    format: Format,
    rules: eve::RuleTexts,
}

impl Formatter {
    pub fn new(format: Format) -> Self {
        Self { format, rules: eve::RuleTexts::default() }
    }

    /// Appends `alert` to `line`, with its newline.
    pub fn write(&mut self, alert: &Alert, source: Source<'_>, line: &mut Vec<u8>) {
        match self.format {
            Format::Eve => eve::write(alert, source, &mut self.rules, line),
            Format::Fast => fast::write(alert, line),
            Format::SnortJson => snort_json::write(alert, source, line),
        }
        line.push(b'\n');
    }
}
