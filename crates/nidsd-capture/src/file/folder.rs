use std::path::{Path, PathBuf};
use std::{fs, io};

/// `path` itself, or for a folder the files at any depth in it, sorted.
pub fn capture_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            // Links to folders could loop and pipes could block, so both are left out. A broken link
            // is kept, so that opening it reports the loss.
            if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if path.is_file() || !path.exists() {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
