//! Which events are written, and what they carry.

use nids::settings::{Optional, Setting, Word, choices, choose, number};
use nids::{LogOptions, Logs};
use toml::Value;

const ALL: &str = "all";

#[derive(Clone, Debug, PartialEq)]
pub struct Events {
    pub logs: Vec<Log>,
    pub options: LogOptions,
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
        Self {
            logs: Vec::new(),
            options: LogOptions::default(),
            host: None,
            dns: DnsVersion::default(),
            stats_interval: 8,
            colour: Colour(None),
        }
    }
}

impl Events {
    pub fn kinds(&self) -> Logs {
        let add =
            |logs: Logs, &Log(name)| if name == ALL { Logs::all() } else { logs.with(name).unwrap_or(logs) };
        self.logs.iter().fold(Logs::default(), add)
    }
}

choices! {
    Colour { "auto" Colour(None), "always" Colour(Some(true)), "never" Colour(Some(false)) }
}

impl Word for Log {
    fn parse(text: &str) -> Result<Self, String> {
        let names = Logs::kinds().into_iter().map(|(name, _)| name).chain([ALL]);
        choose(text, &Vec::from_iter(names.map(|name| (name, Self(name)))))
    }

    fn spell(&self) -> String {
        self.0.into()
    }
}

impl Setting for DnsVersion {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        *self = match number(value) {
            Ok(version @ (2 | 3)) => Self(version),
            _ => return Err("expected 2 or 3".into()),
        };
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.0.to_string())
    }
}

impl Default for DnsVersion {
    fn default() -> Self {
        Self(3)
    }
}

impl Optional for DnsVersion {}
