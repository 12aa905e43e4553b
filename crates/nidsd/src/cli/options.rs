//! The options that every command takes. Each stands for the setting of the same name.

use std::path::PathBuf;

use clap::Args;

use super::groups::{CaptureOptions, EventOptions, ScanOptions, ServiceOptions};
use crate::config::Config;
use crate::failure::Failure;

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
