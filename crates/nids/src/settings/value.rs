//! How numbers, words and lists are read and shown.

use std::num::NonZeroU16;
use std::path::PathBuf;

use toml::Value;

const AUTO: &str = "auto";
const UNITS: [(&str, u64); 3] = [("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)];

/// A type that a setting can have.
pub trait Setting {
    /// The error says what was expected.
    fn assign(&mut self, value: &Value) -> Result<(), String>;
    /// As TOML. `None` if it is unset.
    fn show(&self) -> Option<String>;
}

/// JSON's strings are also TOML's.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The value, if it is a string.
pub fn text(value: &Value) -> Result<&str, String> {
    value.as_str().ok_or_else(|| format!("expected a string, found {}", value.type_str()))
}

/// `K`, `KB` and `KiB` all mean 1,024, as they do in Suricata's settings.
pub fn number<T: TryFrom<u64>>(value: &Value) -> Result<T, String> {
    let size = |text: &str| parse_size::Config::new().with_binary().parse_size(text).ok();
    let number = value.as_integer().and_then(|n| n.try_into().ok()).or_else(|| size(value.as_str()?.trim()));
    let number = number.ok_or("expected a whole number, or a size such as \"4MiB\"")?;
    number.try_into().map_err(|_| format!("{number} is too large"))
}

fn show_number(number: u64) -> String {
    // Smaller numbers are mostly counts, which a unit of bytes would not suit.
    match UNITS.iter().find(|(_, scale)| number >= 64 << 10 && number.is_multiple_of(*scale)) {
        Some((name, scale)) => format!("\"{}{name}iB\"", number / scale),
        None => number.to_string(),
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Setting for $type {
            fn assign(&mut self, value: &Value) -> Result<(), String> {
                number(value).map(|number| *self = number)
            }

            fn show(&self) -> Option<String> {
                u64::try_from(*self).ok().map(show_number)
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize);

impl Setting for Option<usize> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        (value.as_str() != Some(AUTO)).then(|| number(value)).transpose().map(|number| *self = number)
    }

    fn show(&self) -> Option<String> {
        self.map_or(Some(quoted(AUTO)), |number| number.show())
    }
}

impl Setting for Option<NonZeroU16> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let count = || number(value).ok().and_then(NonZeroU16::new);
        *self = (value.as_str() != Some(AUTO))
            .then(|| count().ok_or("expected a number from 1 to 65535, or auto"))
            .transpose()?;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(self.map_or(quoted(AUTO), |count| count.to_string()))
    }
}

impl Setting for bool {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        value.as_bool().map(|value| *self = value).ok_or("expected true or false".into())
    }

    fn show(&self) -> Option<String> {
        Some(self.to_string())
    }
}

/// A value that is written as a string.
pub trait Word: Sized {
    /// The error says what was expected.
    fn parse(text: &str) -> Result<Self, String>;
    /// The text that gives this value.
    fn spell(&self) -> String;
}

impl Word for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }

    fn spell(&self) -> String {
        self.clone()
    }
}

macro_rules! optional_words {
    ($($type:ty),*) => {$(
        impl Setting for Option<$type> {
            fn assign(&mut self, value: &Value) -> Result<(), String> {
                *self = Some(text(value)?).filter(|text| !text.is_empty()).map(Into::into);
                Ok(())
            }

            fn show(&self) -> Option<String> {
                self.as_ref().map(|word| quoted(&word.spell()))
            }
        }
    )*};
}

optional_words!(String, PathBuf);

/// A setting that may also be unset, as an `Option`. Assigning to it starts from its default.
pub trait Optional: Setting + Default {}

impl<T: Optional> Setting for Option<T> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        self.insert(T::default()).assign(value)
    }

    fn show(&self) -> Option<String> {
        self.as_ref()?.show()
    }
}

/// A value that a list can hold.
pub trait Item: Sized {
    /// The error says what was expected.
    fn read(value: &Value) -> Result<Self, String>;
    /// A list of them, as TOML.
    fn show_list(items: &[Self]) -> String;
}

impl<T: Word> Item for T {
    fn read(value: &Value) -> Result<Self, String> {
        Self::parse(text(value)?)
    }

    fn show_list(items: &[Self]) -> String {
        format!("[{}]", Vec::from_iter(items.iter().map(|item| quoted(&item.spell()))).join(", "))
    }
}

/// A port or a queue.
impl Item for u16 {
    fn read(value: &Value) -> Result<Self, String> {
        number(value)
    }

    fn show_list(items: &[Self]) -> String {
        format!("{items:?}")
    }
}

/// One item may stand for a list of one.
impl<T: Item> Setting for Vec<T> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(T::read).collect::<Result<_, _>>().map(|items| *self = items)
    }

    fn show(&self) -> Option<String> {
        Some(T::show_list(self))
    }
}

/// The choice that `text` names, in any case.
pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let mut names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        let last = names.pop().unwrap_or_default();
        format!("expected {} or {last}, found `{text}`", names.join(", "))
    })
}

/// Makes settings of types whose values are a few words.
#[doc(hidden)]
#[macro_export]
macro_rules! setting_choices {
    ($($type:ty { $($name:literal $choice:expr),* })*) => {$(const _: () = {
        use $crate::settings::{Setting, Value, Word, choose, quoted, text};

        impl Word for $type {
            fn parse(text: &str) -> Result<Self, String> {
                choose(text, &[$(($name, $choice)),*])
            }

            fn spell(&self) -> String {
                [$(($name, $choice)),*].iter().filter(|(_, choice)| choice == self).map(|(name, _)| *name).collect()
            }
        }

        impl Setting for $type {
            fn assign(&mut self, value: &Value) -> Result<(), String> {
                Word::parse(text(value)?).map(|choice| *self = choice)
            }

            fn show(&self) -> Option<String> {
                Some(quoted(&self.spell()))
            }
        }
    };)*};
}
