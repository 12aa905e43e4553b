//! `dataset`: tests against a list in a file.

use std::net::IpAddr;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use foldhash::{HashMap, HashSet};

use super::grammar::{choice, list};
use super::{Keyword, Role, Settings};
use crate::Check;
use crate::builder::{Builder, Lowered};
use crate::dialect::Dialects;

type Members = Arc<HashSet<Box<[u8]>>>;
type ParseLine = fn(&str) -> Option<Vec<u8>>;

/// The sets loaded so far.
#[derive(Default)]
pub(crate) struct Datasets {
    /// By name.
    pub sets: HashMap<String, Members>,
    pub files: Vec<PathBuf>,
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
    let set = match (rule.surroundings.datasets.sets.get(name), kind.zip(file)) {
        (Some(set), _) => set.clone(),
        (None, Some((kind, file))) => {
            rule.surroundings.datasets.files.push(rule.surroundings.folder.join(file));
            load(rule.surroundings.folder, Path::new(file), kind)?
        }
        (None, None) => {
            return Err(format!("the first use of `{name}` must give its `type` and the file to `load`"));
        }
    };
    rule.surroundings.datasets.sets.insert(name.to_owned(), set.clone());
    rule.push(Check::Member { set, negated })
}

fn load(folder: &Path, file: &Path, kind: &str) -> Lowered<Members> {
    let parsers: [(&str, ParseLine); 5] = [
        ("string", |line| base64::engine::general_purpose::STANDARD.decode(line).ok()),
        ("md5", |line| hex(line, 16)),
        ("sha256", |line| hex(line, 32)),
        ("ipv4", address),
        ("ip", address),
    ];
    let parse = choice(kind, &parsers)?;
    // Rules come from third parties, and must not read whatever they like.
    if !file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err("the file must be in the rule file's folder or below it".into());
    }
    let path = folder.join(file);
    let text =
        std::fs::read_to_string(&path).map_err(|error| format!("can't read {}: {error}", path.display()))?;
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty());
    let member = |(line, number)| {
        parse(line)
            .map(Vec::into)
            .ok_or_else(|| format!("line {number} of {} is no valid {kind} entry", path.display()))
    };
    lines.map(member).collect::<Lowered<_>>().map(Arc::new)
}

pub(super) fn hex(text: &str, length: usize) -> Option<Vec<u8>> {
    let byte = |at: usize| u8::from_str_radix(text.get(2 * at..2 * at + 2)?, 16).ok();
    (text.len() == 2 * length).then(|| (0..length).map(byte).collect())?
}

fn address(text: &str) -> Option<Vec<u8>> {
    Some(match text.parse().ok()? {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    })
}
