//! `dataset`: tests against a list in a file.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use foldhash::{HashMap, HashSet};

use super::{Keyword, Role, Settings};
use crate::Check;
use crate::builder::{Builder, Lowered, Surroundings};
use crate::dialect::Dialects;
use crate::source::SourceFile;
use nidsd_types::grammar::{choice, list};

type Members = Arc<HashSet<Box<[u8]>>>;
type ParseLine = fn(&str) -> Option<Vec<u8>>;

/// The sets loaded so far.
#[derive(Default)]
pub(crate) struct Datasets {
    /// By name.
    pub sets: HashMap<String, Members>,
    pub files: Vec<PathBuf>,
    /// By file and type, so that a bad list is read once.
    failures: HashMap<(PathBuf, String), String>,
}

pub(super) fn keywords() -> Vec<Keyword> {
    let help = "`isset` or `isnotset`: the buffer is in a file of base64 strings, hashes or addresses, beside the rules.";
    vec![Keyword::new(&["dataset"], help, dataset).only(Dialects::SURICATA).role(Role::OtherTest)]
}

fn dataset(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = list(value);
    let negated = choice(parts.next().unwrap_or_default(), &[("isset", false), ("isnotset", true)])?;
    let name = parts.next().ok_or("expected the set's name")?;
    let mut settings = Settings::new(parts);
    let (kind, file) = (settings.take("type"), settings.take("load"));
    // These size the peer's hash table.
    let _ = (settings.take("memcap"), settings.take("hashsize"));
    settings.finish()?;
    let Surroundings { datasets, file: source, .. } = &mut rule.surroundings;
    let set = match (datasets.sets.get(name), kind.zip(file)) {
        (Some(set), _) => set.clone(),
        (None, Some((kind, file))) => {
            let key = (source.folder.join(file), kind.to_owned());
            if let Some(reason) = datasets.failures.get(&key) {
                return Err(reason.clone());
            }
            let loaded = load(source, file, kind, &mut datasets.files);
            let (set, warning) =
                loaded.inspect_err(|reason| drop(datasets.failures.insert(key, reason.clone())))?;
            rule.remarks.warning = warning.or(rule.remarks.warning.take());
            set
        }
        (None, None) => {
            return Err(format!("the first use of `{name}` must give its `type` and the file to `load`"));
        }
    };
    datasets.sets.insert(name.to_owned(), set.clone());
    rule.push(Check::Member { set, negated })
}

/// With a warning, if lines were left out.
fn load(
    source: &SourceFile,
    file: &str,
    kind: &str,
    opened: &mut Vec<PathBuf>,
) -> Lowered<(Members, Option<String>)> {
    let parsers: [(&str, ParseLine); 5] = [
        ("string", |line| base64::engine::general_purpose::STANDARD.decode(line).ok()),
        ("md5", |line| hex(line, 16)),
        ("sha256", |line| hex(line, 32)),
        ("ipv4", address),
        ("ip", address),
    ];
    let parse = choice(kind, &parsers)?;
    let text =
        source.read_list(Path::new(file), opened).map_err(|error| format!("can't read {file}: {error}"))?;
    let (mut members, mut bad_lines, mut first_bad) = (HashSet::default(), 0, None);
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        // A reputation may follow the entry.
        let entry = line.split_once(',').filter(|(_, value)| value.trim().parse::<u16>().is_ok());
        match parse(entry.map_or(line, |(entry, _)| entry.trim_end())) {
            _ if line.is_empty() || line.starts_with('#') => {}
            Some(member) => drop(members.insert(member.into())),
            None => (bad_lines, first_bad) = (bad_lines + 1, first_bad.or(Some(number))),
        }
    }
    let fault = first_bad.map(|number: usize| format!("line {number} of {file} is no valid {kind} entry"));
    match fault {
        // Most likely the type is wrong, and `isnotset` would then pass everything.
        Some(fault) if bad_lines > members.len() => Err(format!("{fault}, nor are most others")),
        _ => Ok((Arc::new(members), fault.map(|fault| format!("{fault}; lines left out: {bad_lines}")))),
    }
}

pub(super) fn hex(text: &str, length: usize) -> Option<Vec<u8>> {
    hex::decode(text).ok().filter(|bytes| bytes.len() == length)
}

fn address(text: &str) -> Option<Vec<u8>> {
    Some(match text.parse().ok()? {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    })
}
