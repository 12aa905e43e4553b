//! How interfaces are captured.

use clap::Args;
use nidsd_capture::live::Method;

use super::Config;
use super::table::settings;
use super::value::choices;
use crate::failure::Failure;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Capture {
    pub method: Method,
}

settings! {
    "iface" interfaces "Interfaces to capture on.";
    "capture" capture.method "How to capture: auto, xdp or packet.";
}

choices! {
    Method { "auto" Method::Auto, "xdp" Method::Xdp, "packet" Method::Packet }
}

#[derive(Args)]
#[command(next_help_heading = "Live capture")]
pub struct CaptureOptions {
    /// AF_XDP or AF_PACKET; auto takes AF_XDP only where the host has no use for the interface
    #[arg(long, value_name = "auto|xdp|packet", global = true)]
    capture: Option<String>,
}

impl CaptureOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.set_option("capture", self.capture)
    }
}
