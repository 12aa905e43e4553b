//! Chores of the repository, run as `cargo xtask`.

mod dist;
mod figures;
mod generated;
mod gpu;
mod hostile;
mod instructions;
mod replay;
mod workload;

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use nidsd_rules::{LoadOptions, Loader, Rule};

#[derive(Parser)]
enum Task {
    /// Make the checked-in files that derive from sources. It needs clang-14
    Generate {
        /// Change nothing, and fail if any is out of date
        #[arg(long)]
        check: bool,
    },
    /// Write the release tarball into target/dist. It needs GNU tar and strip
    Dist(dist::Dist),
    /// Write a capture of random TCP flows, some of them attacks. Paths count from the repository's root
    Workload(workload::Workload),
    /// Measure time and memory under floods, and print the table of docs/performance.md
    Hostile(hostile::Hostile),
    /// Count the instructions of a scan with one worker. It needs valgrind
    Instructions(instructions::Instructions),
    /// Measure, and print the tables of docs/performance.md
    Figures(figures::Figures),
    /// Measure live capture beside Suricata, on a veth pair. It needs root and tcpreplay
    Replay(replay::Replay),
    /// Check the GPU path without a GPU
    #[command(subcommand)]
    Gpu(gpu::Gpu),
}

fn main() -> Result<()> {
    let task = Task::parse();
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match task {
        Task::Generate { check } => generated::update(check),
        Task::Dist(dist) => dist.write(),
        Task::Workload(workload) => workload.write(),
        Task::Hostile(hostile) => hostile.print(),
        Task::Instructions(instructions) => instructions.print(),
        Task::Replay(replay) => replay.print(),
        Task::Figures(figures) => figures.print(),
        Task::Gpu(gpu) => gpu.run(),
    }
}

fn load_rules(path: &Path) -> Result<Vec<Rule>> {
    let options =
        LoadOptions { dialect: None, variables: Vec::new(), lint: false, validate_regex: |_| Ok(()) };
    let mut loader = Loader::new(options);
    loader.add_path(path)?;
    Ok(loader.finish().rules)
}

/// The standard output of a command line, which is split at spaces.
fn output_of(line: &str) -> Result<Vec<u8>> {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap_or_default()).args(words).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("can't run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed");
    Ok(output.stdout)
}
