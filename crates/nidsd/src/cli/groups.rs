//! The options that `--help` lists under headings of their own.

use std::path::PathBuf;

use clap::Args;

use super::options::split;
use crate::config::Config;
use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Choosing rules")]
pub struct SelectionOptions {
    /// Turn these rules on, even if commented out: a sid, gid:sid, group:FILE, class:NAME, 'metadata:KEY VALUE' or re:REGEX
    #[arg(long, value_name = "WHICH", global = true)]
    enable: Vec<String>,
    /// Turn these rules off; written as for --enable
    #[arg(long, value_name = "WHICH", global = true)]
    disable: Vec<String>,
    /// Keep the rules of one Talos policy: connectivity, balanced, security or max-detect
    #[arg(long, value_name = "NAME", global = true)]
    policy: Option<String>,
    /// An enable.conf, disable.conf, modify.conf or drop.conf, one of PulledPork's sid files, or a folder that holds them [default: those beside the rules]
    #[arg(long, value_name = "PATH", global = true)]
    selection: Vec<PathBuf>,
}

impl SelectionOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.enable.extend(self.enable);
        config.disable.extend(self.disable);
        if !self.selection.is_empty() {
            config.selection_files = self.selection;
        }
        config.set_option("policy", self.policy)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct EventOptions {
    /// Where events go: a file to append to, unix:SOCKET, unix-dgram:SOCKET, syslog:, kafka://HOST:PORT/TOPIC or redis://HOST:PORT/KEY. Repeat it for several [default: standard output]
    #[arg(short, long, value_name = "PATH", global = true)]
    output: Vec<PathBuf>,
    /// How events are written [default: fast on a terminal, else eve]
    #[arg(long, value_name = "eve|fast|snort-json|stats", global = true)]
    format: Option<String>,
    /// Colour fast lines [default: on a terminal]
    #[arg(long, value_name = "auto|always|never", global = true)]
    color: Option<String>,
    #[arg(long, help = log_help(), value_name = "LIST", value_delimiter = ',', global = true)]
    log: Vec<String>,
    /// Choose what a kind of event carries, such as http.custom=cookie,accept or eve.ethernet=yes
    #[arg(long, value_name = "KIND.NAME=VALUE", global = true)]
    log_option: Vec<String>,
    /// Add the bytes that matched to alerts
    #[arg(long, global = true)]
    show_match: bool,
    /// Add the payload to alerts
    #[arg(long, global = true)]
    payload: bool,
    /// Add the frame to alerts
    #[arg(long, global = true)]
    packet: bool,
    /// Store every transferred file in this folder, named by its SHA-256
    #[arg(long, value_name = "FOLDER", global = true)]
    extract: Option<PathBuf>,
    /// Write the counters here at exit, as JSON
    #[arg(long, value_name = "PATH", global = true)]
    stats: Option<PathBuf>,
    /// Write each rule's checks, matches, alerts and time here at exit, as JSON
    #[arg(long, value_name = "PATH", global = true)]
    rule_stats: Option<PathBuf>,
}

fn log_help() -> String {
    let names = Vec::from_iter(nids::Logs::kinds().into_iter().map(|(name, _)| name));
    format!("EVE event types to write besides alerts, with commas between: {}, or all", names.join(", "))
}

impl EventOptions {
    /// The options that were given and ask for a file besides the events.
    pub fn further_files(&self) -> impl Iterator<Item = &'static str> {
        let all =
            [("--extract", &self.extract), ("--stats", &self.stats), ("--rule-stats", &self.rule_stats)];
        all.into_iter().filter(|(_, path)| path.is_some()).map(|(name, _)| name)
    }

    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        if !self.output.is_empty() {
            (config.output, config.outputs) = (self.output, Vec::new());
            config.message_file.take_if(|path| path.is_relative());
            config.extract.folder = config.extract.folder.as_deref().map(|path| config.in_log_folder(path));
            config.log_folder = None;
        }
        if let Some(folder) = self.extract {
            // It counts from here, not from the folder of the logs.
            let from_here = config.log_folder.as_ref().and_then(|_| std::path::absolute(&folder).ok());
            (config.extract.folder, config.extract.store.every_file) = (from_here.or(Some(folder)), true);
        }
        config.rule_stats = self.rule_stats.or(config.rule_stats.take());
        config.stats = self.stats.or(config.stats.take());
        config.engine.reporting.excerpts |= self.show_match;
        config.engine.reporting.payload |= self.payload;
        config.engine.reporting.packet |= self.packet;
        let asked = [
            ("alert.payload", self.payload),
            ("alert.payload-printable", self.payload),
            ("alert.packet", self.packet),
        ];
        // An output's own options would otherwise hide what these flags ask for.
        let asked = asked.into_iter().filter(|(_, is_given)| *is_given && !config.outputs.is_empty());
        let mut pairs = Vec::from_iter(asked.map(|(key, _)| (key, "yes")));
        for pair in &self.log_option {
            pairs.push(split("--log-option", pair)?);
        }
        for (key, value) in pairs {
            let outcome = config.set_log_option(key, &value.into());
            outcome.map_err(|reason| Failure::Usage(format!("--log-option {reason}")))?;
        }
        config.set_option("log", Some(self.log).filter(|logs| !logs.is_empty()))?;
        config.set_option("format", self.format)?;
        config.set_option("color", self.color)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Scanning files")]
pub struct ScanOptions {
    /// Scan all files as one capture, so that flows continue from one to the next [default: only the pieces of a rotated capture]
    #[arg(long, global = true)]
    one_stream: bool,
    /// Scan each file by itself, even if the files look like the pieces of a rotated capture
    #[arg(long, global = true, conflicts_with = "one_stream")]
    separate: bool,
    /// Write every frame of the flows that alert to this pcap or .pcapng file
    #[arg(long, value_name = "PATH")]
    alert_pcap: Option<PathBuf>,
    /// Lift stream.depth and http.body-limit, if a settings file sets them
    #[arg(long, global = true)]
    no_depth_limits: bool,
    /// Show no progress bar
    #[arg(long, global = true)]
    no_progress: bool,
}

impl ScanOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        let (is_live, Config { scan, engine, .. }) = (config.is_live(), config);
        if self.one_stream || self.separate {
            (scan.one_stream, scan.separate) = (self.one_stream, self.separate);
        }
        if scan.one_stream && scan.separate {
            return Err(Failure::Usage("scan.one-stream and scan.separate rule each other out".into()));
        }
        scan.alert_pcap = self.alert_pcap.or(scan.alert_pcap.take());
        scan.progress &= !self.no_progress;
        if self.no_depth_limits {
            (engine.stream_depth, engine.body_limit) = (0, 0);
            engine.protocol_limits.decompressed = engine.protocol_limits.decompressed.max(64 << 20);
        }
        match &scan.alert_pcap {
            Some(_) if is_live => Err(Failure::Usage("--alert-pcap needs --pcap, not --iface".into())),
            Some(path) if path.as_os_str() == "-" => {
                Err(Failure::Usage("--alert-pcap needs a file's name".into()))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Live capture")]
pub struct CaptureOptions {
    /// Capture with AF_XDP or AF_PACKET; auto uses AF_XDP only while nothing else uses the interface
    #[arg(long, value_name = "auto|xdp|packet", global = true)]
    capture: Option<String>,
}

impl CaptureOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.set_option("capture", self.capture)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running as a service")]
pub struct ServiceOptions {
    /// Become this user once the interfaces are open
    #[arg(long, value_name = "NAME", global = true)]
    user: Option<String>,
    /// Become this group [default: the user's]
    #[arg(long, value_name = "NAME", global = true)]
    group: Option<String>,
    /// Write the process id here
    #[arg(long, value_name = "PATH", global = true)]
    pid_file: Option<PathBuf>,
    /// Take suricatasc's commands on this Unix socket
    #[arg(long, value_name = "PATH", global = true)]
    control_socket: Option<PathBuf>,
    /// Serve Prometheus metrics, on loopback unless an address is given [default port: 9917]
    #[arg(long, value_name = "[ADDRESS:]PORT", num_args = 0..=1, default_missing_value = "9917", global = true)]
    metrics: Option<String>,
}

impl ServiceOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.service.pid_file = self.pid_file.or(config.service.pid_file.take());
        config.service.control_socket = self.control_socket.or(config.service.control_socket.take());
        config.set_option("user", self.user)?;
        config.set_option("group", self.group)?;
        config.set_option("metrics", self.metrics)
    }
}
