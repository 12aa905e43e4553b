//! Chores of the repository, run as `cargo xtask`.

mod command;
mod daemon;
mod dist;
mod eve_types;
mod figures;
mod generated;
mod gpu;
mod hostile;
mod inline;
mod instructions;
mod protocol_tables;
mod regex_costs;
mod replay;
mod rules;
mod workload;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Make the checked-in files that derive from sources. It needs clang-14
    Generate {
        /// Change nothing, and fail if any is out of date
        #[arg(long)]
        check: bool,
    },
    /// Write the .deb and the tarballs into target/dist. It needs dpkg-dev, musl-tools, and from rustup llvm-tools and the musl target
    Dist(dist::Dist),
    /// Write a capture of random TCP flows, some of them attacks. Paths count from the repository's root
    Workload(workload::Workload),
    /// Measure time and memory under floods and long lists, and print the tables of docs/performance.md
    Hostile(hostile::Hostile),
    /// Build the worst input for each rule with a regex, and print what it costs a byte. Build xtask with --release
    RegexCosts(regex_costs::RegexCosts),
    /// Count the instructions of a scan with one worker. It needs valgrind
    Instructions(instructions::Instructions),
    /// Check the type of each member of EVE events against Suricata's schema
    EveTypes(eve_types::EveTypes),
    /// Measure, and print the tables of docs/performance.md
    Figures(figures::Figures),
    /// Measure live capture beside Suricata, on a veth pair. It needs root and tcpreplay
    Replay(replay::Replay),
    /// Measure inline beside Suricata, between a client and a server. It needs root and two cores
    Inline(inline::Inline),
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
        Task::RegexCosts(costs) => costs.print(),
        Task::Instructions(instructions) => instructions.print(),
        Task::Replay(replay) => replay.print(),
        Task::Inline(inline) => inline.print(),
        Task::EveTypes(types) => types.check(),
        Task::Figures(figures) => figures.print(),
        Task::Gpu(gpu) => gpu.run(),
    }
}
