//! The files behind the `--pcap` paths.

use std::path::{Path, PathBuf};

use nids::Timestamp;
use nidsd_capture::file::{CaptureFile, Chunk, capture_files};

pub struct Listed {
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

    /// Standard input may be a file too.
    pub fn stored_at(&self) -> &Path {
        if is_standard_input(&self.path) { Path::new("/dev/stdin") } else { &self.path }
    }
}

pub(super) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn list(paths: &[PathBuf]) -> Vec<Listed> {
    let behind = |path: &PathBuf| {
        let fault = match capture_files(path) {
            Ok(files) if files.is_empty() => "the folder holds no files".into(),
            Ok(files) => return files.into_iter().map(Listed::new).collect(),
            Err(error) => format!("cannot list it: {error}"),
        };
        vec![Listed { path: path.clone(), size: Some(0), fault: Some(fault) }]
    };
    paths.iter().flat_map(behind).collect()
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
