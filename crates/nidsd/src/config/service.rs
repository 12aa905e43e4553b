//! How a live run fits into its host: its user, its pid file, and the ways to talk to it.

use std::net::SocketAddr;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    pub user: Option<String>,
    pub group: Option<String>,
    pub pid_file: Option<PathBuf>,
    /// Write it for a scan of files too.
    pub pid_file_in_scans: bool,
    pub control_socket: Option<PathBuf>,
    /// Only warn if the control socket can't be made.
    pub is_socket_optional: bool,
    /// Wait on the control socket for files to scan.
    pub takes_captures: bool,
    pub daemon: bool,
    pub metrics: Option<SocketAddr>,
}

/// What a reload asks of the new rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reload {
    pub settle_ms: u32,
    pub min_percent: u8,
    pub on_hup: bool,
}

impl Default for Reload {
    fn default() -> Self {
        Self { settle_ms: 1000, min_percent: 50, on_hup: true }
    }
}
