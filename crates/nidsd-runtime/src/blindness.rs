//! Tells from a sensor's counters when it is missing traffic.

use nidsd_types::{Counter, Counters};

/// A reason why a live sensor misses much of what it should alert on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blindness {
    /// More than 1 frame in 100 is dropped before it is inspected or, inline, forwarded without that.
    Drops,
    /// More than 1 frame in 10 is left out for its checksum.
    BadChecksums,
    /// Most TCP connections are seen in one direction only.
    OneSided,
    /// No new IPv4 flow has an address in `$HOME_NET`.
    NoHomeNet,
    /// No new IPv6 flow has.
    NoIpv6HomeNet,
}

impl Blindness {
    /// Every reason.
    pub const ALL: [Self; 5] =
        [Self::Drops, Self::BadChecksums, Self::OneSided, Self::NoHomeNet, Self::NoIpv6HomeNet];

    /// Its name in events and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Drops => "drops",
            Self::BadChecksums => "bad_checksums",
            Self::OneSided => "one_sided",
            Self::NoHomeNet => "no_home_net",
            Self::NoIpv6HomeNet => "no_ipv6_home_net",
        }
    }

    /// What is wrong, and what to do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Drops => {
                "over 1% of the frames are being dropped or, inline, let by; `nidsd doctor` may show why"
            }
            Self::BadChecksums => {
                "over 10% of the frames have a wrong checksum; --checksums ignore inspects them"
            }
            Self::OneSided => {
                "most TCP connections show one direction only; check that the tap or mirror port carries both"
            }
            Self::NoHomeNet => {
                "no new IPv4 flow has an address in $HOME_NET, which most rules need; check that variable"
            }
            Self::NoIpv6HomeNet => {
                "no new IPv6 flow has an address in $HOME_NET, which most rules need; add your IPv6 networks to it"
            }
        }
    }

    /// How many frames or flows show it, of how many.
    fn sample(self, counters: &Counters) -> [u64; 2] {
        let (card_drops, [ipv4, ipv6]) = (counters[Counter::CardDrops], counters.flows_outside_home_net());
        match self {
            Self::Drops => {
                let missed = counters[Counter::KernelDrops] + counters[Counter::Overloaded];
                [missed, counters[Counter::KernelPackets]].map(|count| count + card_drops)
            }
            Self::BadChecksums => [counters[Counter::BadChecksum], counters[Counter::Frames]],
            Self::OneSided => [counters[Counter::TcpOneSided], counters[Counter::TcpSessions]],
            Self::NoHomeNet => ipv4,
            Self::NoIpv6HomeNet => ipv6,
        }
    }

    /// `None` while there are too few to tell.
    fn holds(self, [bad, all]: [u64; 2]) -> Option<bool> {
        match self {
            Self::Drops => (all >= 100).then_some(100 * bad > all),
            Self::BadChecksums => (all >= 100).then_some(10 * bad > all),
            Self::OneSided => (all >= 10).then_some(2 * bad > all),
            Self::NoHomeNet | Self::NoIpv6HomeNet => (all >= 10).then_some(bad >= all),
        }
    }
}

/// Judges each reason by the traffic since it last had enough to judge by.
#[derive(Default)]
pub(crate) struct BlindnessWatch {
    /// For each reason, its sample at that time and whether it held.
    last: [([u64; 2], bool); Blindness::ALL.len()],
}

impl BlindnessWatch {
    /// The reasons that have begun (true) or ended (false).
    pub fn update(&mut self, counters: &Counters) -> Vec<(Blindness, bool)> {
        let change = |(reason, (before, held)): (Blindness, &mut ([u64; 2], bool))| {
            let now = reason.sample(counters);
            let holds = reason.holds([0, 1].map(|at| now[at].saturating_sub(before[at])))?;
            *before = now;
            (std::mem::replace(held, holds) != holds).then_some((reason, holds))
        };
        Blindness::ALL.into_iter().zip(&mut self.last).filter_map(change).collect()
    }

    pub fn holding(&self) -> Vec<Blindness> {
        Blindness::ALL
            .into_iter()
            .zip(self.last)
            .filter_map(|(reason, (_, holds))| holds.then_some(reason))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_begins_and_ends_with_recent_traffic_once_there_is_enough() {
        for (reason, bad, all) in [
            (Blindness::Drops, Counter::KernelDrops, Counter::KernelPackets),
            (Blindness::BadChecksums, Counter::BadChecksum, Counter::Frames),
            (Blindness::OneSided, Counter::TcpOneSided, Counter::TcpSessions),
        ] {
            let (mut watch, mut counters) = (BlindnessWatch::default(), Counters::default());
            let changes =
                [(0, 1_000_000), (5, 5), (95, 95), (100, 100), (0, 0), (1, 1000)].map(|(more_bad, more)| {
                    counters[bad] += more_bad;
                    counters[all] += more;
                    watch.update(&counters).pop()
                });
            assert_eq!(changes, [None, None, Some((reason, true)), None, None, Some((reason, false))]);
        }
    }
}
