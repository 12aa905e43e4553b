//! The options that put nidsd in the frames' path.

use std::ops::RangeInclusive;

use clap::Args;
use nids::sensor::LiveSettings;

use crate::config::Config;
use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Blocking")]
pub struct InlineOptions {
    /// Forward frames between these two interfaces, less those that rules drop; repeat it for several pairs
    #[arg(long, value_name = "A:B", value_parser = LiveSettings::parse_bridge, global = true)]
    #[arg(conflicts_with_all = ["pcap", "iface", "nfqueue"])]
    inline: Vec<[String; 2]>,
    /// Give verdicts on this netfilter queue, or on this range of them
    #[arg(long, value_name = "N[-M]", value_parser = parse_queues, global = true)]
    #[arg(conflicts_with_all = ["pcap", "iface"])]
    nfqueue: Vec<RangeInclusive<u16>>,
    /// On files, report what inline would have dropped
    #[arg(long, global = true, conflicts_with_all = ["iface", "inline", "nfqueue"])]
    simulate_inline: bool,
}

/// iptables writes a range with a colon.
pub fn parse_queues(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    let range = first.parse().ok().zip(last.parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("expected a number from 0 to 65535, or a range such as 0-3")
}

impl InlineOptions {
    pub fn names_input(&self) -> bool {
        !self.inline.is_empty() || !self.nfqueue.is_empty()
    }

    /// With `replaces_input`, the command line names an input, and the settings' bridges and queues give way to it.
    pub fn apply(self, config: &mut Config, replaces_input: bool) -> Result<(), Failure> {
        if replaces_input {
            config.capture.bridges = self.inline;
            config.capture.nfqueues = self.nfqueue.into_iter().flatten().collect();
        }
        config.simulates_inline |= self.simulate_inline;
        match config.simulates_inline && config.is_live() {
            true => Err(Failure::Usage("inline can be simulated only on files".into())),
            false => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queues_are_one_number_or_a_rising_range() {
        assert_eq!(["7", "0-3", "2:5"].map(parse_queues), [Ok(7..=7), Ok(0..=3), Ok(2..=5)]);
        assert!(["", "3-1", "1-", "65536", "a"].map(parse_queues).iter().all(Result::is_err));
    }
}
