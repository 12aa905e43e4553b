//! Reads settings from TOML or singly, and prints them.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use encoding_rs::{UTF_8, WINDOWS_1252};
use nids::sensor::Destination;
use nids::settings::{self, Row, quoted};
use toml::Value;

use super::model::Config;
use super::table::ROWS;
use crate::failure::Failure;

const VARIABLES: &str = "var";

/// UTF-8, or else Latin-1. A byte-order mark overrides either.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    encoding.decode(bytes).0
}

/// A variable's value in the syntax of rules.
fn rule_list(value: &Value) -> Result<String, String> {
    match value {
        Value::Integer(port) => Ok(port.to_string()),
        Value::Array(items) => {
            Ok(format!("[{}]", items.iter().map(rule_list).collect::<Result<Vec<_>, _>>()?.join(",")))
        }
        _ => settings::text(value).map(String::from),
    }
}

fn keys() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|row| row.key).chain(settings::ROWS.iter().map(|row| row.key))
}

fn write_rows<T: Clone>(text: &mut String, rows: &[Row<T>], all: &T) {
    let mut copy = all.clone();
    for row in rows {
        let _ = match (row.field)(&mut copy).show() {
            Some(value) => write!(text, "# {}\n{} = {value}\n\n", row.help, row.key),
            None => write!(text, "# {}\n# {} = \"\"\n\n", row.help, row.key),
        };
    }
}

impl Config {
    /// Relative paths in the file count from its folder.
    pub fn read_file(&mut self, path: &Path) -> Result<(), String> {
        let blame = |reason: String| format!("{}: {reason}", path.display());
        let bytes = std::fs::read(path).map_err(|error| blame(format!("can't read it: {error}")))?;
        self.read_toml(&decode_text(&bytes)).map_err(blame)?;
        self.file = Some(path.into());
        let folder = path.parent().unwrap_or(Path::new(""));
        let rules = self.rules.iter_mut().chain(&mut self.loading.configs).chain(&mut self.selection_files);
        let lists = rules
            .chain(&mut self.loading.indicators.reputations)
            .chain(&mut self.captures)
            .chain(self.scan.paths());
        let is_relative_to_file = self.log_folder.is_none();
        let outputs =
            self.output.iter_mut().chain(self.outputs.iter_mut().flat_map(|output| &mut output.path));
        let logs = outputs
            .filter(|path| !Destination::parse(path).is_socket())
            .chain(&mut self.message_file)
            .chain(&mut self.extract.folder);
        let others = [
            &mut self.loading.indicators.reputation_categories,
            &mut self.loading.indicators.countries,
            &mut self.log_folder,
            &mut self.stats,
            &mut self.rule_stats,
            &mut self.dataset_folder,
            &mut self.service.pid_file,
            &mut self.service.control_socket,
        ];
        for path in lists.chain(logs.filter(|_| is_relative_to_file)).chain(others.into_iter().flatten()) {
            if path.as_os_str() != "-" {
                *path = folder.join(&path);
            }
        }
        Ok(())
    }

    fn read_toml(&mut self, text: &str) -> Result<(), String> {
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or(text);
            format!("line {}: {}", before.split('\n').count(), error.message().replace('\n', "; "))
        })?;
        table.iter().try_for_each(|(key, value)| self.set(key, value))
    }

    /// Reads `text` as a TOML value if it is one, so that strings need no quotes.
    pub fn set_text(&mut self, key: &str, text: &str) -> Result<(), String> {
        let is_variable = key.split('.').next() == Some(VARIABLES);
        self.set(key, &if is_variable { text.into() } else { settings::value_of(text) })
    }

    /// An error starts with the key.
    pub fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let blame = |reason| format!("{key}: {reason}");
        if let Some(field) = settings::field(ROWS, self, key) {
            return field.assign(value).map_err(blame);
        }
        if let Some(outcome) = settings::set(&mut self.engine, key, value) {
            return outcome;
        }
        match (value, key.split_once('.')) {
            (Value::Table(table), _) => {
                table.iter().try_for_each(|(inner, value)| self.set(&format!("{key}.{inner}"), value))
            }
            (_, Some(("log-options", name))) => self.set_log_option(name, value),
            (_, Some((VARIABLES, name))) if name.contains('.') || keys().any(|key| key == name) => {
                Err(blame(format!(
                    "`{name}` is no variable, but it follows the line [{VARIABLES}]; move it above that"
                )))
            }
            (_, Some((VARIABLES, name))) => {
                self.define_variable(name, &rule_list(value).map_err(blame)?);
                Ok(())
            }
            _ => Err(blame(no_such_setting(key))),
        }
    }

    /// Sets the setting that the option `--key` stands for, if it was given.
    pub fn set_option(&mut self, key: &str, word: Option<impl Into<Value>>) -> Result<(), Failure> {
        let outcome = word.map_or(Ok(()), |word| self.set(key, &word.into()));
        outcome.map_err(|reason| Failure::Usage(format!("--{reason}")))
    }

    /// A key's value in the settings that these were translated from, or else in nidsd's own.
    pub fn lookup(&self, key: &str) -> Option<String> {
        if let Some((_, value)) = self.original.iter().find(|(other, _)| other == key) {
            return value.clone();
        }
        if let Some((VARIABLES, name)) = key.split_once('.') {
            return self.variables.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone());
        }
        let (mut own, mut engine) = (self.clone(), self.engine.clone());
        let shown = settings::field(ROWS, &mut own, key)
            .or(settings::field(settings::ROWS, &mut engine, key))?
            .show()?;
        Some(serde_json::from_str(&shown).unwrap_or(shown))
    }

    /// A file that gives this configuration when read.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        write_rows(&mut text, ROWS, self);
        write_rows(&mut text, settings::ROWS, &self.engine);
        let _ = writeln!(text, "# Rule variables, such as HOME_NET = \"10.0.0.0/8\".\n[{VARIABLES}]");
        for (name, value) in &self.variables {
            let _ = writeln!(text, "{} = {}", quoted(name), quoted(value));
        }
        text
    }
}

fn no_such_setting(key: &str) -> String {
    match settings::nearest_key(key, keys()) {
        Some(nearest) => format!("there is no such setting; did you mean {nearest}?"),
        None => "there is no such setting; `nidsd settings` lists them".into(),
    }
}

#[cfg(test)]
mod tests {
    use nids::OverlapPolicy;

    use super::*;

    fn read(text: &str) -> Result<Config, String> {
        let mut config = Config::default();
        config.read_toml(text).map(|()| config)
    }

    #[test]
    fn printed_settings_read_back_the_same() {
        let changed = read(
            r#"rules = "a \"b\".rules"
            format = "fast"
            workers = 3
            stream = { depth = "4 MiB", midstream = false, host-policies = ["10.0.0.0/8 linux", "::1 first"] }
            protocols = { dns = { udp.enabled = false, ports = [53, 5300] }, ftp.enabled = false }
            inline = { policy.work = "open", action-order = ["drop", "pass", "reject", "alert"] }
            var = { HOME_NET = ["10.0.0.0/8", "!10.1.1.1"], HTTP_PORTS = 8080 }"#,
        )
        .unwrap();
        assert_eq!(changed.engine.stream_depth, 4 << 20);
        assert_eq!(changed.engine.parsers.ports("dns"), [5300]);
        let (hosts, policy) = &changed.engine.host_policies[0];
        assert_eq!((hosts.end().to_string(), *policy), ("10.255.255.255".into(), OverlapPolicy::Linux));
        assert_eq!(changed.variables[0], ("HOME_NET".into(), "[10.0.0.0/8,!10.1.1.1]".into()));
        for config in [Config::default(), changed] {
            assert_eq!(read(&config.to_toml()), Ok(config));
        }
    }

    #[test]
    fn a_size_may_have_a_fraction_and_its_units_are_binary() {
        for (size, bytes) in [("0.5GiB", 1 << 29), ("1.5 mb", 3 << 19), ("64k", 1 << 16), ("100", 100)] {
            assert_eq!(read(&format!("memory = '{size}'")).unwrap().memory, Some(bytes));
        }
        assert!(
            ["-1GiB", "4 cups", "GiB", "99999999999GiB"]
                .iter()
                .all(|size| read(&format!("memory = '{size}'")).is_err())
        );
    }

    #[test]
    fn a_wrong_setting_is_named_with_its_cure() {
        for (text, error) in [
            ("stream.dept = 1", "stream.dept: there is no such setting; did you mean stream.depth?"),
            ("format = 'xml'", "format: expected auto, eve, fast, snort-json or stats, found `xml`"),
            ("workers = 0", "workers: expected a number from 1 to 65535, or auto"),
            ("flow.max = -1", "flow.max: expected a whole number, or a size such as \"4MiB\""),
            ("[var]\nworkers = 2", "var.workers: `workers` is no variable, but it follows the line [var]"),
            ("[var]\nstream.depth = 0", "var.stream.depth: `stream.depth` is no variable"),
            ("protocols.gopher.enabled = true", "protocols: gopher.enabled: `gopher` is none of tls, "),
            ("protocols.dns.size = 1", "protocols: dns.size: dns has no setting `size`"),
            ("inline.action-order = ['pass']", "inline.action-order: expected pass, drop, reject and alert"),
            ("\nstrict = yes", "line 2: "),
        ] {
            let found = read(text).unwrap_err();
            assert!(found.starts_with(error), "{found}");
        }
    }
}
