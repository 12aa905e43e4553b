//! The settings of one run.

use std::num::NonZeroU16;
use std::path::PathBuf;

use nids::output::Format;
use nids::sensor::{LiveSettings, Tuning};
use nids::{Dialect, Inline, RuleLimits, Settings};

use super::cpus::Cpus;
use super::events::Events;
use super::files::Extract;
use super::loading::Loading;
use super::outputs::OutputConfig;
use super::remarks::Unsupported;
use super::scan::Scan;
use super::search::Search;
use super::service::{Reload, Service};
use crate::failure::Failure;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub rules: Vec<PathBuf>,
    pub captures: Vec<PathBuf>,
    pub loading: Loading,
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    pub policy: Option<String>,
    pub selection_files: Vec<PathBuf>,
    pub output: Vec<PathBuf>,
    pub outputs: Vec<OutputConfig>,
    pub log_folder: Option<PathBuf>,
    pub message_file: Option<PathBuf>,
    pub format: Option<Format>,
    pub variables: Vec<(String, String)>,
    pub dialect: Option<Dialect>,
    pub rule_limits: RuleLimits,
    pub workers: Option<NonZeroU16>,
    pub cpus: Cpus,
    /// For the whole process.
    pub memory: Option<usize>,
    pub dataset_folder: Option<PathBuf>,
    pub search: Search,
    pub capture: LiveSettings,
    pub simulates_inline: bool,
    pub inline: Inline,
    pub card: Tuning,
    pub scan: Scan,
    pub events: Events,
    pub extract: Extract,
    pub service: Service,
    pub reload: Reload,
    pub filter: Option<String>,
    pub stats: Option<PathBuf>,
    pub rule_stats: Option<PathBuf>,
    pub strict: bool,
    pub profile_rules: bool,
    pub engine: Settings,
    /// The settings file.
    pub file: Option<PathBuf>,
    /// The files that it includes.
    pub includes: Vec<PathBuf>,
    /// The keys and values that these settings were translated from, if they were.
    pub original: Vec<(String, Option<String>)>,
    pub unsupported: Vec<Unsupported>,
    pub warnings: Vec<String>,
}

impl Config {
    pub fn is_live(&self) -> bool {
        !self.capture.interfaces.is_empty() || self.capture.is_inline()
    }

    /// The engine's settings, which have it give verdicts only if this run acts on them.
    pub fn engine_settings(&self) -> Settings {
        let mut settings = self.engine.clone();
        let gives_verdicts = self.simulates_inline || self.capture.is_inline() && !self.capture.tap;
        settings.inline = gives_verdicts.then_some(self.inline);
        settings
    }

    pub fn worker_count(&self) -> Option<usize> {
        self.workers.map(|workers| workers.get().into())
    }

    /// How many workers scan files.
    pub fn file_workers(&self) -> usize {
        self.worker_count().unwrap_or_else(nids::sensor::default_workers)
    }

    /// Takes the settings that a reload applies.
    pub fn take_rule_settings(&mut self, fresh: Self) {
        (self.rules, self.loading, self.variables) = (fresh.rules, fresh.loading, fresh.variables);
        (self.dialect, self.strict, self.reload) = (fresh.dialect, fresh.strict, fresh.reload);
        (self.enable, self.disable) = (fresh.enable, fresh.disable);
        (self.policy, self.selection_files) = (fresh.policy, fresh.selection_files);
    }

    pub fn define_variable(&mut self, name: &str, value: &str) {
        let name = name.trim_start_matches('$');
        self.variables.retain(|(other, _)| other != name);
        self.variables.push((name.into(), value.into()));
    }

    /// Has the engine gather just what outputs in these formats can show.
    pub fn fit_to(&mut self, formats: &[Format]) -> Result<(), Failure> {
        let (outputs, mut reporting) = (self.all_outputs(), self.engine.reporting);
        let has = |format| formats.contains(&format);
        let takes_logs =
            outputs.iter().zip(formats).any(|(it, &format)| format == Format::Eve && it.types.is_none());
        let refusals = [
            (!self.events.logs.is_empty() && !has(Format::Eve), "--log needs --format eve"),
            (
                !self.events.logs.is_empty() && !takes_logs,
                "--log needs --output: the other outputs name their types",
            ),
            (
                self.format.is_some_and(|format| !has(format)),
                "--format needs --output: the other outputs have their own",
            ),
            (reporting.packet && !has(Format::Eve), "--packet needs --format eve"),
            (
                reporting.payload && !has(Format::Eve) && !has(Format::SnortJson),
                "--payload needs --format eve or snort-json",
            ),
            (
                reporting.excerpts && !has(Format::Eve) && !has(Format::Fast),
                "--show-match needs --format fast or eve",
            ),
        ];
        if let Some((_, refusal)) = refusals.into_iter().find(|(is_met, _)| *is_met) {
            return Err(Failure::Usage(refusal.into()));
        }
        reporting.logs = self.events.kinds();
        for (output, _) in outputs.iter().zip(formats).filter(|(_, format)| **format == Format::Eve) {
            let kinds = output.types.iter().flatten();
            reporting.logs = kinds.fold(reporting.logs, |logs, kind| logs.with(kind).unwrap_or(logs));
            reporting.cover(&self.options_of(output));
        }
        reporting.context &= has(Format::Eve);
        self.engine.reporting = reporting;
        Ok(())
    }
}
