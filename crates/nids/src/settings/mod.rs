//! The engine's settings by the keys of `nidsd --set`, with values in TOML.
//!
//! ```
//! use nids::{Settings, settings};
//!
//! let mut chosen = Settings::default();
//! assert_eq!(settings::set(&mut chosen, "stream.depth", &settings::value_of("4MiB")), Some(Ok(())));
//! assert_eq!(chosen.stream_depth, 4 << 20);
//! ```
//!
//! A program can add settings of its own that are read the same way, with [`Row`] and [`Setting`].

mod log_options;
mod protocols;
mod table;
mod types;
mod value;

pub use log_options::{merged_log_options, set_log_option};
pub use table::ROWS;
pub use toml::Value;
pub use types::{event_types, without_secret};
pub use value::{Item, Optional, Setting, Word, choose, number, quoted, text};

use crate::Settings;
#[doc(inline)]
pub use crate::{setting_choices as choices, setting_rows as rows};

/// A key that is further than this many edits from a wrong one is not suggested.
const MOST_EDITS: usize = 3;

/// One setting, which is a field of a `T`.
#[derive(Debug)]
pub struct Row<T> {
    /// Its name in a settings file.
    pub key: &'static str,
    /// Its meaning, for the manual.
    pub help: &'static str,
    /// Finds its field.
    pub field: fn(&mut T) -> &mut dyn Setting,
}

/// Makes a slice of [`Row`]s from lines of `"key" path.to.field "Help.";`.
#[doc(hidden)]
#[macro_export]
macro_rules! setting_rows {
    ($($key:literal $($field:ident).+ $help:literal;)*) => {
        &[$($crate::settings::Row { key: $key, help: $help, field: |all| &mut all.$($field).+ }),*]
    };
}

/// The field of `all` that `key` names among `rows`.
pub fn field<'a, T>(rows: &[Row<T>], all: &'a mut T, key: &str) -> Option<&'a mut dyn Setting> {
    rows.iter().find(|row| row.key == key).map(|row| (row.field)(all))
}

/// `None` if the engine has no such setting. An error starts with the key.
pub fn set(settings: &mut Settings, key: &str, value: &Value) -> Option<Result<(), String>> {
    if let Some(name) = key.strip_prefix("protocols.") {
        return Some(
            protocols::set(&mut settings.parsers, name, value).map_err(|it| format!("protocols.{it}")),
        );
    }
    Some(field(ROWS, settings, key)?.assign(value).map_err(|reason| format!("{key}: {reason}")))
}

/// Reads `text` as a TOML value if it is one, so that strings need no quotes.
pub fn value_of(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| text.into())
}

/// The one of `keys` that a misspelt `key` was likely meant to be.
pub fn nearest_key<'a>(key: &str, keys: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let nearest = keys.map(|other| (strsim::levenshtein(key, other), other)).min();
    nearest.filter(|&(edits, _)| edits <= MOST_EDITS).map(|(_, other)| other)
}
