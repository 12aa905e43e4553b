//! How capture files are scanned.

use std::path::PathBuf;

use clap::Args;
use nids::sensor::ScanSettings;

use super::Config;
use super::table::settings;
use crate::failure::Failure;

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub one_stream: bool,
    pub separate: bool,
    pub alert_pcap: Option<PathBuf>,
    pub progress: bool,
    pub max_record: u32,
}

impl Default for Scan {
    fn default() -> Self {
        Self {
            one_stream: false,
            separate: false,
            alert_pcap: None,
            progress: true,
            max_record: ScanSettings::DEFAULT_MAX_RECORD,
        }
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
    "scan.one-stream" scan.one_stream "Take the files as one capture that was rotated, in the order of their first frames. Without it, pieces are recognised.";
    "scan.separate" scan.separate "Take the files as unrelated, even if they look like the pieces of one capture.";
    "scan.alert-pcap" scan.alert_pcap "The pcap file, or by its name pcapng, that the alerting flows are written to.";
    "scan.progress" scan.progress "Show a progress bar when standard error is a terminal.";
    "scan.max-record" scan.max_record "Bytes in one packet's record. A longer one is taken for damage.";
}

#[derive(Args)]
#[command(next_help_heading = "Scanning files")]
pub struct ScanOptions {
    /// Take the files as one capture that was rotated, so that flows run on from one to the next [default: pieces are recognised]
    #[arg(long, global = true)]
    one_stream: bool,
    /// Take the files as unrelated, even if they look like the pieces of one capture
    #[arg(long, global = true, conflicts_with = "one_stream")]
    separate: bool,
    /// Write every frame of the flows that alert to this pcap or .pcapng file
    #[arg(long, value_name = "PATH")]
    alert_pcap: Option<PathBuf>,
    /// Lift stream.depth and http.body-limit, which only a sensor has by default
    #[arg(long, global = true)]
    no_depth_limits: bool,
    /// Show no progress bar
    #[arg(long, global = true)]
    no_progress: bool,
}

impl ScanOptions {
    pub fn apply(self, Config { scan, depths, capture, .. }: &mut Config) -> Result<(), Failure> {
        if self.one_stream || self.separate {
            (scan.one_stream, scan.separate) = (self.one_stream, self.separate);
        }
        if scan.one_stream && scan.separate {
            return Err(Failure::Usage("scan.one-stream and scan.separate rule each other out".into()));
        }
        scan.alert_pcap = self.alert_pcap.or(scan.alert_pcap.take());
        scan.progress &= !self.no_progress;
        if self.no_depth_limits {
            (depths.stream, depths.body) = (Some(0), Some(0));
            depths.decompressed = depths.decompressed.map(|bytes| bytes.max(64 << 20));
        }
        match &scan.alert_pcap {
            Some(_) if !capture.interfaces.is_empty() => {
                Err(Failure::Usage("--alert-pcap needs --pcap, not --iface".into()))
            }
            Some(path) if path.as_os_str() == "-" => {
                Err(Failure::Usage("--alert-pcap needs a file's name".into()))
            }
            _ => Ok(()),
        }
    }
}
