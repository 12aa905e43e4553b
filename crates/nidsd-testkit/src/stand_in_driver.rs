//! Builds the stand-in CUDA driver of `tests/stand-in-driver`, whose `driver.c` lists its settings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, process};

/// The first includes the others.
const SOURCES: [&str; 4] = [
    "tests/stand-in-driver/driver.c",
    "tests/stand-in-driver/memory.h",
    "tests/stand-in-driver/streams.h",
    "kernels/search.cu",
];

/// The folder to put in `LD_LIBRARY_PATH`, or `None` if there is no `cc`.
///
/// # Panics
/// When the sources are missing or do not compile.
pub fn directory() -> Option<PathBuf> {
    static DIRECTORY: OnceLock<Option<PathBuf>> = OnceLock::new();
    DIRECTORY.get_or_init(build).clone()
}

fn build() -> Option<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut hasher = DefaultHasher::new();
    SOURCES.map(|source| fs::read(root.join(source)).expect(source)).hash(&mut hasher);

    // A folder of its own, since cargo puts the executable's in every test's library path.
    let executable = env::current_exe().expect("the running executable has a path");
    let directory = executable.with_file_name(format!("stand-in-driver-{:016x}", hasher.finish()));
    let library = directory.join("libcuda.so.1");
    if !library.exists() {
        fs::create_dir_all(&directory).expect("the target folder is writable");
        // Renaming keeps other processes from loading a half-written file.
        let unfinished = directory.join(format!("unfinished-{}", process::id()));
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-shared", "-fPIC", "-pthread", "-o"]).arg(&unfinished).arg(root.join(SOURCES[0]));
        let output = cc.output().ok()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::rename(unfinished, library).expect("the target folder is writable");
    }
    Some(directory)
}
