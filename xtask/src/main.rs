//! Chores of the repository, run as `cargo xtask`.

mod generated;

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Make the checked-in files that derive from sources. It needs clang-14
    Generate {
        /// Change nothing, and fail if any is out of date
        #[arg(long)]
        check: bool,
    },
}

fn main() -> Result<()> {
    let task = Task::parse();
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match task {
        Task::Generate { check } => generated::update(check),
    }
}

/// The standard output of a command line, which is split at spaces.
fn output_of(line: &str) -> Result<Vec<u8>> {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap_or_default()).args(words).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("can't run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed");
    Ok(output.stdout)
}
