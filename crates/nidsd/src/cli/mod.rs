//! The command line.

mod groups;
mod inline;
mod options;

use std::ffi::OsString;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::commands::{buffers, check, compare, explain, keywords, report, test};
use crate::config::Config;
use crate::failure::Failure;
use crate::suricata;
pub use inline::parse_queues;
pub use options::Options;

const EXAMPLES: &str = "Examples:
  nidsd --pcap traffic.pcap                        scan a file with the built-in starter rules
  nidsd --rules snort.rules --iface eth2           watch an interface
  nidsd --rules rules/ --inline eth1:eth2          stand between two interfaces, and block
  nidsd check --rules rules/                       list the rules that don't load, and why
  nidsd explain 2010935 -S rules/ -r traffic.pcap  say why a rule is silent";

/// Finds intrusions in network traffic, with Snort 2, Snort 3 and Suricata rules.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, arg_required_else_help = true, max_term_width = 110)]
#[command(subcommand_precedence_over_arg = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Load the rules, and list those that are skipped or look wrong
    Check(check::Arguments),
    /// Say why a rule does or doesn't alert on a capture
    #[command(override_usage = "nidsd explain [OPTIONS] <SID> --pcap <PATH>...")]
    Explain(explain::Arguments),
    /// Print the buffers that rules could see in a capture
    Buffers(buffers::Arguments),
    /// Run test files that say which rules must alert, and which must not
    Test(test::Arguments),
    /// Compare another engine's eve.json with nidsd's alerts on the same captures
    Compare(compare::Arguments),
    /// Write one HTML page about captures, or about an eve.json
    Report(report::Arguments),
    /// Run with Suricata's command line, settings and file names, as a link named suricata does
    #[command(disable_help_flag = true)]
    Suricata {
        /// Suricata's own; `nidsd suricata -h` lists them
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check --iface for whatever would make a sensor miss traffic or run slowly, and say how to mend it
    Doctor,
    /// Keep the card.* settings in force until standard input closes. A sensor starts it by itself
    #[command(hide = true)]
    HoldCard,
    /// Check the GPU against the CPU, measure both, and find the best settings
    BenchGpu(BenchGpu),
    /// Print the man page, or a shell's completions
    Generate { what: Generated },
    /// List the rule keywords that are supported
    Keywords(keywords::Arguments),
    /// Print every setting with its value and meaning, as a file that --config reads
    Settings,
}

impl Cli {
    pub fn of_process() -> Self {
        Self::parse_from(protect_values(std::env::args_os()))
    }
}

/// A command's name ends a list of paths, and clap then takes it for the command even straight after an option, as in
/// `--user suricata`. This spells such a value so that it can't be mistaken.
fn protect_values(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let (command, mut protected) = (Cli::command(), Vec::<OsString>::new());
    for word in words {
        let is_named = |option: &&clap::Arg| {
            let names = [
                option.get_long().map(|it| format!("--{it}")),
                option.get_short().map(|it| format!("-{it}")),
            ];
            names.into_iter().flatten().any(|name| protected.last().is_some_and(|last| *last == *name))
        };
        let is_command = word == "help" || command.find_subcommand(&word).is_some();
        let option =
            command.get_arguments().filter(|it| is_command && it.get_action().takes_values()).find(is_named);
        match (option.map(|it| it.get_num_args().unwrap_or_default()), protected.last_mut()) {
            (Some(count), _) if count.max_values() > 1 => {
                protected.push(format!("./{}", word.display()).into())
            }
            (Some(count), Some(name)) if count.min_values() == 1 => name.push(format!("={}", word.display())),
            _ => protected.push(word),
        }
    }
    protected
}

/// The settings afresh, from this process's command line and the files that it names.
pub fn reread() -> Result<Config, Failure> {
    match suricata::CommandLine::of_process() {
        Some(line) => line.config(),
        None => Cli::of_process().options.into_config(),
    }
}

#[derive(Args)]
pub struct BenchGpu {
    /// Milliseconds to spend on each figure
    #[arg(long, value_name = "N", default_value_t = 300)]
    pub millis: u32,
    /// The largest batch or launch, in MiB
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub largest: u16,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_have_a_commands_name() {
        let parse =
            |line: &str| Cli::try_parse_from(protect_values(line.split(' ').map(OsString::from))).unwrap();
        let Cli { command, options } = parse("nidsd --user suricata -o report -S test b --metrics check");
        let config = options.into_config().unwrap();
        assert!(matches!(command, Some(Command::Check(_))));
        assert_eq!(config.service.user.as_deref(), Some("suricata"));
        assert_eq!((config.output, config.rules), (vec!["report".into()], vec!["./test".into(), "b".into()]));
        assert!(matches!(parse("nidsd -S a --strict check").command, Some(Command::Check(_))));
    }
}
