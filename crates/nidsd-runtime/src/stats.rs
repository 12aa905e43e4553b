//! What a sensor counts, while it runs and at its end.

use std::collections::BTreeMap;
use std::sync::Arc;

use nidsd_detect::NearMiss;
use nidsd_engine::{Profile, SavedDataset, Undecoded, Worker};
use nidsd_types::{Counters, Signature};

use crate::blindness::Blindness;
use crate::error::SensorError;

/// What is left of a run, besides its events.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct RunStats {
    /// The totals of all threads and inputs.
    pub counters: Counters,
    /// The rules that alerted, the most frequent first.
    pub alerts: Vec<RuleAlerts>,
    /// Where the time went, if the engine was built to profile.
    pub profile: Profile,
    /// The flows that came nearest to matching, if the engine was built to explain a rule.
    pub near_misses: Vec<NearMiss>,
    /// How many flows that rule matched on.
    pub matched_flows: u64,
    /// How many frames of each kind gave no packet.
    pub undecoded: BTreeMap<Undecoded, u64>,
    /// The datasets that rules have changed and want saved. Nothing has been written.
    pub datasets: Vec<SavedDataset>,
    /// The frames that an alert pcap lacks, because their link type is not that of its first.
    pub frames_not_copied: u64,
    /// Whether the alert pcap, if one was asked for, has every input's alerting flows.
    pub is_alert_pcap_whole: bool,
    /// The first thing that went wrong. The other fields hold what was done all the same.
    pub failure: Option<SensorError>,
}

/// How often one rule alerted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleAlerts {
    /// The rule.
    pub signature: Arc<Signature>,
    /// Its alerts.
    pub count: u64,
}

impl RunStats {
    /// Adds a worker's or an input's part.
    pub(crate) fn add(&mut self, mut other: Self) {
        self.counters += &other.counters;
        self.profile.add(other.profile);
        self.near_misses.append(&mut other.near_misses);
        self.matched_flows += other.matched_flows;
        other
            .undecoded
            .into_iter()
            .for_each(|(kind, count)| *self.undecoded.entry(kind).or_default() += count);
        self.datasets.append(&mut other.datasets);
        self.failure = self.failure.take().or(other.failure);
    }
}

/// A live sensor's counters as they stand.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// The totals of all threads.
    pub counters: Counters,
    /// Each worker's part of them. Alerts, outputs and reloads are counted by other threads.
    pub workers: Vec<Counters>,
    /// In the order in which the interfaces were given.
    pub interfaces: Vec<InterfaceCounts>,
    /// Why it is missing traffic, as last judged. That happens at each `stats` event, or else every 8 seconds.
    pub blind: Vec<Blindness>,
}

/// What has arrived on one interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InterfaceCounts {
    /// Every frame that arrived, the dropped ones too.
    pub frames: u64,
    /// The frames that found no room in a ring.
    pub drops: u64,
    /// The frames of finished flows that the XDP program dropped.
    pub bypassed: u64,
    /// The packets that were left out for a wrong checksum.
    pub bad_checksums: u64,
    /// Whether AF_XDP has the interface now.
    pub is_xdp: bool,
}

impl Snapshot {
    pub(crate) fn add_worker(&mut self, worker: &Worker) {
        self.counters += &worker.counters();
        for (interface, count) in self.interfaces.iter_mut().zip(worker.bad_checksums()) {
            interface.bad_checksums += count;
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.counters += &other.counters;
        self.interfaces.resize(self.interfaces.len().max(other.interfaces.len()), InterfaceCounts::default());
        for (total, part) in self.interfaces.iter_mut().zip(&other.interfaces) {
            (total.frames, total.drops) = (total.frames + part.frames, total.drops + part.drops);
            total.bypassed += part.bypassed;
            total.bad_checksums += part.bad_checksums;
            total.is_xdp |= part.is_xdp;
        }
    }
}
