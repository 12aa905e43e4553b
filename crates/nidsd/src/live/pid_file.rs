//! The pid file. It is locked, so one that a killed sensor left behind is told from one in use.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;

use crate::failure::Failure;

pub(super) struct PidFile {
    file: File,
    path: PathBuf,
}

impl PidFile {
    pub fn create(path: &Path) -> Result<Self, Failure> {
        let blame = |error| Failure::of_write(&path.display().to_string(), &error);
        // Its folder may belong to the user that we become, who must not steer root's write elsewhere.
        let no_links = OFlag::O_NOFOLLOW.bits();
        let opened = OpenOptions::new().create(true).append(true).custom_flags(no_links).open(path);
        let mut file = opened.map_err(blame)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Failure::Run(format!("another nidsd is running with {}", path.display()))
            }
            TryLockError::Error(error) => blame(error),
        })?;
        file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).map_err(blame)?;
        Ok(Self { file, path: path.into() })
    }
}

impl Drop for PidFile {
    /// Without privileges it may only be emptied.
    fn drop(&mut self) {
        let _ = (self.file.set_len(0), std::fs::remove_file(&self.path));
    }
}
