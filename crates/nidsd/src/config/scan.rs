//! How capture files are scanned.

use std::path::PathBuf;

use clap::Args;
use nidsd_capture::file::DEFAULT_MAX_RECORD;

use super::Config;
use super::table::settings;
use crate::failure::Failure;

/// Further than any capture goes, and still a TOML integer.
const ENDLESS_STREAM: u64 = 1 << 60;
/// A body is held in memory until it is inspected, so it keeps a limit.
const LARGEST_BODY: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub one_stream: bool,
    pub alert_pcap: Option<PathBuf>,
    pub progress: bool,
    pub max_record: u32,
}

impl Default for Scan {
    fn default() -> Self {
        Self { one_stream: false, alert_pcap: None, progress: true, max_record: DEFAULT_MAX_RECORD }
    }
}

impl Scan {
    /// Those that count from the folder of a settings file.
    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.alert_pcap.iter_mut()
    }
}

settings! {
    "pcap" captures "Capture files or folders to scan.";
    "scan.one-stream" scan.one_stream "Take the files as one capture that was rotated, in the order of their first frames.";
    "scan.alert-pcap" scan.alert_pcap "The pcap file, or by its name pcapng, that the alerting flows are written to.";
    "scan.progress" scan.progress "Show a progress bar when standard error is a terminal.";
    "scan.max-record" scan.max_record "Bytes in one packet's record. A longer one is taken for damage.";
}

#[derive(Args)]
#[command(next_help_heading = "Scanning files")]
pub struct ScanOptions {
    /// Take the files as one capture that was rotated, so that flows run on from one to the next
    #[arg(long, global = true)]
    one_stream: bool,
    /// Write every frame of the flows that alert to this pcap or .pcapng file
    #[arg(long, value_name = "PATH")]
    alert_pcap: Option<PathBuf>,
    /// Reassemble streams to their end, and inspect up to 64 MiB of each body
    #[arg(long, global = true)]
    no_depth_limits: bool,
    /// Show no progress bar
    #[arg(long, global = true)]
    no_progress: bool,
}

impl ScanOptions {
    pub fn apply(self, Config { scan, engine, interfaces, .. }: &mut Config) -> Result<(), Failure> {
        scan.one_stream |= self.one_stream;
        scan.alert_pcap = self.alert_pcap.or(scan.alert_pcap.take());
        scan.progress &= !self.no_progress;
        if self.no_depth_limits {
            engine.stream_depth = ENDLESS_STREAM;
            engine.body_limit = engine.body_limit.max(LARGEST_BODY);
            engine.protocol_limits.decompressed = engine.protocol_limits.decompressed.max(LARGEST_BODY);
        }
        match &scan.alert_pcap {
            Some(_) if !interfaces.is_empty() => {
                Err(Failure::Usage("--alert-pcap needs --pcap, not --iface".into()))
            }
            Some(path) if path.as_os_str() == "-" => {
                Err(Failure::Usage("--alert-pcap needs a file's name".into()))
            }
            _ => Ok(()),
        }
    }
}
