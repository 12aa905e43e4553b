//! How capture files are scanned.

use std::path::PathBuf;

use clap::Args;

use super::Config;
use super::table::settings;
use crate::failure::Failure;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scan {}

impl Scan {
    /// Those that count from the folder of a settings file.
    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        std::iter::empty()
    }
}

settings! {
    "pcap" captures "Capture files or folders to scan.";
}

#[derive(Args)]
#[command(next_help_heading = "Scanning files")]
pub struct ScanOptions {}

impl ScanOptions {
    pub fn apply(self, _config: &mut Config) -> Result<(), Failure> {
        Ok(())
    }
}
