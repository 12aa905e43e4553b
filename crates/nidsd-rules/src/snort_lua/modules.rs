//! Reads the tables that bear on rules: `ips`, `detection`, the filters, the classes and the references.

use std::collections::BTreeMap;

use mlua::{Table, Value};
use nidsd_types::grammar::{Parsed, choice};

use super::sandbox::{MOST_MEMORY, Run};
use super::scripts::{Place, Scripts};
use super::{FilterLine, SnortLua};
use crate::loader::LoadError;
use crate::source::{Origin, SourceFile};
use crate::suggest::did_you_mean;

/// The settings of `ips` that nidsd has no use for.
const OTHER_IPS_KEYS: [&str; 8] = [
    "action_map",
    "action_override",
    "enable_builtin_rules",
    "id",
    "includer",
    "mode",
    "obfuscate_pii",
    "uuid",
];
const IPS_KEYS: [&str; 5] = ["variables", "include", "rules", "states", "default_rule_state"];

/// A table's members by name. Each is taken out as it is read.
struct Fields(BTreeMap<String, Value>);

struct Reader<'a> {
    scripts: &'a Scripts,
    config: SnortLua,
    /// One string can be in any number of tables, so the copies need a limit of their own.
    room: usize,
    /// The start and the end of the statement that sets the module being read, and the best guess within it.
    module: [Place; 2],
    place: Place,
}

pub(super) fn read(globals: &Table, run: &mut Run) -> Result<SnortLua, LoadError> {
    type Read = fn(&mut Reader<'_>, Value) -> Parsed;
    let modules: [(&str, Read); 7] = [
        ("detection", |reader, value| reader.detection(value)),
        ("ips", |reader, value| reader.ips(value)),
        ("suppress", |reader, value| reader.list(value, Reader::suppress)),
        ("event_filter", |reader, value| reader.list(value, Reader::event_filter)),
        ("rate_filter", |reader, value| reader.list(value, Reader::rate_filter)),
        ("classifications", |reader, value| reader.list(value, Reader::class)),
        ("references", |reader, value| reader.list(value, Reader::reference)),
    ];
    let (scripts, place) = (&run.scripts, Place { script: 0, line: 1 });
    let mut reader =
        Reader { scripts, config: SnortLua::default(), room: MOST_MEMORY, module: [place; 2], place };
    for (name, read) in modules {
        let end = run.tables.remove(name).unwrap_or(Place { line: u32::MAX, ..place });
        reader.place =
            scripts.assignment(name, end).unwrap_or(if end.line == u32::MAX { place } else { end });
        reader.module = [reader.place, end];
        match globals.raw_get(name).unwrap_or(Value::Nil) {
            Value::Nil => {}
            value => read(&mut reader, value)
                .map_err(|reason| scripts.error(reader.place, format!("{name}: {reason}")))?,
        }
    }
    if reader.config.variables.is_empty() {
        reader.global_variables(globals).map_err(|reason| scripts.error(place, reason))?;
    }
    let mut config = reader.config;
    let [names, prefixes] = &run.helpers;
    let is_module = |name: &&String| {
        !(names.contains(*name)
            || name.starts_with('_')
            || prefixes.iter().any(|prefix| name.starts_with(prefix)))
    };
    config.not_applied.extend(run.tables.keys().filter(is_module).cloned());
    config.scripts = run.scripts.0.clone();
    Ok(config)
}

fn expected(what: &str, value: &Value) -> String {
    format!("expected {what}, found {}", if value.is_integer() { "number" } else { value.type_name() })
}

impl Reader<'_> {
    fn text(&mut self, value: &Value) -> Parsed<String> {
        let text = match value {
            Value::String(text) => text.to_string_lossy(),
            Value::Integer(number) => number.to_string(),
            Value::Number(number) => number.to_string(),
            Value::Boolean(is_true) => is_true.to_string(),
            other => return Err(expected("a string or a number", other)),
        };
        self.room = self.room.checked_sub(text.len() + 1).ok_or("its strings are too many or too long")?;
        Ok(text)
    }

    fn fields(&mut self, value: Value) -> Parsed<Fields> {
        let Value::Table(table) = &value else { return Err(expected("a table", &value)) };
        let field = |pair: mlua::Result<(Value, Value)>| {
            let (key, value) = pair.map_err(|error| error.to_string())?;
            Ok((self.text(&key)?, value))
        };
        table.pairs().map(field).collect::<Parsed<_>>().map(Fields)
    }

    fn take(&mut self, fields: &mut Fields, key: &str) -> Parsed<Option<String>> {
        fields
            .0
            .remove(key)
            .map(|value| self.text(&value).map_err(|reason| format!("{key}: {reason}")))
            .transpose()
    }

    /// The values of a table that may have no other keys than these.
    fn record<const N: usize>(&mut self, value: Value, keys: [&str; N]) -> Parsed<[Option<String>; N]> {
        let (mut fields, mut values) = (self.fields(value)?, [const { None }; N]);
        for (key, value) in keys.iter().zip(&mut values) {
            *value = self.take(&mut fields, key)?;
        }
        fields.0.keys().next().map_or(Ok(values), |key| Err(unknown(key, keys)))
    }

    fn list(&mut self, value: Value, read: fn(&mut Self, Value) -> Parsed) -> Parsed {
        let mut entries = self.fields(value)?.0;
        let ([start, end], count) = (self.module, entries.len());
        // Entries mostly start a line each.
        let mut places = self.scripts.find(end, |line| line.starts_with('{') && line.contains('='));
        places.retain(|place| place.line >= start.line);
        for number in 1..=count {
            let entry = entries.remove(&number.to_string());
            let entry = entry.ok_or("expected a list of tables, as in { { ... }, { ... } }")?;
            self.place = if places.len() == count { places[number - 1] } else { start };
            read(self, entry).map_err(|reason| format!("entry {number}: {reason}"))?;
        }
        Ok(())
    }

    fn detection(&mut self, value: Value) -> Parsed {
        let mut fields = self.fields(value)?;
        let state = self.take(&mut fields, "global_default_rule_state")?;
        let states = [("true", true), ("false", false)];
        self.config.is_on_by_default = state.map(|state| choice(&state, &states)).transpose()?;
        self.config.not_applied.extend(fields.0.keys().map(|key| format!("detection.{key}")));
        Ok(())
    }

    fn ips(&mut self, value: Value) -> Parsed {
        let [start, end] = self.module;
        for (key, value) in self.fields(value)?.0 {
            let own = self.scripts.assignment(&key, end).filter(|place| place.line >= start.line);
            self.place = own.unwrap_or(start);
            self.ips_setting(&key, value).map_err(|reason| format!("{key}: {reason}"))?;
        }
        Ok(())
    }

    fn ips_setting(&mut self, key: &str, value: Value) -> Parsed {
        match key {
            "variables" => return self.variables(value),
            "include" => {
                let line = format!("include {}", self.text(&value)?.trim());
                self.add_rules(&line, self.place);
            }
            "rules" | "states" => {
                let text = self.text(&value)?;
                let text = text.trim_start_matches(['\n', ' ', '\t']);
                let first = text.lines().next().unwrap_or_default().trim();
                let found = self.scripts.find(self.module[1], |line| line.contains(first));
                self.add_rules(text, found.last().copied().unwrap_or(self.place));
            }
            "default_rule_state" => {
                let states = [("no", Some(false)), ("yes", Some(true)), ("inherit", None)];
                self.config.is_on_by_default =
                    choice(&self.text(&value)?, &states)?.or(self.config.is_on_by_default);
            }
            _ if OTHER_IPS_KEYS.contains(&key) => self.config.not_applied.push(format!("ips.{key}")),
            _ => {
                return Err(format!(
                    "there is no such setting{}",
                    did_you_mean(key, IPS_KEYS.into_iter().chain(OTHER_IPS_KEYS))
                ));
            }
        }
        Ok(())
    }

    /// Blank lines come first, so that a rule is reported at its line of the Lua file.
    fn add_rules(&mut self, text: &str, place: Place) {
        let bytes = "\n".repeat(place.line.saturating_sub(1) as usize) + text;
        let (name, folder) = (self.scripts.location(place).file, self.scripts.folder(place.script));
        self.config.rules.push(SourceFile::new(&name, folder, bytes.into(), Origin::Named));
    }

    fn variables(&mut self, value: Value) -> Parsed {
        const KINDS: [&str; 3] = ["nets", "ports", "paths"];
        for (kind, value) in self.fields(value)?.0 {
            if !KINDS.contains(&&*kind) {
                return Err(unknown(&kind, KINDS));
            }
            for (name, value) in self.fields(value).map_err(|reason| format!("{kind}: {reason}"))?.0 {
                self.define(name, &value)?;
            }
        }
        Ok(())
    }

    /// Before there was `ips.variables`, Snort took the globals whose names end so.
    fn global_variables(&mut self, globals: &Table) -> Parsed {
        let is_variable =
            |name: &str| ["_NET", "_SERVERS", "_PORTS", "_PATH"].iter().any(|end| name.ends_with(end));
        let globals = self.fields(Value::Table(globals.clone()))?.0;
        let mut variables =
            globals.into_iter().filter(|(name, value)| is_variable(name) && value.is_string());
        variables.try_for_each(|(name, value)| self.define(name, &value))
    }

    fn define(&mut self, name: String, value: &Value) -> Parsed {
        let value = self.text(value).map_err(|reason| format!("{name}: {reason}"))?;
        self.config.variables.push((name, value.trim().replace(['\n', '\t'], " ")));
        Ok(())
    }

    /// `keys` are as a `threshold.config` has them.
    fn add_filter<const N: usize>(
        &mut self,
        word: &'static str,
        keys: [&str; N],
        values: [Option<String>; N],
    ) {
        let parts = keys.iter().zip(values).filter_map(|(key, value)| Some(format!("{key} {}", value?)));
        let (arguments, location) = (Vec::from_iter(parts).join(", "), self.scripts.location(self.place));
        self.config.filters.push(FilterLine { word, arguments, location });
    }

    fn suppress(&mut self, value: Value) -> Parsed {
        let [gid, sid, track, ip] = self.record(value, ["gid", "sid", "track", "ip"])?;
        let [gid, sid] = [gid, sid].map(|id| id.or(Some("0".into())));
        self.add_filter("suppress", ["gen_id", "sig_id", "track", "ip"], [gid, sid, track, ip]);
        Ok(())
    }

    fn event_filter(&mut self, value: Value) -> Parsed {
        let [gid, sid, kind, track, count, seconds, ip] =
            self.record(value, ["gid", "sid", "type", "track", "count", "seconds", "ip"])?;
        // For all addresses it would hold back alerts that were wanted.
        if ip.is_some() {
            self.config.not_applied.push("event_filter entries with ip".into());
            return Ok(());
        }
        let [gid, sid] = [gid, sid].map(|id| id.or(Some("1".into())));
        let keys = ["gen_id", "sig_id", "type", "track", "count", "seconds"];
        self.add_filter("event_filter", keys, [gid, sid, kind, track, count, seconds]);
        Ok(())
    }

    fn rate_filter(&mut self, value: Value) -> Parsed {
        let mut keys = ["gid", "sid", "track", "count", "seconds", "new_action", "timeout", "apply_to"];
        let mut values = self.record(value, keys)?;
        for (value, default) in values.iter_mut().zip(["1", "1", "by_src", "1", "1", "alert", "1"]) {
            value.get_or_insert_with(|| default.into());
        }
        (keys[0], keys[1]) = ("gen_id", "sig_id");
        self.add_filter("rate_filter", keys, values);
        Ok(())
    }

    fn class(&mut self, value: Value) -> Parsed {
        let [name, text, priority] = self.record(value, ["name", "text", "priority"])?;
        let priority = priority.map_or(Ok(1), |priority| nidsd_types::grammar::unsigned(&priority))?;
        self.config.classes.push((name.ok_or("`name` is missing")?, text.unwrap_or_default(), priority));
        Ok(())
    }

    fn reference(&mut self, value: Value) -> Parsed {
        let [name, url] = self.record(value, ["name", "url"])?;
        self.config.references.push((name.ok_or("`name` is missing")?, url.unwrap_or_default()));
        Ok(())
    }
}

fn unknown<const N: usize>(key: &str, keys: [&str; N]) -> String {
    format!("expected one of {}, found `{key:.80}`{}", keys.join(", "), did_you_mean(key, keys))
}
