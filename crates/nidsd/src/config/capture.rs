//! How interfaces are captured.

use clap::Args;
use nidsd_capture::live::Method;
use nidsd_pinner::SpillPolicy;
use nidsd_pinner::card::Tuning;

use super::Config;
use super::table::settings;
use super::value::choices;
use crate::failure::Failure;

#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    pub method: Method,
    pub promiscuous: bool,
    pub reorder: Reorder,
    pub zero_copy: bool,
    pub metadata: bool,
    pub drop_finished: bool,
    pub card: Tuning,
    pub spills: bool,
    pub spill: SpillPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reorder {
    Auto,
    Always,
    Never,
}

impl Default for Capture {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            promiscuous: true,
            reorder: Reorder::Auto,
            zero_copy: true,
            metadata: false,
            drop_finished: false,
            card: Tuning::default(),
            spills: true,
            spill: SpillPolicy { t1: 10, t2: 30, share: 50 },
        }
    }
}

settings! {
    "iface" interfaces "Interfaces to capture on.";
    "capture" capture.method "How to capture: auto, xdp or packet.";
    "promiscuous" capture.promiscuous "Receive frames for other hosts too.";
    "reorder" capture.reorder "Merge queues by arrival time: always, never, or auto, where a flow may be split between them.";

    "xdp.zero-copy" capture.zero_copy "Have the card write into nidsd's buffers, where its driver can.";
    "xdp.metadata" capture.metadata "Have the XDP program pass each TCP segment's flow hash and header offsets.";
    "xdp.drop-finished" capture.drop_finished "Have the XDP program drop the TCP flows that no rule can alert on any more.";

    "card.queues" capture.card.queues "Set the card's receive queues until exit; auto leaves them.";
    "card.symmetric-rss" capture.card.symmetric_rss "Set the card's hash, until exit, so that each flow arrives at its worker.";
    "card.disable-offloads" capture.card.disable_offloads "Turn off, until exit, the offloads that merge, strip or steer frames.";
    "card.irq-affinity" capture.card.irq_affinity "Send each queue's interrupt to its worker's core, until exit.";

    "spill.enabled" capture.spills "Give a worker's new address pairs to the least loaded one while it falls behind.";
    "spill.t1" capture.spill.t1 "The percentage of its queue that must be waiting for a share of them to go.";
    "spill.t2" capture.spill.t2 "The percentage above which all go, until it is back under spill.t1.";
    "spill.share" capture.spill.share "That share, as a percentage.";
}

choices! {
    Method { "auto" Method::Auto, "xdp" Method::Xdp, "packet" Method::Packet }
    Reorder { "auto" Reorder::Auto, "always" Reorder::Always, "never" Reorder::Never }
}

#[derive(Args)]
#[command(next_help_heading = "Live capture")]
pub struct CaptureOptions {
    /// AF_XDP or AF_PACKET; auto takes AF_XDP only while nothing else uses the interface
    #[arg(long, value_name = "auto|xdp|packet", global = true)]
    capture: Option<String>,
}

impl CaptureOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.set_option("capture", self.capture)
    }
}
