//! How interfaces are captured.

use clap::Args;
use nids::sensor::{Method, Reorder};

use super::Config;
use super::table::settings;
use super::value::choices;
use crate::failure::Failure;

settings! {
    "iface" capture.interfaces "Interfaces to capture on.";
    "capture" capture.method "How to capture: auto, xdp or packet.";
    "promiscuous" capture.promiscuous "Receive frames for other hosts too.";
    "reorder" capture.reorder "Merge queues by arrival time: always, never, or auto, where a flow may be split between them.";

    "xdp.zero-copy" capture.zero_copy "Have the card write into nidsd's buffers, where its driver can.";
    "xdp.metadata" capture.metadata "Have the XDP program pass each TCP segment's flow hash and header offsets.";
    "xdp.drop-finished" capture.drop_finished "Have the XDP program drop the TCP flows that no rule can alert on any more.";

    "card.queues" card.queues "Set the card's receive queues until exit; auto leaves them.";
    "card.symmetric-rss" card.symmetric_rss "Set the card's hash, until exit, so that each flow arrives at its worker.";
    "card.disable-offloads" card.disable_offloads "Turn off, until exit, the offloads that merge, strip or steer frames.";
    "card.irq-affinity" card.irq_affinity "Send each queue's interrupt to its worker's core, until exit.";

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
