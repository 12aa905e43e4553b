//! Which events are written, and what they carry.

use nids::Logs;
use nids::output::Format;
use toml::Value;

use super::value::{Setting, Word, choices, choose};

#[derive(Clone, Debug, PartialEq)]
pub struct Events {
    pub logs: Vec<Log>,
    pub host: Option<String>,
    pub dns: DnsVersion,
    pub stats_interval: u32,
    pub colour: Colour,
}

/// `None` leaves it to whether the output is a terminal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub Option<bool>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Log(pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DnsVersion(pub u8);

impl Default for Events {
    fn default() -> Self {
        Self { logs: Vec::new(), host: None, dns: DnsVersion(3), stats_interval: 8, colour: Colour(None) }
    }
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
