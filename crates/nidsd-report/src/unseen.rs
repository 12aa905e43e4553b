//! What the scan could not see.

use nidsd_types::{Counter, Counters, counted, grouped};

use crate::event::Event;
use crate::files;
use crate::text::shown;

const MOST_DETAILS: usize = 200;

const SURICATA_COUNTERS: [(&str, &str); 7] = [
    ("tcp.reassembly_gap", "gaps in TCP streams"),
    ("tcp.stream_depth_reached", "streams that went past their depth"),
    ("tcp.invalid_checksum", "TCP packets with a wrong checksum"),
    ("tcp.ssn_memcap_drop", "TCP connections dropped for lack of memory"),
    ("tcp.segment_memcap_drop", "TCP segments dropped for lack of memory"),
    ("flow.memcap", "flows not tracked for lack of memory"),
    ("detect.alert_queue_overflow", "alerts dropped because a packet had too many"),
];

/// A kind of event, and what the page lacks without it.
const NEEDED_KINDS: [(&str, &str); 3] = [
    ("flow", "only flows with other events are listed, and encrypted bytes are not counted"),
    ("fileinfo", "no files are listed"),
    ("stats", "drops, gaps and limits are unknown"),
];

pub struct Remark {
    pub text: String,
    pub details: Vec<String>,
}

#[derive(Default)]
pub struct Unseen {
    pub unreadable_lines: u64,
    warnings: Vec<Remark>,
    /// From the scan, or else from the last `stats` event.
    counters: Vec<(u64, &'static str)>,
    is_own_scan: bool,
    has_kind: [bool; NEEDED_KINDS.len()],
    encrypted_flows: u64,
    encrypted_bytes: u64,
    partial_files: u64,
}

impl Unseen {
    pub fn note(&mut self, event: &Event) {
        for (has, (kind, _)) in self.has_kind.iter_mut().zip(NEEDED_KINDS) {
            *has |= event.kind() == kind;
        }
        match event.kind() {
            "flow" if ["tls", "quic", "ssh"].iter().any(|name| event.at("app_proto") == name) => {
                let bytes = ["flow.bytes_toserver", "flow.bytes_toclient"]
                    .map(|path| event.number(path).unwrap_or(0));
                self.encrypted_flows += 1;
                self.encrypted_bytes = bytes.into_iter().fold(self.encrypted_bytes, u64::saturating_add);
            }
            "fileinfo" => self.partial_files += u64::from(!files::is_whole(event)),
            "stats" => {
                let own =
                    Counter::ALL.iter().filter_map(|counter| Some((counter.name(), counter.blind_spot()?)));
                let read = |(name, reason)| Some((event.number(&format!("stats.{name}"))?, reason));
                let engines = event.list("stats.detect.engines").iter();
                let failed = engines.filter_map(|engine| {
                    Some((engine["rules_failed"].as_u64()?, "rules that failed to load"))
                });
                self.counters = failed.chain(own.chain(SURICATA_COUNTERS).filter_map(read)).collect();
            }
            _ => {}
        }
    }

    pub fn set_counters(&mut self, counters: &Counters) {
        self.is_own_scan = true;
        self.counters =
            counters.iter().filter_map(|(counter, count)| Some((count, counter.blind_spot()?))).collect();
    }

    pub fn warn(&mut self, warning: &str, mut details: impl Iterator<Item = String>) {
        let mut kept = Vec::from_iter(details.by_ref().take(MOST_DETAILS).map(|detail| shown(&detail)));
        kept.extend(
            Some(details.count() as u64)
                .filter(|&rest| rest > 0)
                .map(|rest| format!("and {} more", grouped(rest))),
        );
        self.warnings.push(Remark { text: shown(warning), details: kept });
    }

    pub fn take_remarks(&mut self) -> Vec<Remark> {
        let counters = self.counters.iter().filter(|(count, _)| *count > 0);
        let mut lines =
            Vec::from_iter(counters.map(|(count, reason)| format!("{} {reason}", grouped(*count))));
        if self.encrypted_flows > 0 {
            let (flows, bytes) =
                (counted(self.encrypted_flows, "flow"), counted(self.encrypted_bytes, "byte"));
            lines.push(format!(
                "{flows} of TLS, QUIC or SSH, with {bytes} in all, were encrypted after their handshakes"
            ));
        }
        if self.partial_files > 0 {
            lines.push(format!(
                "{} seen only in part, with no hash of the whole",
                counted(self.partial_files, "file")
            ));
        }
        if self.unreadable_lines > 0 {
            lines.push(format!("{} of the log that held no event", counted(self.unreadable_lines, "line")));
        }
        let absent = NEEDED_KINDS.iter().zip(self.has_kind).filter(|&(_, has)| !has && !self.is_own_scan);
        lines.extend(absent.map(|((kind, lack), _)| format!("The log has no {kind} events, so {lack}")));
        self.warnings
            .drain(..)
            .chain(lines.into_iter().map(|text| Remark { text, details: Vec::new() }))
            .collect()
    }
}
