//! What is raised: alerts, and the events of the logs.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::ops::Deref;
use std::sync::Arc;

use crate::{Context, Counter, Dropped, Excerpt, FlowEnd, LinkType, MacAddress, Record, Signature, Verdict};

/// One occurrence of a rule. It dereferences to its [`Context`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alert {
    /// The rule that fired.
    pub signature: Arc<Signature>,
    /// Where it fired.
    pub context: Context,
    /// A `pass` rule has matched the same packet, or an earlier one of its flow.
    pub is_passed: bool,
    /// Inline, this rule had the packet dropped.
    pub is_blocked: bool,
    /// Inline, what all rules and policies together made of the packet.
    pub verdict: Option<Box<Verdict>>,
    /// The bytes behind it, if the settings ask for any.
    pub evidence: Option<Box<Evidence>>,
}

impl Alert {
    /// An alert with no evidence.
    pub fn new(signature: Arc<Signature>, context: Context) -> Self {
        Self { signature, context, is_passed: false, is_blocked: false, verdict: None, evidence: None }
    }
}

impl Deref for Alert {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

/// The bytes behind an alert. What the settings don't ask for is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    /// The packet's payload, or the stretch of its stream that rules were looking at.
    pub payload: Vec<u8>,
    /// The frame that completed the match.
    pub packet: Option<(LinkType, Vec<u8>)>,
    /// What the rule's contents and regexes matched.
    pub excerpts: Vec<Excerpt>,
    /// The files of the transaction, as far as they had come.
    pub files: Vec<Record>,
    /// The frame that a rule with `frame` matched in.
    pub frame: Option<Record>,
    /// What JSON datasets say of the matched values: each key, with a JSON object on one line.
    pub context: Vec<(Arc<str>, Arc<str>)>,
}

impl Evidence {
    fn memory(&self) -> usize {
        let excerpts = self.excerpts.iter().map(|excerpt| size_of::<Excerpt>() + excerpt.bytes.len());
        let packet = self.packet.as_ref().map_or(0, |packet| packet.1.len());
        self.payload.len()
            + packet
            + excerpts.chain(self.files.iter().chain(&self.frame).map(Record::memory)).sum::<usize>()
    }
}

/// That some of a flow was not inspected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anomaly {
    /// The counter that grew. Its [`blind_spot`](Counter::blind_spot) says what happened.
    pub counter: Counter,
    /// The rule whose check was stopped, if one was.
    pub signature: Option<Arc<Signature>>,
}

/// Something on the wire that breaks its protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// Where it was found.
    pub layer: Layer,
    /// Its name in `decode-event`, `stream-event` or `app-layer-event`, such as `ipv4.trunc_pkt`.
    pub name: Cow<'static, str>,
    /// The start of the frame, if the settings ask for it.
    pub packet: Option<(LinkType, Vec<u8>)>,
}

impl Violation {
    /// One with no frame.
    pub fn new(layer: Layer, name: impl Into<Cow<'static, str>>) -> Self {
        Self { layer, name: name.into(), packet: None }
    }
}

/// Where a [`Violation`] was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// In one packet's headers.
    Packet,
    /// In a TCP connection.
    Stream,
    /// In an application protocol's message.
    Application,
}

/// An ARP message for IPv4 over Ethernet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arp {
    /// 1 for a request and 2 for a reply.
    pub operation: u16,
    /// The sender's addresses.
    pub sender: (MacAddress, Ipv4Addr),
    /// The target's addresses.
    pub target: (MacAddress, Ipv4Addr),
}

/// One line of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A rule has matched.
    Alert(Alert),
    /// A protocol's transaction or one of its frames, which [`Context::record`] holds.
    Transaction(Context),
    /// A file has ended. [`Context::record`] holds the transaction that carried it.
    File(Context, Record),
    /// A flow has ended.
    Flow(Context, FlowEnd),
    /// The same, for the one direction that [`Context::direction`] names.
    Netflow(Context, FlowEnd),
    /// A limit has cut a flow's inspection short.
    Anomaly(Context, Anomaly),
    /// A protocol was broken. EVE calls this an anomaly too.
    Violation(Context, Violation),
    /// A `pcre` has captured something for a packet, which [`Context::variables`] holds.
    Metadata(Context),
    /// An ARP message.
    Arp(Context, Arp),
    /// A frame that a rule's `tag` asked for.
    Packet(Context, LinkType, Vec<u8>),
    /// Inline, a packet was dropped.
    Drop(Context, Box<Dropped>),
}

macro_rules! context_of {
    ($event:expr) => {
        match $event {
            Self::Alert(Alert { context, .. })
            | Self::Transaction(context)
            | Self::Metadata(context)
            | Self::File(context, _)
            | Self::Flow(context, _)
            | Self::Netflow(context, _)
            | Self::Anomaly(context, _)
            | Self::Violation(context, _)
            | Self::Arp(context, _)
            | Self::Drop(context, _)
            | Self::Packet(context, ..) => context,
        }
    };
}

impl Event {
    /// Where and when it happened.
    pub fn context(&self) -> &Context {
        context_of!(self)
    }

    /// As [`Self::context`], to change.
    pub fn context_mut(&mut self) -> &mut Context {
        context_of!(self)
    }

    /// Its `event_type` in EVE.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Alert(_) => "alert",
            Self::Transaction(context) => context.record.as_ref().map_or("unknown", Record::name),
            Self::File(..) => "fileinfo",
            Self::Flow(..) => "flow",
            Self::Netflow(..) => "netflow",
            Self::Anomaly(..) | Self::Violation(..) => "anomaly",
            Self::Metadata(_) => "metadata",
            Self::Arp(..) => "arp",
            Self::Packet(..) => "packet",
            Self::Drop(..) => "drop",
        }
    }

    /// Roughly how many heap bytes it holds.
    pub fn memory(&self) -> usize {
        let own = match self {
            Self::Alert(alert) => alert.evidence.as_deref().map_or(0, Evidence::memory),
            Self::File(_, file) => file.memory(),
            Self::Packet(.., frame) => frame.len(),
            _ => 0,
        };
        own + self.context().record.as_ref().map_or(0, Record::memory)
    }

    /// The alert, if it is one.
    pub fn into_alert(self) -> Option<Alert> {
        if let Self::Alert(alert) = self { Some(alert) } else { None }
    }
}
