//! The settings of one run.

use std::num::NonZeroU16;
use std::path::PathBuf;

use nids::output::Format;
use nids::sensor::{Destination, LiveSettings, Tuning};
use nids::{Dialect, Logs, RuleLimits, Settings};

use super::events::Events;
use super::scan::Scan;
use super::search::Search;
use super::service::{Reload, Service};
use crate::failure::Failure;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub rules: Vec<PathBuf>,
    pub captures: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub format: Option<Format>,
    pub variables: Vec<(String, String)>,
    pub dialect: Option<Dialect>,
    pub rule_limits: RuleLimits,
    pub workers: Option<NonZeroU16>,
    /// For the whole process.
    pub memory: Option<usize>,
    pub dataset_folder: Option<PathBuf>,
    pub search: Search,
    pub capture: LiveSettings,
    pub card: Tuning,
    pub scan: Scan,
    pub events: Events,
    pub service: Service,
    pub reload: Reload,
    pub filter: Option<String>,
    pub stats: Option<PathBuf>,
    pub strict: bool,
    pub profile_rules: bool,
    pub engine: Settings,
    /// The settings file.
    pub file: Option<PathBuf>,
}

impl Config {
    pub fn is_live(&self) -> bool {
        !self.capture.interfaces.is_empty()
    }

    pub fn destination(&self) -> Destination {
        self.output.as_deref().map_or(Destination::StandardOutput, Destination::parse)
    }

    pub fn worker_count(&self) -> Option<usize> {
        self.workers.map(|workers| workers.get().into())
    }

    /// How many workers scan files.
    pub fn file_workers(&self) -> usize {
        self.worker_count().unwrap_or_else(nids::sensor::default_workers)
    }

    /// Takes the settings that a reload applies.
    pub fn take_rule_settings(&mut self, Self { rules, variables, dialect, strict, reload, .. }: Self) {
        self.reload = reload;
        (self.rules, self.variables, self.dialect, self.strict) = (rules, variables, dialect, strict);
    }

    pub fn define_variable(&mut self, name: &str, value: &str) {
        let name = name.trim_start_matches('$');
        self.variables.retain(|(other, _)| other != name);
        self.variables.push((name.into(), value.into()));
    }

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
