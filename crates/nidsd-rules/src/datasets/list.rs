//! A dataset's entries, and the formats of its file.

use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use nidsd_types::grammar::{Parsed, choice};
use serde_json::Value;

/// Room is made at once for this many entries at most, since a file's lines may be alike or invalid.
const MOST_RESERVED: usize = 1 << 20;

/// How a set's values are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Base64,
    /// Of this many bytes.
    Hex(usize),
    Address,
}

impl Kind {
    pub fn named(name: &str) -> Parsed<Self> {
        let (md5, sha256) = (Self::Hex(16), Self::Hex(32));
        choice(
            name,
            &[
                ("string", Self::Base64),
                ("md5", md5),
                ("sha256", sha256),
                ("ipv4", Self::Address),
                ("ip", Self::Address),
            ],
        )
    }

    pub fn parse(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Base64 => STANDARD.decode(text).ok(),
            // `md5sum` puts a file's name after its hash.
            Self::Hex(length) => {
                hex::decode(text.split_whitespace().next()?).ok().filter(|bytes| bytes.len() == length)
            }
            Self::Address => Some(match text.parse().ok()? {
                IpAddr::V4(address) => address.octets().to_vec(),
                IpAddr::V6(address) => address.octets().to_vec(),
            }),
        }
    }

    pub fn write(self, value: &[u8]) -> String {
        let address =
            || <[u8; 4]>::try_from(value).map(IpAddr::from).or(<[u8; 16]>::try_from(value).map(IpAddr::from));
        match self {
            Self::Base64 => STANDARD.encode(value),
            Self::Hex(_) => hex::encode(value),
            Self::Address => address().map(|address| address.to_string()).unwrap_or_default(),
        }
    }
}

/// A file of JSON objects, each with a value and what is known of it. Keys are paths with dots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JsonFormat {
    /// It has one object a line, rather than an array.
    pub has_lines: bool,
    pub array_key: Option<String>,
    pub value_key: String,
    /// Alerts show the object without its value.
    pub removes_key: bool,
}

/// What a list says of one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// 0 unless the file gives one.
    pub reputation: u16,
    /// A JSON object, on one line.
    pub context: Option<Arc<str>>,
}

pub(super) type List = HashMap<Box<[u8]>, Entry>;

/// The list, and a warning if some entries were left out. `file` is for messages.
pub(super) fn parse(
    text: &str,
    file: &str,
    kind: Kind,
    json: Option<&JsonFormat>,
) -> Parsed<(List, Option<String>)> {
    let (count, lines) = (|| lines(text).count(), lines(text));
    match json {
        None => gather(lines.map(|(line, number)| (of_line(line, kind), number)), count(), "line", file),
        Some(json) if json.has_lines => {
            let entry = |line| of_object(serde_json::from_str(line).ok()?, kind, json);
            gather(lines.map(|(line, number)| (entry(line), number)), count(), "line", file)
        }
        Some(json) => {
            let mut whole =
                serde_json::from_str(text).map_err(|error| format!("{file} is no JSON: {error}"))?;
            let array = match &json.array_key {
                Some(key) => member(&mut whole, key).map(Value::take),
                None => Some(whole),
            };
            match array {
                Some(Value::Array(objects)) => {
                    let count = objects.len();
                    gather(
                        objects.into_iter().map(|object| of_object(object, kind, json)).zip(1..),
                        count,
                        "entry",
                        file,
                    )
                }
                _ => Err(format!("{file} has no array where `array_key` says")),
            }
        }
    }
}

/// The lines that are neither blank nor comments, each with its number. A spreadsheet's blank row has commas.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let numbered = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
    numbered.filter(|(line, _)| line.bytes().any(|byte| byte != b',') && !line.starts_with('#'))
}

fn gather(
    entries: impl Iterator<Item = (Option<(Vec<u8>, Entry)>, usize)>,
    count: usize,
    unit: &str,
    file: &str,
) -> Parsed<(List, Option<String>)> {
    let (mut list, mut bad, mut first_bad) = (List::default(), 0, None);
    // A table that grows hashes its values again, each with a cache miss.
    list.reserve(count.min(MOST_RESERVED));
    for (entry, number) in entries {
        match entry {
            Some((value, entry)) => drop(list.insert(value.into(), entry)),
            None => (bad, first_bad) = (bad + 1, first_bad.or(Some(number))),
        }
    }
    list.shrink_to_fit();
    let problem = first_bad.map(|number| format!("{unit} {number} of {file} is no valid entry of its type"));
    match problem {
        // Most likely the type is wrong, and `isnotset` would then pass everything.
        Some(problem) if bad > list.len() => Err(format!("{problem}, nor are most others")),
        _ => Ok((list, problem.map(|problem| format!("{problem}; lines left out: {bad}")))),
    }
}

/// A value, perhaps with a reputation after a comma.
fn of_line(line: &str, kind: Kind) -> Option<(Vec<u8>, Entry)> {
    let (value, reputation) = match line.split_once(',') {
        Some((value, reputation)) => (value.trim_end(), reputation.trim().parse().ok()?),
        None => (line, 0),
    };
    Some((kind.parse(value)?, Entry { reputation, context: None }))
}

fn of_object(mut object: Value, kind: Kind, json: &JsonFormat) -> Option<(Vec<u8>, Entry)> {
    let text = member(&mut object, &json.value_key)?.as_str()?;
    // JSON has its own escapes, so strings are not in base64.
    let value = if kind == Kind::Base64 { text.into() } else { kind.parse(text)? };
    if json.removes_key {
        let (parent, key) = match json.value_key.rsplit_once('.') {
            Some((path, key)) => (member(&mut object, path)?, key),
            None => (&mut object, &*json.value_key),
        };
        parent.as_object_mut()?.remove(key);
    }
    Some((value, Entry { reputation: 0, context: Some(object.to_string().into()) }))
}

fn member<'a>(object: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    path.split('.').try_fold(object, |object, key| object.get_mut(key))
}
