//! The `nidsd` program: a command line, settings and a control plane around the `nids` library.

mod cli;
mod commands;
mod config;
mod console;
mod eve_file;
mod failure;
mod heap;
mod interrupt;
mod output;
mod overlap;
mod profile;
mod progress;
mod replacement;
mod rules;
mod sensor;
mod service;
mod summary;
mod suricata;

use std::io::Write;

use cli::{Cli, Command};
use config::Config;
use failure::Failure;

fn main() {
    let mut may_use_gpu = false;
    let outcome = match suricata::CommandLine::of_process() {
        Some(line) => line.run(|config| prepare(config, &mut may_use_gpu)),
        None => request(Cli::of_process(), &mut may_use_gpu),
    };
    let status = match outcome {
        Ok(()) | Err(Failure::ReaderLeft) => 0,
        Err(Failure::Interrupted(signal)) => {
            interrupt::end_by(signal);
            1
        }
        Err(Failure::Reported) => 1,
        Err(Failure::Run(reason)) => {
            console::error(reason);
            1
        }
        Err(Failure::Usage(reason)) => {
            console::error(reason);
            2
        }
    };
    let _ = std::io::stdout().flush();
    // A GPU driver's exit handlers must not run while another thread is opening a device, or is stuck in the driver.
    // Other runs keep their handlers, by which a profiling build saves its counts.
    if may_use_gpu { signal_hook::low_level::exit(status) } else { std::process::exit(status) }
}

/// Applies the settings that concern the whole process.
fn prepare(config: &Config, may_use_gpu: &mut bool) -> Result<(), Failure> {
    *may_use_gpu |= config.search.may_use_gpu();
    config.cpus.apply()?;
    heap::choose_page_size(config);
    Ok(())
}

fn request(Cli { mut command, mut options }: Cli, may_use_gpu: &mut bool) -> Result<(), Failure> {
    if let Some(Command::Explain(arguments)) = &mut command {
        arguments.complete(&mut options);
    }
    command.as_ref().map_or(Ok(()), |command| options.check_results(command))?;
    let config = options.into_config()?;
    *may_use_gpu = matches!(command, Some(Command::BenchGpu(_)));
    prepare(&config, may_use_gpu)?;
    match command {
        // It lists the unsupported settings itself.
        Some(Command::Check(_)) => config.warn(),
        None => config.begin_messages(false),
        Some(_) => config.announce(false),
    }
    match command {
        None => commands::run(&config),
        Some(Command::Check(arguments)) => commands::check::run(&config, &arguments),
        Some(Command::Explain(arguments)) => commands::explain::run(&config, &arguments),
        Some(Command::Buffers(arguments)) => commands::buffers::run(&config, &arguments),
        Some(Command::Test(arguments)) => commands::test::run(&config, &arguments),
        Some(Command::Compare(arguments)) => commands::compare::run(&config, &arguments),
        Some(Command::Report(arguments)) => commands::report::run(&config, &arguments),
        Some(Command::Suricata { .. }) => {
            Err(Failure::Usage("`suricata` must come before any option".into()))
        }
        Some(Command::HoldCard) => service::nic_guard::hold(&config),
        Some(Command::Doctor) => commands::doctor(&config),
        Some(Command::BenchGpu(bench)) => commands::bench_gpu(&config, &bench),
        Some(Command::Generate { what }) => commands::generate(what),
        Some(Command::Keywords(arguments)) => commands::keywords::run(&arguments),
        Some(Command::Settings) => console::print(&config.to_toml()),
    }
}
