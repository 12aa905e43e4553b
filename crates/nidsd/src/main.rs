//! The `nidsd` program: a command line, settings and a control plane around the `nids` library.

mod cli;
mod commands;
mod config;
mod console;
mod failure;
mod heap;
mod output;
mod overlap;
mod profile;
mod progress;
mod replacement;
mod rules;
mod sensor;
mod service;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};
use failure::Failure;

fn main() -> ExitCode {
    match request(Cli::parse()) {
        Ok(()) | Err(Failure::ReaderLeft) => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(Failure::Run(reason)) => {
            console::error(reason);
            ExitCode::FAILURE
        }
        Err(Failure::Usage(reason)) => {
            console::error(reason);
            ExitCode::from(2)
        }
    }
}

fn request(Cli { command, options }: Cli) -> Result<(), Failure> {
    let config = options.into_config()?;
    heap::choose_page_size(&config);
    match command {
        None => commands::run(&config),
        Some(Command::Check { json }) => commands::check(&config, json),
        Some(Command::Explain { sid, flows }) => commands::explain(&config, sid, flows),
        Some(Command::HoldCard) => service::nic_guard::hold(&config),
        Some(Command::Doctor) => commands::doctor(&config),
        Some(Command::BenchGpu(bench)) => commands::bench_gpu(&config, &bench),
        Some(Command::Generate { what }) => commands::generate(what),
        Some(Command::Keywords { markdown }) => commands::keywords(markdown),
        Some(Command::Settings) => console::print(&config.to_toml()),
    }
}
