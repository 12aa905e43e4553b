//! Finds the files behind a `--rules` path.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::encoding;

/// Files that feeds and operators keep beside their rules.
const COMPANIONS: [&str; 4] =
    ["classification.config", "reference.config", "threshold.config", "threshold.conf"];
/// Several times the largest public feed, and a stop to a decompression bomb or an endless device.
const LARGEST_FILE: u64 = 1 << 30;

pub(crate) struct SourceFile {
    pub name: Arc<str>,
    /// Where its includes and datasets are looked for.
    pub folder: PathBuf,
    pub bytes: Vec<u8>,
    /// Text from memory may come from anybody, so it can't have other files read as rules.
    pub may_include: bool,
}

impl SourceFile {
    pub fn new(name: &str, folder: &Path, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            folder: folder.to_owned(),
            bytes: encoding::normalise(bytes),
            may_include: true,
        }
    }
}

fn is_rule_file(path: &Path) -> bool {
    // macOS leaves `._name.rules` files of its own in folders and archives.
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"))
        && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The companion files that exist beside or inside `path`.
pub(crate) fn companions(path: &Path) -> Vec<PathBuf> {
    COMPANIONS.iter().map(|name| folder_at(path).join(name)).filter(|path| path.is_file()).collect()
}

/// Emerging Threats puts an empty file in each feed, named after its edition.
pub(crate) fn has_et_snort_label(path: &Path) -> bool {
    let is_label = |name: &str| name.starts_with("snort-2.") && name.ends_with(".txt");
    let entries = fs::read_dir(folder_at(path).join(".")).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).any(|name| name.to_str().is_some_and(is_label))
}

fn folder_at(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

/// A file, the `*.rules` of a folder, or the rule files and companions in a `.tar.gz`.
/// Each file that is opened joins `opened`. An error comes with the path that caused it.
pub(crate) fn read_path(
    path: &Path,
    opened: &mut Vec<PathBuf>,
) -> Result<Vec<SourceFile>, (PathBuf, io::Error)> {
    let blame = |error| (path.to_owned(), error);
    if !path.is_dir() {
        opened.push(path.into());
        return read_file(path).map_err(blame);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(blame)?;
    paths.retain(|path| is_rule_file(path) && !path.is_dir());
    paths.sort();
    Ok(paths
        .iter()
        .map(|path| read_path(path, opened))
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .collect())
}

fn read_bounded(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(LARGEST_FILE) as usize);
    match reader.take(LARGEST_FILE).read_to_end(&mut bytes)? as u64 {
        LARGEST_FILE => Err(io::Error::other("it holds more than 1 GiB")),
        _ => Ok(bytes),
    }
}

fn read_file(path: &Path) -> io::Result<Vec<SourceFile>> {
    let (name, folder) = (path.to_string_lossy(), path.parent().unwrap_or(path));
    let file = fs::File::open(path)?;
    let mut bytes = read_bounded(&file, file.metadata()?.len())?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        bytes = read_bounded(flate2::read::MultiGzDecoder::new(&bytes[..]), 0)?;
    }
    if bytes.get(257..262) != Some(b"ustar") {
        return Ok(vec![SourceFile::new(&name, folder, bytes)]);
    }
    let mut files = Vec::new();
    for entry in tar::Archive::new(&bytes[..]).entries()? {
        let entry = entry?;
        let member = entry.path()?.into_owned();
        if is_rule_file(&member) || COMPANIONS.iter().any(|companion| member.ends_with(companion)) {
            let text = read_bounded(entry, 0)?;
            files.push(SourceFile::new(&format!("{name}/{}", member.display()), folder, text));
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}
