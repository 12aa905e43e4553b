//! Finds the files behind a `--rules` path.

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::encoding;

/// Files that feeds and operators keep beside their rules.
const CONFIG_FILES: [&str; 4] =
    ["classification.config", "reference.config", "threshold.config", "threshold.conf"];
/// Several times the largest public feed, and a stop to a decompression bomb or an endless device.
const LARGEST_FILE: u64 = 1 << 30;
const OUTSIDE: &str = "it must be in the rules' folder or below it";

/// Where a source came from, which decides the other files that it may name. Feeds come from third parties.
#[derive(Clone)]
pub(crate) enum Origin {
    /// Text from memory may come from anybody, so it can't have other files read as rules.
    Text,
    /// A file that the user named, or one that such a file includes.
    Named,
    /// It stays inside this folder.
    Folder(Arc<Path>),
    /// It stays inside this `.tar`.
    Archive(Arc<Vec<u8>>),
}

impl Origin {
    /// The origin of the files that are found in `path`, or beside it.
    pub fn within(&self, path: &Path) -> Self {
        if matches!(self, Self::Named) && path.is_dir() { Self::Folder(path.into()) } else { self.clone() }
    }
}

pub(crate) struct SourceFile {
    pub name: Arc<str>,
    /// Where its includes and datasets are looked for: on disk, or in its archive.
    pub folder: PathBuf,
    pub bytes: Vec<u8>,
    pub origin: Origin,
}

impl SourceFile {
    pub fn new(name: &str, folder: &Path, bytes: Vec<u8>, origin: Origin) -> Self {
        Self { name: name.into(), folder: folder.to_owned(), bytes: encoding::normalise(bytes), origin }
    }

    /// The path of a file that it may include.
    pub fn include(&self, path: &str) -> Result<PathBuf, String> {
        let path = self.folder.join(path);
        match &self.origin {
            Origin::Named => Ok(path),
            Origin::Folder(root) => match check_inside(&path, root) {
                Ok(()) => Ok(path),
                Err(error) => Err(format!("{}: {error}", path.display())),
            },
            Origin::Archive(_) => Err("all of an archive's *.rules are read, and no other file".into()),
            Origin::Text => Err("only a file can include another".into()),
        }
    }

    /// The text of a list in its folder or below. A file that is opened joins `opened`.
    pub fn read_list(&self, file: &Path, opened: &mut Vec<PathBuf>) -> io::Result<String> {
        if !file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(OUTSIDE));
        }
        let path = self.folder.join(file);
        let bytes = match &self.origin {
            Origin::Archive(archive) => read_member(archive, &path)?,
            origin => {
                opened.push(path.clone());
                check_inside(&path, if let Origin::Folder(root) = origin { root } else { &self.folder })?;
                read_bounded(fs::File::open(path)?, 0)?
            }
        };
        Ok(encoding::decode_text(bytes))
    }
}

/// With links followed.
fn check_inside(path: &Path, folder: &Path) -> io::Result<()> {
    if !path.canonicalize()?.starts_with(folder.join(".").canonicalize()?) {
        return Err(io::Error::other(OUTSIDE));
    }
    check_is_no_pipe(path)
}

/// Opening a pipe waits for a writer, so only the user may name one.
fn check_is_no_pipe(path: &Path) -> io::Result<()> {
    let kind = fs::metadata(path)?.file_type();
    if kind.is_file() || kind.is_dir() { Ok(()) } else { Err(io::Error::other("it is not a regular file")) }
}

fn read_member(archive: &[u8], path: &Path) -> io::Result<Vec<u8>> {
    let plain = |path: &Path| PathBuf::from_iter(path.components().filter(|part| *part != Component::CurDir));
    for entry in tar::Archive::new(archive).entries()? {
        let entry = entry?;
        if plain(&entry.path()?) == plain(path) && entry.header().entry_type().is_file() {
            return read_bounded(entry, 0);
        }
    }
    Err(io::Error::other("the archive has no such file"))
}

fn is_rule_file(path: &Path) -> bool {
    // macOS leaves `._name.rules` files of its own in folders and archives.
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"))
        && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Those of the [`CONFIG_FILES`] that exist beside or inside `path`.
pub(crate) fn config_files(path: &Path) -> Vec<PathBuf> {
    CONFIG_FILES.iter().map(|name| folder_at(path).join(name)).filter(|path| path.is_file()).collect()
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

/// A file, the `*.rules` of a folder, or the rule files and config files in a `.tar.gz`.
/// Each file that is opened joins `opened`. An error comes with the path that caused it.
pub(crate) fn read_path(
    path: &Path,
    origin: &Origin,
    opened: &mut Vec<PathBuf>,
) -> Result<Vec<SourceFile>, (PathBuf, io::Error)> {
    let with_path = |error| (path.to_owned(), error);
    if !path.is_dir() {
        opened.push(path.into());
        if !matches!(origin, Origin::Named) {
            check_is_no_pipe(path).map_err(with_path)?;
        }
        return read_file(path, origin).map_err(with_path);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(with_path)?;
    paths.retain(|path| is_rule_file(path) && !path.is_dir());
    paths.sort();
    let origin = origin.within(path);
    Ok(paths
        .iter()
        .map(|path| read_path(path, &origin, opened))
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

fn read_file(path: &Path, origin: &Origin) -> io::Result<Vec<SourceFile>> {
    let (name, folder) = (path.to_string_lossy(), path.parent().unwrap_or(path));
    let file = fs::File::open(path)?;
    let mut bytes = read_bounded(&file, file.metadata()?.len())?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        bytes = read_bounded(flate2::read::MultiGzDecoder::new(&bytes[..]), 0)?;
    }
    if bytes.get(257..262) != Some(b"ustar") {
        return Ok(vec![SourceFile::new(&name, folder, bytes, origin.clone())]);
    }
    let (mut files, bytes) = (Vec::new(), Arc::new(bytes));
    for entry in tar::Archive::new(&bytes[..]).entries()? {
        let entry = entry?;
        let member = entry.path()?.into_owned();
        if is_rule_file(&member) || CONFIG_FILES.iter().any(|name| member.ends_with(name)) {
            let text = read_bounded(entry, 0)?;
            let (name, folder) = (format!("{name}/{}", member.display()), member.parent().unwrap_or(&member));
            files.push(SourceFile::new(&name, folder, text, Origin::Archive(bytes.clone())));
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}
