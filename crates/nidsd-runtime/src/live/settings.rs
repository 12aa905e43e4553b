//! Which interfaces are captured, and how.

use std::collections::HashSet;
use std::hash::Hash;
use std::time::Duration;

use nidsd_capture::live::{Method, Survey};
use nidsd_pinner::SpillPolicy;

use crate::error::SensorError;

/// Which interfaces are captured, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveSettings {
    /// The interfaces' names.
    pub interfaces: Vec<String>,
    /// Pairs of interfaces to forward frames between, in place of `interfaces`.
    pub bridges: Vec<[String; 2]>,
    /// Netfilter's queues to give verdicts on, in place of `interfaces`.
    pub nfqueues: Vec<u16>,
    /// Bridges and queues forward everything. Without this, they need an engine whose settings are inline.
    pub tap: bool,
    /// AF_XDP or AF_PACKET.
    pub method: Method,
    /// Receive frames for other hosts too.
    pub promiscuous: bool,
    /// When frames from several queues are merged by arrival time.
    pub reorder: Reorder,
    /// With AF_XDP, have the card write into our buffers, where its driver can.
    pub zero_copy: bool,
    /// Have the XDP program pass each TCP segment's address hash and header offsets.
    pub metadata: bool,
    /// Have the XDP program drop the TCP flows that no rule can alert on any more.
    pub drop_finished: bool,
    /// Give the new address pairs of a worker that is falling behind to the least loaded one.
    pub spills: bool,
    /// At which backlogs that happens.
    pub spill: SpillPolicy,
    /// How often outputs get a `stats` event. With `Some`, they also get a last one at the end, and an
    /// `engine` event whenever a [`Blindness`](crate::Blindness) begins or ends.
    pub stats_interval: Option<Duration>,
}

/// When frames from several queues are copied and merged by arrival time, so that no reply overtakes its request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reorder {
    /// With several interfaces, or a card that may put a flow's two directions on different queues.
    #[default]
    Auto,
    /// Whatever the card does.
    Always,
    /// Not even then.
    Never,
}

impl Default for LiveSettings {
    fn default() -> Self {
        Self {
            interfaces: Vec::new(),
            bridges: Vec::new(),
            nfqueues: Vec::new(),
            tap: false,
            method: Method::Auto,
            promiscuous: true,
            reorder: Reorder::Auto,
            zero_copy: true,
            metadata: false,
            drop_finished: false,
            spills: true,
            spill: SpillPolicy { t1: 10, t2: 30, share: 50 },
            stats_interval: None,
        }
    }
}

impl LiveSettings {
    /// The other settings start at their defaults.
    pub fn new(interfaces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { interfaces: interfaces.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A bridge between two interfaces. The other settings start at their defaults.
    pub fn bridge(first: impl Into<String>, second: impl Into<String>) -> Self {
        Self { bridges: vec![[first.into(), second.into()]], ..Self::default() }
    }

    /// Verdicts on these netfilter queues. The other settings start at their defaults.
    pub fn nfqueue(numbers: impl IntoIterator<Item = u16>) -> Self {
        Self { nfqueues: numbers.into_iter().collect(), ..Self::default() }
    }

    /// Reads a pair that is written as `eth1:eth2`.
    pub fn parse_bridge(text: &str) -> Result<[String; 2], String> {
        match Vec::from_iter(text.split(':').map(str::trim))[..] {
            [first, second] if !first.is_empty() && !second.is_empty() => {
                Ok([first, second].map(String::from))
            }
            _ => Err(format!("expected two interfaces, as in eth1:eth2, found `{text}`")),
        }
    }

    /// Whether the sensor stands in the frames' path.
    pub fn is_inline(&self) -> bool {
        !self.bridges.is_empty() || !self.nfqueues.is_empty()
    }

    /// The interfaces that are captured or bridged, in the order of their numbers in events and counts.
    pub fn interface_names(&self) -> Vec<String> {
        [&self.interfaces, self.bridges.as_flattened()].concat()
    }

    /// Checks that the settings fit together and the interfaces exist, without opening any.
    pub fn check(&self) -> Result<(), SensorError> {
        let (names, SpillPolicy { t1, t2, share }) = (self.interface_names(), self.spill);
        let kinds = [self.interfaces.len(), self.bridges.len(), self.nfqueues.len()];
        let complaint = if kinds == [0; 3] {
            "no interface is given".into()
        } else if kinds.iter().filter(|count| **count > 0).count() > 1 {
            "--iface, --inline and --nfqueue rule each other out".into()
        } else if let Some(name) = repeated(&names) {
            format!("the interface {name} is given twice")
        } else if let Some(number) = repeated(&self.nfqueues) {
            format!("the queue {number} is given twice")
        } else if self.is_inline() && (self.drop_finished || self.metadata) {
            "xdp.drop-finished and xdp.metadata don't work inline".into()
        } else if t1 > t2 || t2.max(share) > 100 {
            "spill.t1, spill.t2 and spill.share are percentages, and t1 may not exceed t2".into()
        } else {
            return names.iter().try_for_each(|name| Survey::of(name).map(drop)).map_err(SensorError::io);
        };
        Err(SensorError::Settings(complaint))
    }

    pub(super) fn is_reordered(&self, card_may_split: bool) -> bool {
        match self.reorder {
            Reorder::Auto => card_may_split || self.interfaces.len() > 1,
            choice => choice == Reorder::Always,
        }
    }
}

fn repeated<T: Eq + Hash>(items: &[T]) -> Option<&T> {
    let mut seen = HashSet::new();
    items.iter().find(|item| !seen.insert(*item))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_that_cannot_work_are_refused_before_any_interface_is_looked_at() {
        let mut backwards = LiveSettings::new(["a"]);
        backwards.spill.t1 = backwards.spill.t2 + 1;
        for (settings, reason) in [
            (LiveSettings::default(), "no interface"),
            (LiveSettings::new(["a", "b", "a"]), "a is given twice"),
            (LiveSettings::bridge("a", "a"), "a is given twice"),
            (LiveSettings::nfqueue([1, 2, 1]), "queue 1 is given twice"),
            (LiveSettings { nfqueues: vec![0], ..LiveSettings::new(["a"]) }, "rule each other out"),
            (backwards, "t1 may not exceed t2"),
        ] {
            assert!(matches!(settings.check(), Err(SensorError::Settings(text)) if text.contains(reason)));
        }
    }
}
