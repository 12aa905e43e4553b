//! The files behind the paths that a scan is given.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nidsd_capture::file::{CaptureFile, Chunk, capture_files};
use nidsd_types::Timestamp;

/// The capture files of a scan, in the order given.
#[derive(Clone, Debug)]
pub struct Captures(pub(super) Vec<Listed>);

/// Holds captures that a path can't reach, as an object store does.
pub trait CaptureStore: Debug + Send + Sync {
    /// The bytes of the capture with this name, from `offset` on. It may be called several times for one capture.
    fn open(&self, name: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>>;
}

#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub path: PathBuf,
    /// `None` for standard input or another pipe, which may stall and can be read only once.
    pub size: Option<u64>,
    /// Why this folder yields no files. It is reported in its turn.
    pub fault: Option<String>,
    /// With one, `path` is only a name.
    pub store: Option<Arc<dyn CaptureStore>>,
}

impl Listed {
    fn new(path: PathBuf) -> Self {
        let size = match path.metadata() {
            _ if is_standard_input(&path) => None,
            Ok(metadata) => metadata.is_file().then_some(metadata.len()),
            Err(_) => Some(0),
        };
        Self { path, size, fault: None, store: None }
    }

    /// Not for a pipe, whose bytes would be used up.
    pub fn open_at(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let size = self.size.ok_or(io::ErrorKind::NotSeekable)?;
        if let Some(store) = &self.store {
            return Ok(Box::new(store.open(&self.path, offset)?.take(size.saturating_sub(offset))));
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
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
            vec![Listed { path: path.into(), size: Some(0), fault: Some(fault), store: None }]
        };
        Self(paths.into_iter().flat_map(|path| behind(path.as_ref())).collect())
    }

    /// The captures of these names and sizes in `store`. No more than its size is read of each, so all who scan a
    /// growing one see the same frames. An alert pcap can't be made of them.
    pub fn in_store(store: Arc<dyn CaptureStore>, files: impl IntoIterator<Item = (PathBuf, u64)>) -> Self {
        let listed =
            |(path, size)| Listed { path, size: Some(size), fault: None, store: Some(store.clone()) };
        Self(files.into_iter().map(listed).collect())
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
        CaptureFile::from_reader(file.open_at(0).ok()?)
            .ok()?
            .read(&mut chunk)
            .ok()?
            .then(|| chunk.frame(0).time)
    };
    if files.iter().all(|file| file.size.is_some()) {
        files.sort_by_cached_key(first_time);
    }
}
