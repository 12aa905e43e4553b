//! What rules do inline.

use std::sync::Arc;

use nidsd_types::{RangeSet, Reject};

use crate::dialect::Dialect;
use crate::rule::Track;

/// What a match drops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Packet,
    /// The rest of the flow too, unless the match is in the payload of a packet that is in no stream.
    Connection,
    Flow,
}

/// What a `drop` rule or the like does inline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blocking {
    pub extent: Extent,
    pub reject: Option<Reject>,
}

impl Blocking {
    /// That of an action, in lower case. In Suricata, the rest of the rule may widen it.
    pub(crate) fn of(action: &str, dialect: Dialect) -> Option<Self> {
        let extent = if dialect == Dialect::Snort2 { Extent::Connection } else { Extent::Packet };
        let (extent, reject) = match action {
            "drop" | "sdrop" => (extent, None),
            "block" => (Extent::Flow, None),
            "reject" | "react" if dialect != Dialect::Suricata => (Extent::Flow, Some(Reject::Both)),
            "reject" | "react" | "rejectsrc" => (extent, Some(Reject::Sender)),
            "rejectdst" => (extent, Some(Reject::Receiver)),
            "rejectboth" => (extent, Some(Reject::Both)),
            _ => return None,
        };
        Some(Self { extent, reject })
    }
}

/// The action that a [`RateFilter`] gives its rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewAction {
    Alert,
    Pass,
    Block { blocking: Blocking, alerts: bool },
}

/// After more than `count` matches in `seconds`, the rule has another action for `timeout` seconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RateFilter {
    pub track: Track,
    pub count: u32,
    pub seconds: u32,
    pub timeout: u32,
    pub action: NewAction,
    /// Snort's `apply_to`: the tracked hosts that it is for.
    pub hosts: Option<Arc<RangeSet<u128>>>,
}
