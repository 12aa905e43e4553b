//! What a protocol declares about itself.

use nidsd_types::{ProtocolNames, RecordKind};

use crate::buffer::{BufferSet, BufferSpec};
use crate::expectation::{Expectation, Transport};
use crate::frames::FrameSpec;
use crate::keyword::FieldKeyword;
use crate::log_option::LogOption;
use crate::parser::{Opening, Parser, Transactions, Verdict};
use crate::parser_option::ParserOption;

/// One protocol. Rules, logs, the manual's tables and the fuzzers all follow from these.
#[derive(Debug)]
pub struct ProtocolSpec {
    pub names: ProtocolNames,
    /// Its other names in rules.
    pub aliases: &'static [&'static str],
    /// The names in rules that cover it besides their own protocol, as `http` covers HTTP/2.
    pub covered_by: &'static [&'static str],
    /// For the manual, in Markdown: its usual name, how it is recognised, and what else a user should know.
    pub title: &'static str,
    pub recognised_by: &'static str,
    pub notes: &'static str,
    /// Its own buffers.
    pub buffers: &'static [BufferSpec],
    /// The protocol after whose buffers its own are numbered.
    pub extends: Option<&'static ProtocolSpec>,
    /// Which of that protocol's buffers, and of the common ones, it fills too.
    pub shares: BufferSet,
    pub keywords: &'static [FieldKeyword],
    /// The anomalies that it can raise, as `app-layer-event` spells them.
    pub events: &'static [&'static str],
    pub record: Option<&'static RecordSpec>,
    /// The options of that record. They hold for every protocol with a record of the same name.
    pub log_options: &'static [LogOption],
    /// The limits of its parser that a user may set.
    pub options: &'static [ParserOption],
    pub(crate) frames: Option<&'static FrameSpec>,
    /// Its messages are parsed only if its log is on or a rule reads one of its buffers, and not merely in case
    /// a rule on raw bytes alerts.
    pub is_parsed_on_demand: bool,
    pub(crate) over_tcp: Option<Recognizer>,
    pub(crate) over_udp: Option<Recognizer>,
    /// Starts the parser of a flow that another one has announced.
    pub(crate) when_expected: Option<fn(Expectation) -> Box<dyn Parser>>,
}

impl ProtocolSpec {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self {
            names: ProtocolNames { name, in_snort: name },
            aliases: &[],
            covered_by: &[],
            title: name,
            recognised_by: "",
            notes: "",
            buffers: &[],
            extends: None,
            shares: BufferSet::NONE,
            keywords: &[],
            events: &[],
            record: None,
            log_options: &[],
            options: &[],
            frames: None,
            is_parsed_on_demand: false,
            over_tcp: None,
            over_udp: None,
            when_expected: None,
        }
    }

    /// Whether its flows can be recognised by their content on this transport.
    pub fn is_recognised_over(&self, transport: Transport) -> bool {
        self.recognizer(transport).is_some()
    }

    /// Whether a flow on this transport can have it, by its content or by being announced.
    pub fn may_run_over(&self, transport: Transport) -> bool {
        self.is_recognised_over(transport) || self.when_expected.is_some()
    }

    pub(crate) fn recognizer(&self, transport: Transport) -> Option<&Recognizer> {
        match transport {
            Transport::Tcp => self.over_tcp.as_ref(),
            Transport::Udp => self.over_udp.as_ref(),
        }
    }
}

/// How a protocol is told from others on one transport, and its parser there.
#[derive(Debug)]
pub(crate) struct Recognizer {
    pub probe: fn(Opening<'_>) -> Verdict,
    pub start: fn(Transactions) -> Box<dyn Parser>,
    /// The server ports on which the probe accepts more than elsewhere. It sees one that a user added as the first.
    pub ports: &'static [u16],
    /// On other ports, whether a datagram that it accepts can start with this byte. For a stream the probe
    /// itself says so.
    pub may_start_with: fn(u8) -> bool,
}

impl Recognizer {
    pub const fn new(probe: fn(Opening<'_>) -> Verdict, start: fn(Transactions) -> Box<dyn Parser>) -> Self {
        Self { probe, start, ports: &[], may_start_with: |_| true }
    }

    pub const fn ports(self, ports: &'static [u16]) -> Self {
        Self { ports, ..self }
    }

    pub const fn starting_with(self, may_start_with: fn(u8) -> bool) -> Self {
        Self { may_start_with, ..self }
    }
}

/// A protocol's event. The same one fills its log and its alerts.
#[derive(Debug)]
pub struct RecordSpec {
    pub kind: RecordKind,
    /// What an event covers, for the manual.
    pub help: &'static str,
    pub span: RecordSpan,
    /// By direction, the buffers that it is made from. An internal buffer can carry whatever no rule reads.
    pub buffers: [BufferSet; 2],
    /// Those of them that are too costly to build just in case a flow alerts.
    pub only_for_log: BufferSet,
    /// Those of them that alone make no event.
    pub additions: BufferSet,
}

/// How much of a flow one event covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordSpan {
    /// One message, which is a single part.
    Message,
    /// A request and its response. They follow one another, and their parts give their exact ends.
    Exchange,
    /// A request and its response, which may interleave with others.
    InterleavedExchange,
    /// Both directions of the flow's one transaction.
    Flow,
}

/// The bit of `name` among a protocol's `events`, for [`Sink::wants_event`](crate::output::Sink::wants_event).
pub(crate) const fn event_bit(events: &[&str], name: &str) -> u64 {
    let mut at = 0;
    while !events[at].eq_ignore_ascii_case(name) {
        at += 1;
    }
    1 << at
}
