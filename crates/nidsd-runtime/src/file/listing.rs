//! The files behind the paths that a scan is given.

use std::path::{Path, PathBuf};

use nidsd_capture::file::{CaptureFile, Chunk, capture_files};
use nidsd_types::Timestamp;

/// The capture files of a scan, in the order given.
#[derive(Clone, Debug)]
pub struct Captures(pub(super) Vec<Listed>);

#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub path: PathBuf,
    /// `None` for standard input or another pipe, which may stall and can be read only once.
    pub size: Option<u64>,
    /// Why this folder yields no files. It is reported in its turn.
    pub fault: Option<String>,
}

impl Listed {
    fn new(path: PathBuf) -> Self {
        let size = match path.metadata() {
            _ if is_standard_input(&path) => None,
            Ok(metadata) => metadata.is_file().then_some(metadata.len()),
            Err(_) => Some(0),
        };
        Self { path, size, fault: None }
    }
}

pub(super) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Captures {
    /// Each path is a pcap or pcapng file (plain, gzip or zstd), a folder of them at any depth, a named pipe, or
    /// `-` for standard input. One that can't be read is reported when the scan comes to it.
    pub fn list(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let behind = |path: &Path| {
            let fault = match capture_files(path) {
                Ok(files) if files.is_empty() => "the folder holds no files".into(),
                Ok(files) => return files.into_iter().map(Listed::new).collect(),
                Err(error) => format!("cannot list it: {error}"),
            };
            vec![Listed { path: path.into(), size: Some(0), fault: Some(fault) }]
        };
        Self(paths.into_iter().flat_map(|path| behind(path.as_ref())).collect())
    }

    /// Each file's path. Standard input, which may be a file too, is `/dev/stdin`.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0
            .iter()
            .map(|file| if is_standard_input(&file.path) { Path::new("/dev/stdin") } else { &file.path })
    }

    /// The files' summed sizes as stored, or `None` if one is a pipe.
    pub fn total_bytes(&self) -> Option<u64> {
        total_bytes(&self.0)
    }
}

pub(super) fn total_bytes(files: &[Listed]) -> Option<u64> {
    files.iter().map(|file| file.size).sum()
}

/// By their first frames, since names mislead: `dump10` sorts before `dump2`, and a ring of files wraps
/// around. With a pipe among them the order stays as given.
pub(super) fn sort_by_time(files: &mut [Listed]) {
    let mut chunk = Chunk::default();
    let first_time = |file: &Listed| -> Option<Timestamp> {
        CaptureFile::open(&file.path).ok()?.read(&mut chunk).ok()?.then(|| chunk.frame(0).time)
    };
    if files.iter().all(|file| file.size.is_some()) {
        files.sort_by_cached_key(first_time);
    }
}
