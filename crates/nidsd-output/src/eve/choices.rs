//! An output's options, in the form that each event consults.

use nidsd_types::{Layer, LogOptions};

use super::forwarded::ForwardedFor;

/// What is on by default is shown only if the engine has gathered it.
pub(super) struct Choices {
    pub community_seed: Option<u16>,
    pub ethernet: bool,
    pub shortens_ipv6: bool,
    pub variables: bool,
    pub capture_file: bool,
    pub forwarded_for: Option<ForwardedFor>,
    pub alert: AlertChoices,
    pub drop: DropChoices,
    pub limits: bool,
    /// By [`Layer`].
    violations: [bool; 3],
    pub violating_frames: bool,
    pub violations_from_receiver: bool,
}

pub(super) struct AlertChoices {
    pub transaction: bool,
    pub flow: bool,
    pub rule_metadata: bool,
    pub rule_text: bool,
    pub references: bool,
    pub packet: bool,
    /// `None` shows it inline only.
    pub verdict: Option<bool>,
    /// Each is `None` to show a payload only if there is one.
    pub payload: Option<bool>,
    pub payload_printable: Option<bool>,
    pub payload_length: bool,
    pub longest_stream: usize,
    pub forwarded_for: Option<ForwardedFor>,
}

pub(super) struct DropChoices {
    pub alerts: bool,
    pub every_packet: bool,
    pub verdict: bool,
}

impl Choices {
    pub fn new(options: &LogOptions) -> Self {
        let [eve, alert, anomaly, drop] = ["eve", "alert", "anomaly", "drop"].map(|kind| options.of(kind));
        let metadata = |name| alert.flag(name).or(alert.flag("metadata")) != Some(false);
        let seed = eve.number("community-id-seed").unwrap_or(0) as u16;
        Self {
            community_seed: (eve.flag("community-id") != Some(false)).then_some(seed),
            ethernet: eve.is_on("ethernet"),
            shortens_ipv6: eve.flag("ipv6-addr-shorten") != Some(false),
            variables: eve.flag("metadata") != Some(false),
            capture_file: eve.flag("pcap-file") != Some(false),
            forwarded_for: ForwardedFor::new(&eve),
            alert: AlertChoices {
                transaction: metadata("metadata.app-layer"),
                flow: metadata("metadata.flow"),
                rule_metadata: metadata("metadata.rule.metadata"),
                rule_text: alert.flag("metadata.rule.raw") != Some(false),
                references: metadata("metadata.rule.reference"),
                packet: alert.flag("packet") != Some(false),
                verdict: alert.flag("verdict"),
                payload: alert.flag("payload"),
                payload_printable: alert.flag("payload-printable"),
                payload_length: alert.is_on("payload-length"),
                longest_stream: alert.number("payload-buffer-size").map_or(usize::MAX, |size| size as usize),
                forwarded_for: ForwardedFor::new(&alert).or_else(|| ForwardedFor::new(&eve)),
            },
            drop: DropChoices {
                alerts: drop.flag("alerts") != Some(false),
                every_packet: drop.word("flows") != Some("start"),
                verdict: drop.flag("verdict") != Some(false),
            },
            limits: anomaly.flag("types.limit") != Some(false),
            violations: [
                anomaly.is_on("types.decode"),
                anomaly.is_on("types.stream"),
                anomaly.flag("types.applayer") != Some(false),
            ],
            violations_from_receiver: anomaly.is_on("from-receiver"),
            violating_frames: anomaly.is_on("packethdr"),
        }
    }

    pub fn logs_violations_in(&self, layer: Layer) -> bool {
        self.violations[layer as usize]
    }
}
