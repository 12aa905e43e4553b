//! Which events are written, and what they carry.

use clap::Args;
use nids::Logs;
use nids::output::Format;
use toml::Value;

use super::Config;
use super::table::settings;
use super::value::{Setting, Word, choices, choose};
use crate::failure::Failure;

#[derive(Clone, Debug, PartialEq)]
pub struct Events {
    logs: Vec<Log>,
    pub host: Option<String>,
    pub dns: DnsVersion,
    pub stats_interval: u32,
    pub colour: Colour,
}

/// `None` leaves it to whether the output is a terminal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub Option<bool>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Log(&'static str);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DnsVersion(pub u8);

impl Default for Events {
    fn default() -> Self {
        Self { logs: Vec::new(), host: None, dns: DnsVersion(3), stats_interval: 8, colour: Colour(None) }
    }
}

impl Config {
    /// Has the engine gather just what `format` can show.
    pub fn fit_to(&mut self, format: Format) -> Result<(), Failure> {
        let reporting = &mut self.engine.reporting;
        reporting.logs =
            self.events.logs.iter().fold(Logs::default(), |logs, log| logs.with(log.0).unwrap_or(logs));
        reporting.context &= format == Format::Eve;
        let refusal = match format {
            Format::Eve => return Ok(()),
            _ if !self.events.logs.is_empty() => "--log needs --format eve",
            _ if reporting.packet => "--packet needs --format eve",
            Format::Fast if reporting.payload => "--payload needs --format eve or snort-json",
            Format::SnortJson if reporting.excerpts => "--show-match needs --format fast or eve",
            _ => return Ok(()),
        };
        Err(Failure::Usage(refusal.into()))
    }
}

settings! {
    "output" output "Where events go: a file, unix:SOCKET, unix-dgram:SOCKET or syslog:. With none, standard output.";
    "format" format "eve, fast or snort-json; auto is fast on a terminal and eve elsewhere.";
    "color" events.colour "Colour fast lines: auto, always or never.";
    "log" events.logs "EVE events besides alerts: any of flow, http, dns and tls.";
    "payload" engine.reporting.payload "Add the payload to alerts.";
    "packet" engine.reporting.packet "Add the frame to alerts.";
    "show-match" engine.reporting.excerpts "Add the bytes that matched to alerts.";
    "eve.context" engine.reporting.context "Add the HTTP, DNS or TLS transaction to alerts.";
    "eve.host" events.host "The sensor's name in each event. With none, a live run gives the host's.";
    "eve.dns-version" events.dns "The shape of dns objects: 3 as in Suricata 8, or 2 as in Suricata 7.";
    "eve.stats-interval" events.stats_interval "Seconds between a live run's stats events; 0 for none.";
    "stats" stats "The file that the counters are written to at exit.";
}

choices! {
    Option<Format> {
        "auto" None, "eve" Some(Format::Eve), "fast" Some(Format::Fast), "snort-json" Some(Format::SnortJson)
    }
    Colour { "auto" Colour(None), "always" Colour(Some(true)), "never" Colour(Some(false)) }
}

impl Word for Log {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &Vec::from_iter(Logs::kinds().into_iter().map(|(name, _)| (name, Self(name)))))
    }

    fn spell(&self) -> String {
        self.0.into()
    }
}

impl Setting for DnsVersion {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        *self = match value.as_integer() {
            Some(version @ (2 | 3)) => Self(version as u8),
            _ => return Err("expected 2 or 3".into()),
        };
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.0.to_string())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct EventOptions {
    /// A file to append to, unix:SOCKET, unix-dgram:SOCKET or syslog: [default: standard output]
    #[arg(short, long, value_name = "PATH", global = true)]
    output: Option<std::path::PathBuf>,
    /// [default: fast on a terminal, else eve]
    #[arg(long, value_name = "eve|fast|snort-json", global = true)]
    format: Option<String>,
    /// Colour fast lines [default: on a terminal]
    #[arg(long, value_name = "auto|always|never", global = true)]
    color: Option<String>,
    /// EVE events besides alerts
    #[arg(long, value_name = "flow,http,dns,tls", value_delimiter = ',', global = true)]
    log: Vec<String>,
    /// Add the bytes that matched to alerts
    #[arg(long, global = true)]
    show_match: bool,
    /// Add the payload to alerts
    #[arg(long, global = true)]
    payload: bool,
    /// Add the frame to alerts
    #[arg(long, global = true)]
    packet: bool,
    /// Write the counters here at exit, as JSON
    #[arg(long, value_name = "PATH", global = true)]
    stats: Option<std::path::PathBuf>,
}

impl EventOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.output = self.output.or(config.output.take());
        config.stats = self.stats.or(config.stats.take());
        config.engine.reporting.excerpts |= self.show_match;
        config.engine.reporting.payload |= self.payload;
        config.engine.reporting.packet |= self.packet;
        config.set_option("log", Some(self.log).filter(|logs| !logs.is_empty()))?;
        config.set_option("format", self.format)?;
        config.set_option("color", self.color)
    }
}
