//! The outputs, each with its own format and kinds of event.

use std::path::{Path, PathBuf};

use nids::LogOptions;
use nids::output::Format;
use nids::sensor::{Destination, Syslog};
use nids::settings::{Item, Setting, choose, merged_log_options, set_log_option};
use toml::Value;

use super::events::DnsVersion;
use super::model::Config;

#[derive(Clone, Debug, PartialEq)]
pub struct OutputConfig {
    pub path: Option<PathBuf>,
    pub format: Option<Format>,
    /// By EVE's `event_type`. With none, alerts and what `log` names.
    pub types: Option<Vec<String>>,
    pub append: bool,
    /// They override `log-options`.
    pub options: LogOptions,
    pub dns: Option<DnsVersion>,
    pub prefix: Option<String>,
    pub mode: Mode,
    identity: Option<String>,
    facility: Option<String>,
    level: Option<String>,
}

/// A new file's permissions. With none, they follow from what its events show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode(pub Option<u32>);

impl Setting for Mode {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let mode =
            value.as_str().and_then(|digits| u32::from_str_radix(digits, 8).ok()).filter(|&it| it <= 0o777);
        self.0 = Some(mode.ok_or("expected octal digits, such as \"640\"")?);
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.0.map(|mode| format!("\"{mode:03o}\""))
    }
}

type Field = fn(&mut OutputConfig) -> &mut dyn Setting;

const FIELDS: &[(&str, Field)] = &[
    ("path", |it| &mut it.path),
    ("format", |it| &mut it.format),
    ("types", |it| &mut it.types),
    ("append", |it| &mut it.append),
    ("mode", |it| &mut it.mode),
    ("prefix", |it| &mut it.prefix),
    ("identity", |it| &mut it.identity),
    ("facility", |it| &mut it.facility),
    ("level", |it| &mut it.level),
    ("dns-version", |it| &mut it.dns),
    ("options", |it| &mut it.options),
];

impl OutputConfig {
    pub fn new(path: PathBuf, format: Option<Format>) -> Self {
        Self {
            path: Some(path),
            format,
            types: None,
            append: true,
            options: LogOptions::default(),
            dns: None,
            prefix: None,
            mode: Mode(None),
            identity: None,
            facility: None,
            level: None,
        }
    }

    pub fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        choose(key, FIELDS)?(self).assign(value).map_err(|reason| format!("{key}: {reason}"))?;
        self.syslog().map(drop)
    }

    pub fn syslog(&self) -> Result<Syslog, String> {
        let mut syslog = Syslog::default();
        syslog.identity = self.identity.clone().unwrap_or(syslog.identity);
        if let Some(name) = &self.facility {
            syslog.facility =
                Syslog::facility_named(name).ok_or(format!("facility: syslog has no `{name}`"))?;
        }
        if let Some(name) = &self.level {
            syslog.level = Syslog::level_named(name).ok_or(format!("level: syslog has no `{name}`"))?;
        }
        Ok(syslog)
    }
}

impl Config {
    /// Every output. With none set, that is standard output.
    pub fn all_outputs(&self) -> Vec<OutputConfig> {
        let plain = self.output.iter().map(|path| OutputConfig::new(path.clone(), self.format));
        let own =
            self.outputs.iter().map(|it| OutputConfig { format: it.format.or(self.format), ..it.clone() });
        let all = Vec::from_iter(plain.chain(own));
        if all.is_empty() { vec![OutputConfig::new("-".into(), self.format)] } else { all }
    }

    pub fn destination_of(&self, output: &OutputConfig) -> Destination {
        match output.path.as_deref().map_or(Destination::StandardOutput, Destination::parse) {
            Destination::File(path) => Destination::File(self.in_log_folder(&path)),
            Destination::Stream(path) => Destination::Stream(self.in_log_folder(&path)),
            Destination::Datagrams(path) => Destination::Datagrams(self.in_log_folder(&path)),
            other => other,
        }
    }

    pub fn options_of(&self, output: &OutputConfig) -> LogOptions {
        merged_log_options(&self.events.options, &output.options)
    }

    /// Sets `KIND.NAME` for every output, even those that have it among their own options.
    pub fn set_log_option(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let own = self.outputs.iter_mut().map(|output| &mut output.options);
        own.chain([&mut self.events.options]).try_for_each(|options| set_log_option(options, key, value))
    }

    pub fn destinations(&self) -> Vec<Destination> {
        self.all_outputs().iter().map(|output| self.destination_of(output)).collect()
    }

    pub fn in_log_folder(&self, path: &Path) -> PathBuf {
        self.log_folder.as_deref().unwrap_or(Path::new("")).join(path)
    }

    /// The same settings, with the outputs whose paths are relative in another folder.
    pub fn with_log_folder(&self, folder: &Path) -> Self {
        Self { log_folder: Some(folder.into()), ..self.clone() }
    }
}

impl Item for OutputConfig {
    fn read(value: &Value) -> Result<Self, String> {
        let table = value.as_table().ok_or("expected tables, such as {path = \"eve.json\"}")?;
        let mut output = Self::new("-".into(), None);
        table.iter().try_for_each(|(key, value)| output.set(key, value)).map(|()| output)
    }

    fn show_list(outputs: &[Self]) -> String {
        let line = |output: &OutputConfig| {
            let (mut output, mut plain) = (output.clone(), OutputConfig::new("".into(), None));
            let changed = FIELDS.iter().filter_map(|(key, field)| {
                let value =
                    field(&mut output).show().filter(|it| field(&mut plain).show().as_ref() != Some(it))?;
                Some(format!("{key} = {value}"))
            });
            format!("\n    {{ {} }},", Vec::from_iter(changed).join(", "))
        };
        format!(
            "[{}{}]",
            String::from_iter(outputs.iter().map(line)),
            if outputs.is_empty() { "" } else { "\n" }
        )
    }
}
