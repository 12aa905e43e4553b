//! The options of the kinds of event that belong to no one protocol, and look-ups among those of all kinds.

use nidsd_protocols::{LogOption, ProtocolId};
use nidsd_types::LogOptions;

use crate::Logs;

const EVE: &[LogOption] = &[
    LogOption::flag("community-id", "Add `community_id`. On by default").in_suricata("no"),
    LogOption::number("community-id-seed", u16::MAX as u64, "The seed of `community_id`, 0 by default"),
    LogOption::flag("ethernet", "Add the Ethernet addresses, as `ether`"),
    LogOption::flag("ipv6-addr-shorten", "Leave the zeros out of IPv6 addresses. On by default")
        .in_suricata("no"),
    LogOption::flag(
        "metadata",
        "Add what rules have set on the flow, as `metadata` and `traffic`. On by default",
    ),
    LogOption::flag("pcap-file", "Add `pcap_filename`. On by default").in_suricata("no"),
];

const ALERT: &[LogOption] = &[
    LogOption::flag(
        "metadata",
        "Add the transaction, its files, the flow and the rule's metadata. On by default",
    ),
    LogOption::flag("metadata.app-layer", "Add the transaction and its files. On by default"),
    LogOption::flag("metadata.flow", "Add the flow's totals. On by default"),
    LogOption::flag("metadata.rule.metadata", "Add the rule's metadata. On by default"),
    LogOption::flag("metadata.rule.raw", "Add the rule's text, as `alert.rule`").in_suricata("no"),
    LogOption::flag("metadata.rule.reference", "Add the rule's references, as links. On by default")
        .in_suricata("no"),
    LogOption::flag("http-body", "Add the first 8 KiB of HTTP's bodies, in Base64"),
    LogOption::flag("http-body-printable", "Add the same, as text"),
    LogOption::flag("websocket-payload", "Add a WebSocket frame's payload, in Base64"),
    LogOption::flag("websocket-payload-printable", "Add the same, as text"),
    LogOption::flag(
        "verdict",
        "Add `verdict`: what all rules together made of the packet. On by default inline",
    )
    .in_suricata("no"),
    LogOption::flag("packet", "Add the frame").in_suricata("no"),
    LogOption::flag("payload", "Add the payload, in Base64").in_suricata("no"),
    LogOption::flag("payload-printable", "Add the payload, as text").in_suricata("no"),
    LogOption::flag("payload-length", "Add the payload's length"),
    LogOption::number(
        "payload-buffer-size",
        u32::MAX as u64,
        "Cut a stream's payload off after this many bytes",
    ),
];

/// Alerts have these, and `eve` has them for every event with an HTTP request.
const FORWARDED_FOR: &[LogOption] = &[
    LogOption::flag("xff.enabled", "Show the client behind a proxy"),
    LogOption::one_of(
        "xff.mode",
        &["extra-data", "overwrite"],
        "Show it as `alert.xff`, the default, or in place of the proxy's address",
    ),
    LogOption::one_of(
        "xff.deployment",
        &["reverse", "forward"],
        "Take the header's last address, the default, or its first",
    ),
    LogOption::names("xff.header", "The header that names it, X-Forwarded-For by default"),
];

const ANOMALY: &[LogOption] = &[
    LogOption::flag("types.applayer", "Log messages that break their application protocol. On by default"),
    LogOption::flag("types.decode", "Log packets with malformed headers"),
    LogOption::flag("types.stream", "Log segments that don't fit their TCP connection"),
    LogOption::flag("types.limit", "Log the limits that a flow reaches. On by default").in_suricata("no"),
    LogOption::flag(
        "from-receiver",
        "Over TCP, put an application's anomaly down to the end that acknowledges it",
    )
    .in_suricata("yes"),
    LogOption::flag("packethdr", "Add the first 32 bytes of a malformed packet's frame"),
];

const DROP: &[LogOption] = &[
    LogOption::flag("alerts", "Add the rule that dropped the packet, as `alert`. On by default")
        .in_suricata("no"),
    LogOption::one_of(
        "flows",
        &["all", "start"],
        "Log every packet, the default, or a flow's first in each direction",
    )
    .in_suricata("start"),
    LogOption::flag("verdict", "Add `verdict`. On by default").in_suricata("no"),
];

impl Logs {
    /// Every option, with its kind of event. Those of the kind `eve` are about all events.
    pub fn options() -> Vec<(&'static str, &'static LogOption)> {
        let general = [
            ("eve", EVE),
            ("eve", FORWARDED_FOR),
            ("alert", ALERT),
            ("alert", FORWARDED_FOR),
            ("anomaly", ANOMALY),
            ("drop", DROP),
        ];
        let of_protocol = |id: ProtocolId| Some((id.spec().record?.kind.name, id.spec().log_options));
        let mut options = Vec::<(&str, &LogOption)>::new();
        for (kind, declared) in general.into_iter().chain(ProtocolId::all().filter_map(of_protocol)) {
            for option in declared {
                if !options.iter().any(|known| (known.0, known.1.name) == (kind, option.name)) {
                    options.push((kind, option));
                }
            }
        }
        options
    }

    /// Sets one of [`Self::options`], or says what is wrong with the name or the values.
    pub fn set_option(
        options: &mut LogOptions,
        kind: &str,
        name: &str,
        words: &[impl AsRef<str>],
    ) -> Result<(), String> {
        let own = Vec::from_iter(Self::options().into_iter().filter(|known| known.0 == kind));
        let Some(&(kind, option)) = own.iter().find(|known| known.1.name == name) else {
            let names = Vec::from_iter(own.iter().map(|known| known.1.name)).join(", ");
            return Err(match own.is_empty() {
                true => format!("`{kind}` has no options"),
                false => format!("`{kind}` has no option `{name}`, only {names}"),
            });
        };
        options.set_unchecked(kind, option.name, option.values.check(words)?);
        Ok(())
    }

    /// The options at Suricata's defaults.
    pub fn suricata_options() -> LogOptions {
        let mut options = LogOptions::default();
        for (kind, option) in Self::options() {
            option
                .suricata_default
                .inspect(|&word| options.set_unchecked(kind, option.name, vec![word.into()]));
        }
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suricatas_defaults_are_values_of_their_options() {
        for (kind, option) in Logs::options() {
            if let Some(word) = option.suricata_default {
                assert_eq!(option.values.check(&[word]).unwrap(), [word], "{kind}.{}", option.name);
            }
        }
    }

    #[test]
    fn an_unknown_option_is_refused_with_the_known_ones() {
        let mut options = Logs::suricata_options();
        Logs::set_option(&mut options, "eve", "community-id", &["true"]).unwrap();
        assert_eq!(options.of("eve").flag("community-id"), Some(true));
        let error = Logs::set_option(&mut options, "anomaly", "decode", &["yes"]).unwrap_err();
        assert!(error.contains("no option `decode`") && error.contains("types.decode"), "{error}");
    }
}
