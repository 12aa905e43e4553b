//! The outputs, each with its own format and kinds of event.

use std::path::{Path, PathBuf};

use nids::output::Format;
use nids::sensor::{Destination, Syslog};
use nids::{LogOptions, Logs};
use toml::Value;

use super::events::DnsVersion;
use super::log_options;
use super::model::Config;
use super::value::{Setting, choose};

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

/// Every `event_type` that an output can ask for.
pub fn event_types() -> Vec<&'static str> {
    ["alert", "stats"].into_iter().chain(Logs::kinds().into_iter().map(|(name, _)| name)).collect()
}

/// The value of the setting `key`, as it may be printed.
pub fn without_secret(key: &str, value: &str) -> String {
    match Destination::parse(Path::new(value)) {
        _ if key.rsplit('.').next() == Some("password") => "***".into(),
        Destination::Broker(url) if key.contains("output") => url.redacted(),
        _ => value.into(),
    }
}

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
        log_options::merged(&self.events.options, &output.options)
    }

    /// Sets `KIND.NAME` for every output, even those that have it among their own options.
    pub fn set_log_option(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let own = self.outputs.iter_mut().map(|output| &mut output.options);
        own.chain([&mut self.events.options]).try_for_each(|options| log_options::set(options, key, value))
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

impl Setting for Vec<OutputConfig> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let read = |item: &Value| {
            let table = item.as_table().ok_or("expected tables, such as {path = \"eve.json\"}")?;
            let mut output = OutputConfig::new("-".into(), None);
            table.iter().try_for_each(|(key, value)| output.set(key, value)).map(|()| output)
        };
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(read).collect::<Result<_, _>>().map(|outputs| *self = outputs)
    }

    fn show(&self) -> Option<String> {
        let line = |output: &OutputConfig| {
            let (mut output, mut plain) = (output.clone(), OutputConfig::new("".into(), None));
            let changed = FIELDS.iter().filter_map(|(key, field)| {
                let value =
                    field(&mut output).show().filter(|it| field(&mut plain).show().as_ref() != Some(it))?;
                Some(format!("{key} = {value}"))
            });
            format!("\n    {{ {} }},", Vec::from_iter(changed).join(", "))
        };
        Some(format!(
            "[{}{}]",
            String::from_iter(self.iter().map(line)),
            if self.is_empty() { "" } else { "\n" }
        ))
    }
}

/// An output's kinds of event.
impl Setting for Option<Vec<String>> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let mut names = Vec::<String>::new();
        names.assign(value)?;
        let known = Vec::from_iter(event_types().into_iter().map(|name| (name, name)));
        let names = names.iter().map(|name| choose(name, &known).map(String::from));
        names.collect::<Result<_, _>>().map(|names| *self = Some(names))
    }

    fn show(&self) -> Option<String> {
        self.as_ref()?.show()
    }
}
