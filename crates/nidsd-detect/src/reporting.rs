//! What is reported besides the fact that a rule matched.

use std::sync::Arc;

use foldhash::HashSet;
use nidsd_protocols::{Buffer, BufferId, BufferSet, ProtocolId, common, http, websocket};
use nidsd_rules::{Check, Input, Rule, TagSubject};
use nidsd_types::{Direction, LogOptions};

use crate::compile::CompiledRule;
use crate::logs::protocols_logged_as;
use crate::{Logs, Ruleset};

/// What alerts carry. None of it changes which alerts are raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reporting {
    /// The transaction, as its protocol's log shows it. On by default.
    pub context: bool,
    /// The payload or stream bytes.
    pub payload: bool,
    /// The frame.
    pub packet: bool,
    /// The bytes that matched.
    pub excerpts: bool,
    /// The rule's text. The rules must then be loaded with it.
    pub rule_text: bool,
    /// The Ethernet addresses, in every event.
    pub ethernet: bool,
    /// The events that are raised besides alerts.
    pub logs: Logs,
    /// What the `anomaly` log has besides limits and application protocols.
    pub(crate) malformed_packets: bool,
    pub(crate) stream_violations: bool,
    pub(crate) violating_frames: bool,
    /// By protocol and direction, the buffers that options need.
    optional: [[BufferSet; 2]; ProtocolId::COUNT],
}

impl Default for Reporting {
    fn default() -> Self {
        Self {
            context: true,
            payload: false,
            packet: false,
            excerpts: false,
            rule_text: false,
            ethernet: false,
            logs: Logs::default(),
            malformed_packets: false,
            stream_violations: false,
            violating_frames: false,
            optional: [[BufferSet::NONE; 2]; _],
        }
    }
}

impl Reporting {
    /// Has all gathered that an output with these options shows. Call it for each output.
    pub fn cover(&mut self, options: &LogOptions) {
        let [eve, alert, anomaly] = ["eve", "alert", "anomaly"].map(|kind| options.of(kind));
        self.payload |=
            ["payload", "payload-printable", "payload-length"].iter().any(|name| alert.is_on(name));
        self.packet |= alert.is_on("packet");
        self.rule_text |= alert.is_on("metadata.rule.raw");
        self.ethernet |= eve.is_on("ethernet");
        self.malformed_packets |= anomaly.is_on("types.decode");
        self.stream_violations |= anomaly.is_on("types.stream");
        self.violating_frames |= anomaly.is_on("packethdr");
        if eve.is_on("xff.enabled") || alert.is_on("xff.enabled") {
            self.keep_too("http", [BufferSet::of(&[http::buffers::REQUEST_HEADER]), BufferSet::NONE]);
        }
        if alert.is_on("http-body") || alert.is_on("http-body-printable") {
            self.keep_too(
                "http",
                [http::buffers::REQUEST_BODY, common::FILE_DATA].map(|body| BufferSet::of(&[body])),
            );
        }
        if alert.is_on("websocket-payload") || alert.is_on("websocket-payload-printable") {
            self.keep_too("websocket", [BufferSet::of(&[websocket::buffers::PAYLOAD]); 2]);
        }
        for (kind, option) in Logs::options() {
            if options.of(kind).is_on(option.name) {
                self.keep_too(kind, option.buffers);
            }
        }
    }

    fn keep_too(&mut self, kind: &str, buffers: [BufferSet; 2]) {
        for protocol in protocols_logged_as(kind) {
            let kept = &mut self.optional[protocol.index()];
            *kept = [kept[0].union(buffers[0]), kept[1].union(buffers[1])];
        }
    }

    /// Whether malformed packets or segments that don't fit their connection are logged.
    #[doc(hidden)]
    pub fn logs_packet_anomalies(&self) -> bool {
        self.logs.anomaly && (self.malformed_packets || self.stream_violations)
    }

    /// Whether a packet's job needs a copy of its frame.
    #[doc(hidden)]
    #[inline(always)]
    pub fn needs_frames(&self) -> bool {
        self.packet | self.ethernet | self.violating_frames
    }

    /// Whether a log shows the protocol's records: its own, or that of the files which it carries.
    fn is_logged(&self, protocol: ProtocolId) -> bool {
        self.logs.protocols.contains(protocol)
            || (self.logs.fileinfo && protocol.spec().shares.contains(common::FILE_NAME))
    }

    /// By direction, the buffers that a protocol's records are made from, if an alert or a log may show them.
    pub(crate) fn kept(&self, protocol: ProtocolId) -> [BufferSet; 2] {
        let record = protocol.spec().record.filter(|_| self.context || self.is_logged(protocol));
        let optional = self.optional[protocol.index()];
        let of =
            |way: usize| record.map_or(BufferSet::NONE, |record| record.buffers[way].union(optional[way]));
        Direction::BOTH.map(|direction| of(direction.index()))
    }
}

type Members = HashSet<Box<[u8]>>;

/// The words of a common buffer that `rules` read.
pub(crate) struct WordsRead(Vec<(Arc<Members>, bool)>);

impl WordsRead {
    pub fn new(rules: &[CompiledRule], buffer: BufferId) -> Self {
        let sections = rules.iter().filter(|it| it.needs.contains(buffer)).flat_map(|it| &it.rule.sections);
        let own = sections.filter(|section| section.input == Input::Buffer(Buffer::common(buffer)));
        let sets = own.flat_map(|section| &section.checks).filter_map(|check| match check {
            Check::Member { set, negated } => Some((set.clone(), *negated)),
            _ => None,
        });
        Self(sets.collect())
    }

    /// A negation reads them all.
    fn contains(&self, word: &str) -> bool {
        self.0.iter().any(|(set, is_negated)| *is_negated || set.contains(word.as_bytes()))
    }
}

impl Ruleset {
    /// The rules whose alerts depend on other flows, in an order that only the rules decide.
    pub fn conditional_rules(&self) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules.iter().filter(|it| it.is_conditional).map(|it| &it.rule)
    }

    /// The rules that have a `tag`.
    pub fn tagging_rules(&self) -> impl Iterator<Item = &Arc<Rule>> {
        self.conditional_rules().filter(|rule| !rule.tags.is_empty())
    }

    /// Whether a rule reads frames of this type, or the log shows them.
    pub fn wants_frame(&self, frame_type: &str, reporting: &Reporting) -> bool {
        reporting.logs.frame || self.frame_types.contains(frame_type)
    }

    /// The same for an application protocol's anomaly. Whoever explains rules or lists buffers is shown all.
    pub fn wants_event(&self, event: &str, reporting: &Reporting) -> bool {
        reporting.logs.anomaly || self.watched.is_some() || self.protocol_events.contains(event)
    }

    /// Whether a match on one flow can ask for the packets of any other.
    pub fn tags_hosts(&self) -> bool {
        self.tagging_rules().flat_map(|rule| &rule.tags).any(|tag| tag.subject != TagSubject::Session)
    }
}

/// The buffers that a protocol's parser must build for `reporting`, where rules read those in `read`.
pub fn reported_buffers(reporting: &Reporting, protocol: ProtocolId, read: BufferSet) -> BufferSet {
    let has_anomalies = reporting.logs.anomaly && !protocol.spec().events.is_empty();
    let general = [(common::EVENT, has_anomalies), (common::FRAME_TYPE, reporting.logs.frame)];
    let general: BufferSet =
        general.into_iter().filter_map(|(id, is_logged)| is_logged.then_some(id)).collect();
    let [requests, responses] = reporting.kept(protocol);
    let unlogged = protocol.spec().record.filter(|_| !reporting.is_logged(protocol));
    if unlogged.is_some() && read.is_empty() && protocol.spec().is_parsed_on_demand {
        return general;
    }
    let costly = unlogged.map_or(BufferSet::NONE, |record| record.only_for_log);
    requests.union(responses).without(costly).union(general)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_built_for_a_log_that_is_off() {
        let silent = Reporting { context: false, ..Reporting::default() };
        for (name, _) in
            Logs::kinds().into_iter().filter(|kind| !matches!(kind.0, "anomaly" | "fileinfo" | "frame"))
        {
            let reporting = Reporting { logs: Logs::default().with(name).unwrap(), ..silent };
            for protocol in ProtocolId::all() {
                let is_its_log = protocol.spec().record.is_some_and(|record| record.kind.name == name);
                let built = reported_buffers(&reporting, protocol, BufferSet::NONE);
                assert_eq!(!built.is_empty(), is_its_log, "{name}");
            }
        }
    }
}
