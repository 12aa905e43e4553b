//! Suricata 8's command line.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{ArgAction, ArgGroup, Parser, ValueEnum};

use crate::cli::parse_queues;

/// Runs nidsd with Suricata's command line, settings, defaults and file names.
#[derive(Parser)]
#[command(name = "suricata", args_override_self = true, infer_long_args = true, max_term_width = 110)]
#[command(group = ArgGroup::new("input").args(["files", "interfaces", "af_packet", "af_xdp", "pcap", "queues"]))]
pub struct Arguments {
    /// The settings file
    #[arg(short = 'c', value_name = "PATH", default_value = "/etc/suricata/suricata.yaml")]
    pub config: PathBuf,
    /// Read this settings file after the first
    #[arg(long, value_name = "PATH")]
    pub include: Vec<PathBuf>,
    /// Change one setting, such as stream.midstream=true
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// The folder of the logs [default: default-log-dir, or with -r the current folder]
    #[arg(short = 'l', value_name = "FOLDER")]
    pub log_folder: Option<PathBuf>,
    /// The folder in which datasets are saved
    #[arg(long, value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,
    /// List each unsupported setting with its file and line
    #[arg(short = 'v', action = ArgAction::Count)]
    pub verbosity: u8,
    /// Load the settings and the rules, and exit
    #[arg(short = 'T')]
    pub test: bool,

    /// Scan this capture file, or the files in this folder as one capture
    #[arg(short = 'r', value_name = "PATH", help_heading = "Input")]
    pub files: Vec<PathBuf>,
    /// Capture on this interface, with AF_PACKET
    #[arg(short = 'i', value_name = "NAME", help_heading = "Input")]
    pub interfaces: Vec<String>,
    /// Capture with AF_PACKET, on this interface or on those under af-packet
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, help_heading = "Input")]
    pub af_packet: Option<Vec<String>>,
    /// Capture with AF_XDP, on this interface or on those under af-xdp
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, help_heading = "Input")]
    pub af_xdp: Option<Vec<String>>,
    /// Capture with AF_PACKET, on this interface or on those under pcap
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, help_heading = "Input")]
    pub pcap: Option<Vec<String>>,
    /// Give verdicts on this netfilter queue, or on a range such as 0:3
    #[arg(short = 'q', value_name = "N[:M]", value_parser = parse_queues, help_heading = "Input")]
    pub queues: Vec<RangeInclusive<u16>>,
    /// On files, report what inline would have dropped
    #[arg(long, help_heading = "Input")]
    pub simulate_ips: bool,
    /// Wait on the control socket for files to scan
    #[arg(long, value_name = "PATH", num_args = 0..=1, require_equals = true, help_heading = "Input")]
    #[arg(conflicts_with = "input")]
    pub unix_socket: Option<Option<PathBuf>>,
    /// Read the tcpdump filter from this file
    #[arg(short = 'F', value_name = "PATH", help_heading = "Input")]
    pub filter_file: Option<PathBuf>,
    /// Verify all checksums, or none
    #[arg(short = 'k', help_heading = "Input")]
    pub checksums: Option<ChecksumChoice>,
    /// Inspect only the frames that this tcpdump filter keeps
    #[arg(value_name = "FILTER")]
    pub filter: Vec<String>,

    /// Load these rules besides those under rule-files
    #[arg(short = 's', value_name = "PATH", help_heading = "Rules")]
    pub more_rules: Vec<PathBuf>,
    /// Load only these rules
    #[arg(short = 'S', value_name = "PATH", conflicts_with = "more_rules", help_heading = "Rules")]
    pub only_rules: Vec<PathBuf>,
    /// Load no rules, and only write logs
    #[arg(long, conflicts_with_all = ["more_rules", "only_rules"], help_heading = "Rules")]
    pub disable_detection: bool,
    /// Exit if a rule is wrong or a rule file is missing. A rule that nidsd doesn't support is still only skipped
    #[arg(long, help_heading = "Rules")]
    pub init_errors_fatal: bool,

    /// Go on in the background once capture has begun
    #[arg(short = 'D', help_heading = "Running")]
    pub daemon: bool,
    /// Write the process id here
    #[arg(long, value_name = "PATH", help_heading = "Running")]
    pub pidfile: Option<PathBuf>,
    /// Become this user once the interfaces are open
    #[arg(long, value_name = "NAME", help_heading = "Running")]
    pub user: Option<String>,
    /// Become this group
    #[arg(long, value_name = "NAME", help_heading = "Running")]
    pub group: Option<String>,
    /// single is one worker. workers and autofp are one for each core or queue
    #[arg(long, value_name = "MODE", help_heading = "Running")]
    pub runmode: Option<String>,

    /// Print the release of Suricata that nidsd stands in for, and its own
    #[arg(short = 'V', help_heading = "Information")]
    pub version: bool,
    /// Print the features and folders, as suricata-update reads them
    #[arg(long, help_heading = "Information")]
    pub build_info: bool,
    /// Print the settings as they were read, one key to a line
    #[arg(long, help_heading = "Information")]
    pub dump_config: bool,
    /// Print the same settings as nidsd's own, in TOML
    #[arg(long, help_heading = "Information")]
    pub dump_toml: bool,
    /// List the rule keywords
    #[arg(long, value_name = "all|csv|KEYWORD", num_args = 0..=1, require_equals = true, help_heading = "Information")]
    pub list_keywords: Option<Option<String>>,
    /// List the application protocols
    #[arg(long, help_heading = "Information")]
    pub list_app_layer_protos: bool,
    /// List the values of --runmode
    #[arg(long, help_heading = "Information")]
    pub list_runmodes: bool,

    #[command(flatten)]
    pub others: Others,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ChecksumChoice {
    All,
    None,
}

/// Options that nidsd knows but doesn't act on.
#[derive(clap::Args)]
pub struct Others {
    // Needless: no result depends on chance, folders are read to any depth, and buffers are sized to suit.
    #[arg(long, hide = true)]
    no_random: bool,
    #[arg(long, hide = true)]
    pcap_file_recursive: bool,
    #[arg(long, hide = true)]
    pcap_buffer_size: Option<String>,
    #[arg(long, hide = true)]
    pcap_file_buffer_size: Option<String>,

    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    strict_rule_keywords: Option<Option<String>>,
    #[arg(long, hide = true)]
    pcap_file_delete: bool,
    #[arg(long, hide = true)]
    reject_dev: Option<String>,

    #[arg(long, hide = true)]
    dpdk: bool,
    #[arg(long, hide = true)]
    firewall: bool,
    #[arg(long, hide = true)]
    engine_analysis: bool,
    #[arg(long, hide = true)]
    pcap_file_continuous: bool,
}

impl Others {
    /// The options given that a run can do without, each with what happens instead.
    pub fn unsupported(&self) -> impl Iterator<Item = &'static str> {
        given([
            (
                self.strict_rule_keywords.is_some(),
                "--strict-rule-keywords is not supported: see `nidsd check`",
            ),
            (self.pcap_file_delete, "--pcap-file-delete is not supported: the files stay"),
            (
                self.reject_dev.is_some(),
                "--reject-dev is not supported: rejects are sent only inline, on the flow's own path",
            ),
        ])
    }

    /// The first option given without which a run would do another job than was asked for.
    pub fn refusal(&self) -> Option<&'static str> {
        given([
            (self.dpdk, "--dpdk is not supported: use --af-xdp or --af-packet"),
            (self.firewall, "--firewall is not supported"),
            (
                self.engine_analysis,
                "--engine-analysis is not supported: see `nidsd check` and --profile-rules",
            ),
            (self.pcap_file_continuous, "--pcap-file-continuous is not supported: use --unix-socket"),
        ])
        .next()
    }
}

fn given<const N: usize>(options: [(bool, &'static str); N]) -> impl Iterator<Item = &'static str> {
    options.into_iter().filter_map(|(is_given, text)| is_given.then_some(text))
}
