//! The command line. Each option stands for the setting of the same name.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::config::{CaptureOptions, Config, EventOptions, ScanOptions, ServiceOptions};
use crate::failure::Failure;

const EXAMPLES: &str = "Examples:
  nidsd --pcap traffic.pcap                        scan a file with the built-in starter rules
  nidsd --rules snort.rules --iface eth2           watch an interface
  nidsd check --rules rules/                       list the rules that don't load, and why
  nidsd explain 2010935 -S rules/ -r traffic.pcap  say why a rule is silent";

/// Finds intrusions in network traffic, with Snort 2, Snort 3 and Suricata rules.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, arg_required_else_help = true, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Load the rules, and list those that are skipped or look wrong
    Check {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Say why a rule does or doesn't alert on a capture
    Explain {
        /// The rule's sid
        sid: u32,
        /// How many of the nearest flows to show
        #[arg(long, value_name = "N", default_value_t = 5)]
        flows: usize,
    },
    /// Say what would make a sensor on --iface blind or slow, and how to mend it
    Doctor,
    /// Keep the card.* settings in force until standard input closes. A sensor starts it by itself
    #[command(hide = true)]
    HoldCard,
    /// Check the GPU against the CPU, and measure both
    BenchGpu(BenchGpu),
    /// Print the man page, or a shell's completions
    Generate { what: Generated },
    /// List the rule keywords that are supported
    Keywords {
        /// Print Markdown tables
        #[arg(long)]
        markdown: bool,
    },
    /// Print every setting with its value and meaning, as a file that --config reads
    Settings,
}

#[derive(Args)]
pub struct BenchGpu {
    /// Milliseconds to spend on each figure
    #[arg(long, value_name = "N", default_value_t = 300)]
    pub millis: u32,
    /// The largest batch, in MiB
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

#[derive(Args)]
pub struct Options {
    /// A rule file, a folder of *.rules, a feed's .tar.gz or a snort.conf [default: the starter rules]
    #[arg(short = 'S', long, value_name = "PATH", global = true)]
    rules: Vec<PathBuf>,
    /// A pcap or pcapng file (plain, gzip or zstd), a folder, or - for standard input
    #[arg(short = 'r', long, value_name = "PATH", global = true, conflicts_with = "iface")]
    pcap: Vec<PathBuf>,
    /// An interface to capture on
    #[arg(short, long, value_name = "NAME", global = true)]
    iface: Vec<String>,
    /// A rule variable, such as HOME_NET=10.0.0.0/8
    #[arg(long, value_name = "NAME=VALUE", global = true)]
    var: Vec<String>,
    /// How to read rules
    #[arg(long, value_name = "auto|snort2|snort3|suricata", global = true)]
    dialect: Option<String>,
    /// Inspection threads [default: the cores allowed; live, one per queue]
    #[arg(long, value_name = "N", global = true)]
    workers: Option<String>,
    /// What searches the fast patterns
    #[arg(long, value_name = "auto|cpu|cuda", global = true)]
    backend: Option<String>,
    /// The layout of the Aho-Corasick tables
    #[arg(long, value_name = "auto|full|compact", global = true)]
    layout: Option<String>,
    /// auto drops corrupt segments, but inspects those whose checksums were left to the card
    #[arg(long, value_name = "auto|verify|ignore", global = true)]
    checksums: Option<String>,
    /// A tcpdump filter
    #[arg(long, value_name = "EXPR", global = true)]
    filter: Option<String>,
    /// The memory to stay within, such as 4GiB [default: 1GiB]
    #[arg(long, value_name = "SIZE", global = true)]
    memory: Option<String>,
    /// Fail if any rule is skipped
    #[arg(long, global = true)]
    strict: bool,
    /// List the time in each stage and the costliest rules, at exit
    #[arg(long, global = true)]
    profile_rules: bool,
    /// A TOML file of settings; `nidsd settings` prints them all
    #[arg(short, long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// One setting, such as stream.depth=4MiB
    #[arg(long, value_name = "KEY=VALUE", global = true)]
    set: Vec<String>,
    #[command(flatten)]
    events: EventOptions,
    #[command(flatten)]
    scan: ScanOptions,
    #[command(flatten)]
    capture: CaptureOptions,
    #[command(flatten)]
    service: ServiceOptions,
}

fn split<'a>(flag: &str, pair: &'a str) -> Result<(&'a str, &'a str), Failure> {
    let halves = pair.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
    halves.ok_or_else(|| Failure::Usage(format!("{flag} {pair}: expected a name, `=` and a value")))
}

impl Options {
    /// The defaults, overridden by the file, then by `--set`, then by the other options.
    pub fn into_config(self) -> Result<Config, Failure> {
        let mut config = Config::default();
        if let Some(path) = &self.config {
            config.read_file(path).map_err(Failure::Usage)?;
        }
        for pair in &self.set {
            let (key, value) = split("--set", pair)?;
            config.set_text(key, value).map_err(|reason| Failure::Usage(format!("--set {reason}")))?;
        }
        let words = [
            ("memory", self.memory),
            ("dialect", self.dialect),
            ("workers", self.workers),
            ("backend", self.backend),
            ("layout", self.layout),
            ("checksums", self.checksums),
            ("filter", self.filter),
        ];
        words.into_iter().try_for_each(|(key, word)| config.set_option(key, word))?;
        for pair in &self.var {
            let (name, value) = split("--var", pair)?;
            config.define_variable(name, value);
        }
        if !self.rules.is_empty() {
            config.rules = self.rules;
        }
        if !self.pcap.is_empty() || !self.iface.is_empty() {
            (config.captures, config.capture.interfaces) = (self.pcap, self.iface);
        }
        config.strict |= self.strict;
        config.profile_rules |= self.profile_rules;
        self.events.apply(&mut config)?;
        self.service.apply(&mut config)?;
        self.scan.apply(&mut config)?;
        self.capture.apply(&mut config)?;
        config.settle_depths();
        Ok(config)
    }
}
