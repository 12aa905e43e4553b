//! The options of each kind of event, such as `http.extended`.

use toml::Value;

use super::value::{Setting, quoted};
use crate::{LogOptions, Logs, OptionValues};

/// Sets the option `KIND.NAME`, or with a table all those under `key`.
pub fn set_log_option(options: &mut LogOptions, key: &str, value: &Value) -> Result<(), String> {
    let word = |value: &Value| match value {
        Value::String(text) => Ok(text.split(',').map(String::from).collect()),
        Value::Boolean(flag) => Ok(vec![flag.to_string()]),
        Value::Integer(number) => Ok(vec![number.to_string()]),
        other => Err(format!("{key}: expected a word or a list of words, found {}", other.type_str())),
    };
    if let Value::Table(table) = value {
        return table
            .iter()
            .try_for_each(|(name, value)| set_log_option(options, &format!("{key}.{name}"), value));
    }
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let words = items.iter().map(word).collect::<Result<Vec<Vec<_>>, _>>()?.concat();
    let (kind, name) = key.split_once('.').ok_or(format!("{key}: expected a name such as http.extended"))?;
    Logs::set_option(options, kind, name, &words).map_err(|reason| format!("{key}: {reason}"))
}

/// `base`, with the options that `changes` sets.
pub fn merged_log_options(base: &LogOptions, changes: &LogOptions) -> LogOptions {
    let mut all = base.clone();
    for (kind, option) in Logs::options() {
        if let Some(words) = changes.of(kind).words(option.name) {
            Logs::set_option(&mut all, kind, option.name, words)
                .expect("they were checked when they were set");
        }
    }
    all
}

impl Setting for LogOptions {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let table = value.as_table().ok_or("expected a table, such as {http.extended = false}")?;
        table.iter().try_for_each(|(key, value)| set_log_option(self, key, value))
    }

    fn show(&self) -> Option<String> {
        let pairs = Logs::options().into_iter().filter_map(|(kind, option)| {
            let (options, name) = (self.of(kind), option.name);
            let value = match option.values {
                OptionValues::Flag => options.flag(name)?.to_string(),
                OptionValues::Number(_) => options.number(name)?.to_string(),
                OptionValues::OneOf(_) => quoted(options.word(name)?),
                _ => options.words(name)?.to_vec().show()?,
            };
            // Quoted, since `alert.metadata` is an option and has others under it too.
            Some(format!("\"{kind}.{name}\" = {value}"))
        });
        Some(format!("{{{}}}", Vec::from_iter(pairs).join(", ")))
    }
}
