//! How each type of setting is read and shown.

use std::net::IpAddr;
use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use ipnet::IpNet;
use nids::sensor::{LiveSettings, Method, Reorder};
use nids::{Checksums, Dialect, OverlapPolicy};
use toml::Value;

const AUTO: &str = "auto";
const UNITS: [(&str, u64); 3] = [("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)];

pub(super) trait Setting {
    fn assign(&mut self, value: &Value) -> Result<(), String>;
    /// As TOML. `None` if it is unset.
    fn show(&self) -> Option<String>;
}

/// JSON's strings are also TOML's.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn text(value: &Value) -> Result<&str, String> {
    value.as_str().ok_or_else(|| format!("expected a string, found {}", value.type_str()))
}

/// A variable's value in the syntax of rules.
pub(super) fn rule_list(value: &Value) -> Result<String, String> {
    match value {
        Value::Integer(port) => Ok(port.to_string()),
        Value::Array(items) => {
            Ok(format!("[{}]", items.iter().map(rule_list).collect::<Result<Vec<_>, _>>()?.join(",")))
        }
        _ => text(value).map(String::from),
    }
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
pub(super) trait Word: Sized {
    fn parse(text: &str) -> Result<Self, String>;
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

impl Word for PathBuf {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }

    fn spell(&self) -> String {
        super::without_secret("output", &self.display().to_string())
    }
}

impl Word for [String; 2] {
    fn parse(text: &str) -> Result<Self, String> {
        LiveSettings::parse_bridge(text)
    }

    fn spell(&self) -> String {
        self.join(":")
    }
}

impl Word for (RangeInclusive<IpAddr>, OverlapPolicy) {
    fn parse(text: &str) -> Result<Self, String> {
        let expected =
            || format!("expected a network and a policy, as in `10.1.0.0/16 linux`, found `{text}`");
        let (hosts, policy) = text.trim().split_once(' ').ok_or_else(expected)?;
        let network = hosts.parse().or(hosts.parse::<IpAddr>().map(IpNet::from)).map_err(|_| expected())?;
        Ok((network.network()..=network.broadcast(), Word::parse(policy.trim())?))
    }

    fn spell(&self) -> String {
        let (hosts, policy) = self;
        let mut networks = (0..=128).filter_map(|length| IpNet::new(*hosts.start(), length).ok());
        let network = networks.find(|network| (network.network()..=network.broadcast()) == *hosts);
        format!("{} {}", network.unwrap_or_default(), policy.spell())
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

/// One item may stand for a list of one.
impl<T: Word> Setting for Vec<T> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        *self = items.iter().map(|item| T::parse(text(item)?)).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(format!("[{}]", self.iter().map(|item| quoted(&item.spell())).collect::<Vec<_>>().join(", ")))
    }
}

/// Ports. One may stand for a list of one.
impl Setting for Vec<u16> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(number).collect::<Result<_, _>>().map(|ports| *self = ports)
    }

    fn show(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }
}

pub(super) fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let mut names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        let last = names.pop().unwrap_or_default();
        format!("expected {} or {last}, found `{text}`", names.join(", "))
    })
}

/// Makes settings of types whose values are a few words.
macro_rules! choices {
    ($($type:ty { $($name:literal $choice:expr),* })*) => {$(const _: () = {
        use $crate::config::value::{Setting, Word, choose, quoted, text};

        impl Word for $type {
            fn parse(text: &str) -> Result<Self, String> {
                choose(text, &[$(($name, $choice)),*])
            }

            fn spell(&self) -> String {
                [$(($name, $choice)),*].iter().filter(|(_, choice)| choice == self).map(|(name, _)| *name).collect()
            }
        }

        impl Setting for $type {
            fn assign(&mut self, value: &toml::Value) -> Result<(), String> {
                Word::parse(text(value)?).map(|choice| *self = choice)
            }

            fn show(&self) -> Option<String> {
                Some(quoted(&self.spell()))
            }
        }
    };)*};
}
pub(super) use choices;

choices! {
    Option<Dialect> {
        "auto" None, "snort2" Some(Dialect::Snort2), "snort3" Some(Dialect::Snort3),
        "suricata" Some(Dialect::Suricata)
    }
    Method { "auto" Method::Auto, "xdp" Method::Xdp, "packet" Method::Packet }
    Reorder { "auto" Reorder::Auto, "always" Reorder::Always, "never" Reorder::Never }
    Checksums { "auto" Checksums::Auto, "verify" Checksums::Verify, "ignore" Checksums::Ignore, "inspect" Checksums::Inspect }
    OverlapPolicy {
        "first" OverlapPolicy::First, "last" OverlapPolicy::Last, "bsd" OverlapPolicy::Bsd,
        "linux" OverlapPolicy::Linux, "windows" OverlapPolicy::Windows
    }
}
