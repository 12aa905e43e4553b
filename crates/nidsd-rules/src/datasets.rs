//! Reads the lists that `dataset` rules name, each once.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use foldhash::{HashMap, HashSet};
use nidsd_types::grammar::{Parsed, choice};

use crate::source::SourceFile;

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

impl Datasets {
    /// The set of this name, with a warning if lines of its file were left out. Its first use must give
    /// `kind_and_file`, which is looked for beside `source`.
    pub fn get_or_load(
        &mut self,
        name: &str,
        source: &SourceFile,
        kind_and_file: Option<(&str, &str)>,
    ) -> Parsed<(Members, Option<String>)> {
        if let Some(set) = self.sets.get(name) {
            return Ok((set.clone(), None));
        }
        let (kind, file) = kind_and_file.ok_or_else(|| {
            format!("the first use of `{name}` must give its `type` and the file to `load`")
        })?;
        let key = (source.folder.join(file), kind.to_owned());
        if let Some(reason) = self.failures.get(&key) {
            return Err(reason.clone());
        }
        let (set, warning) = load(source, file, kind, &mut self.files)
            .inspect_err(|reason| drop(self.failures.insert(key, reason.clone())))?;
        self.sets.insert(name.to_owned(), set.clone());
        Ok((set, warning))
    }
}

fn load(
    source: &SourceFile,
    file: &str,
    kind: &str,
    opened: &mut Vec<PathBuf>,
) -> Parsed<(Members, Option<String>)> {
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
    let problem = first_bad.map(|number: usize| format!("line {number} of {file} is no valid {kind} entry"));
    match problem {
        // Most likely the type is wrong, and `isnotset` would then pass everything.
        Some(problem) if bad_lines > members.len() => Err(format!("{problem}, nor are most others")),
        _ => {
            Ok((Arc::new(members), problem.map(|problem| format!("{problem}; lines left out: {bad_lines}"))))
        }
    }
}

fn hex(text: &str, length: usize) -> Option<Vec<u8>> {
    hex::decode(text).ok().filter(|bytes| bytes.len() == length)
}

fn address(text: &str) -> Option<Vec<u8>> {
    Some(match text.parse().ok()? {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    })
}
