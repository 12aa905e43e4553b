use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// `path` itself, or for a folder the files at any depth in it, sorted. Links are followed, and each folder is
/// read once.
pub fn capture_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    let mut folders = VecDeque::from([path.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        if !seen.insert(folder.canonicalize()?) {
            continue;
        }
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            // Links wait, so that a folder is known by its own name where it has one. Pipes could block, and
            // are left out. A broken link is kept, so that opening it reports the loss.
            if entry.file_type()?.is_dir() {
                folders.push_front(path);
            } else if path.is_dir() {
                folders.push_back(path);
            } else if path.is_file() || !path.exists() {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
