//! The options that every command takes. Each stands for the setting of the same name.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;

use super::Command;
use super::groups::{CaptureOptions, EventOptions, ScanOptions, SelectionOptions, ServiceOptions};
use super::inline::InlineOptions;
use crate::config::Config;
use crate::failure::Failure;
use crate::suricata;

#[derive(Args)]
pub struct Options {
    /// Rule files, folders of *.rules, a feed's .tar.gz or .zip, a snort.conf or a snort.lua [default: the built-in starter rules]
    #[arg(short = 'S', long, value_name = "PATH", num_args = 1.., global = true)]
    rules: Vec<PathBuf>,
    /// Scan these pcap or pcapng files (plain, gzip or zstd) or folders; - is standard input
    #[arg(short = 'r', long, value_name = "PATH", num_args = 1.., global = true, conflicts_with = "iface")]
    pcap: Vec<PathBuf>,
    /// Capture on this interface; repeat it for several
    #[arg(short, long, value_name = "NAME", global = true)]
    iface: Vec<String>,
    /// Set a rule variable, such as HOME_NET=10.0.0.0/8
    #[arg(long, value_name = "NAME=VALUE", global = true)]
    var: Vec<String>,
    /// Whose rule syntax to assume; auto tells it from the rules
    #[arg(long, value_name = "auto|snort2|snort3|suricata", global = true)]
    dialect: Option<String>,
    /// The number of inspection threads [default: one for each core or, live, for each receive queue]
    #[arg(long, value_name = "N", global = true)]
    workers: Option<String>,
    /// Where the multi-pattern search runs; auto uses a GPU if there is one and it helps
    #[arg(long, value_name = "auto|cpu|cuda", global = true)]
    backend: Option<String>,
    /// How the Aho-Corasick tables are stored; auto is the fastest on a CPU
    #[arg(long, value_name = "auto|full|compact", global = true)]
    layout: Option<String>,
    /// What to do with wrong checksums; auto leaves out corrupt packets, but not those whose sender left checksums to its card
    #[arg(long, value_name = "auto|verify|ignore", global = true)]
    checksums: Option<String>,
    /// Inspect only the frames that this tcpdump filter keeps
    #[arg(long, value_name = "EXPR", global = true)]
    filter: Option<String>,
    /// The most memory for the whole process, such as 4GiB [default: 1GiB for traffic, besides rules and rings]
    #[arg(long, value_name = "SIZE", global = true)]
    memory: Option<String>,
    /// Exit with an error if any rule can't be loaded, instead of skipping it
    #[arg(long, global = true)]
    strict: bool,
    /// At exit, list the time spent in each stage and on the costliest rules
    #[arg(long, global = true)]
    profile_rules: bool,
    /// Read settings from this TOML file, a suricata.yaml or a snort.lua; `nidsd settings` prints them all
    #[arg(short, long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Change one setting, such as stream.depth=4MiB
    #[arg(long, value_name = "KEY=VALUE", global = true)]
    set: Vec<String>,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    events: EventOptions,
    #[command(flatten)]
    scan: ScanOptions,
    #[command(flatten)]
    capture: CaptureOptions,
    #[command(flatten)]
    inline: InlineOptions,
    #[command(flatten)]
    service: ServiceOptions,
}

pub(super) fn split<'a>(flag: &str, pair: &'a str) -> Result<(&'a str, &'a str), Failure> {
    let halves = pair.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
    halves.ok_or_else(|| Failure::Usage(format!("{flag} {pair}: expected a name, `=` and a value")))
}

impl Options {
    /// A sid that follows `--rules` or `--pcap` and a path has been taken for another path. This takes it back.
    pub fn take_trailing_sid<T: FromStr>(&mut self) -> Option<T> {
        [&mut self.rules, &mut self.pcap].into_iter().find_map(|paths| {
            let as_sid = |at: usize| Some((at, paths[at].to_str()?.parse().ok()?));
            let (at, sid) = (1..paths.len()).rev().find_map(as_sid)?;
            paths.remove(at);
            Some(sid)
        })
    }

    /// The defaults, overridden by the file, then by `--set`, then by the other options.
    /// Fails if an option asks for a result that the command doesn't give. A settings file may serve a sensor too, so
    /// its keys are let be.
    pub fn check_results(&self, command: &Command) -> Result<(), Failure> {
        let given: &[&str] = match command {
            Command::Report(arguments) if arguments.scans() => &["--extract", "--stats"],
            Command::Report(_)
            | Command::Explain(_)
            | Command::Buffers(_)
            | Command::Test(_)
            | Command::Compare(_) => &[],
            _ => return Ok(()),
        };
        let mut asked = self.events.further_files().chain(self.profile_rules.then_some("--profile-rules"));
        let refused = asked.find(|name| !given.contains(name));
        refused.map_or(Ok(()), |name| Err(Failure::Usage(format!("{name} needs a plain scan or a sensor"))))
    }

    pub fn into_config(self) -> Result<Config, Failure> {
        let mut config = Config::default();
        // All that counts in a snort.lua belongs to the rules, so their loader reads it.
        let lua = self.config.clone().filter(|path| path.extension().is_some_and(|it| it == "lua"));
        match self.config.as_deref().filter(|_| lua.is_none()) {
            Some(path) if suricata::is_yaml(path) => {
                let read = suricata::read_settings(path, !self.rules.is_empty(), &self.pcap, &self.iface);
                config = read.map_err(Failure::Usage)?;
            }
            Some(path) => config.read_file(path).map_err(Failure::Usage)?,
            None => {}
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
        config.rules.splice(..0, lua);
        let names_input = !self.pcap.is_empty() || !self.iface.is_empty() || self.inline.names_input();
        if names_input {
            (config.captures, config.capture.interfaces) = (self.pcap, self.iface);
        }
        self.inline.apply(&mut config, names_input)?;
        config.strict |= self.strict;
        config.profile_rules |= self.profile_rules;
        self.selection.apply(&mut config)?;
        self.events.apply(&mut config)?;
        self.service.apply(&mut config)?;
        self.scan.apply(&mut config)?;
        self.capture.apply(&mut config)?;
        Ok(config)
    }
}
