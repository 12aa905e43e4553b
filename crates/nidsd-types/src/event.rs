use std::net::SocketAddr;
use std::sync::Arc;

use crate::{AppProtocol, Direction, Timestamp};

/// Which end of the alerting packet a rule names as the victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The sender.
    Source,
    /// The receiver.
    Destination,
}

/// What an alert says of its rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The generator id, 1 for ordinary rules.
    pub gid: u32,
    /// The rule's id.
    pub sid: u32,
    /// The rule's revision.
    pub rev: u32,
    /// The rule's `msg`.
    pub message: String,
    /// The description of the rule's `classtype`, or empty.
    pub category: Arc<str>,
    /// The priority; 1 is the most urgent.
    pub severity: u8,
    /// The rule's `target`.
    pub target: Option<Target>,
    metadata: String,
}

impl Signature {
    /// The rule's `metadata`, as keys and values in the rule's order.
    pub fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata.split(',').filter_map(|entry| {
            let (key, value) = entry.trim().split_once(' ')?;
            Some((key, value.trim_start()))
        })
    }

    /// Adds the comma-separated entries of one `metadata` option.
    pub fn add_metadata(&mut self, entries: &str) {
        if !self.metadata.is_empty() {
            self.metadata.push(',');
        }
        self.metadata.push_str(entries);
    }
}

/// One occurrence of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alert {
    /// The rule that fired.
    pub signature: Arc<Signature>,
    /// The time of the packet that completed the match.
    pub time: Timestamp,
    /// That packet's place in the input, from 1.
    pub packet_number: u64,
    /// That packet's [`Frame::input`](crate::Frame::input).
    pub input: u16,
    /// The same for all alerts of a flow, and below 2^51 so that JavaScript keeps it whole.
    pub flow_id: u64,
    /// The IP protocol number.
    pub protocol: u8,
    /// The sender. The port is 0 for protocols that have none.
    pub source: SocketAddr,
    /// The receiver.
    pub destination: SocketAddr,
    /// Which way the matching bytes travelled.
    pub direction: Direction,
    /// The flow's application protocol, if it was recognised.
    pub app_protocol: Option<AppProtocol>,
    /// The transaction's place in its flow, from 0, for rules on protocol buffers.
    pub transaction: Option<u64>,
    /// The ICMP type and code.
    pub icmp: Option<(u8, u8)>,
    /// The packet's VLAN ids, outermost first.
    pub vlan: Vec<u16>,
}

impl Alert {
    /// An alert that knows only its rule and endpoints. The engine fills in the rest.
    pub fn new(signature: Arc<Signature>, protocol: u8, source: SocketAddr, destination: SocketAddr) -> Self {
        Self {
            signature,
            time: Timestamp::default(),
            packet_number: 0,
            input: 0,
            flow_id: 0,
            protocol,
            source,
            destination,
            direction: Direction::ToServer,
            app_protocol: None,
            transaction: None,
            icmp: None,
            vlan: Vec::new(),
        }
    }
}
