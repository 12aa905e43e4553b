//! What is done inline where rules can't decide.

use nidsd_types::{Counter, Counters, DropReason, Reject, Verdict};

use super::{PacketAction, Scope};

/// What becomes of traffic that can't be fully inspected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// It is forwarded, and inspected as far as it can be.
    Open,
    /// Its flow is forwarded, and no rule applies to it any more.
    Pass,
    /// The packet is dropped.
    DropPacket,
    /// The packet and the rest of its flow are dropped.
    Closed,
    /// The same, and the packet's sender gets a reset or an ICMP error.
    Reject,
}

impl Policy {
    /// Whether the packet at hand is dropped.
    pub fn drops(self) -> bool {
        !matches!(self, Self::Open | Self::Pass)
    }
}

/// A kind of rule, for [`Inline::action_order`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ActionKind {
    Pass,
    Drop,
    Reject,
    Alert,
}

/// The settings of an engine that gives verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inline {
    /// Frames come faster than they can be inspected. Any policy that drops has all of them inspected or lost.
    pub overload: Policy,
    /// The flow table is full. If it is open, the flow nearest its end makes room.
    pub flow_table: Policy,
    /// A flow holds too many bytes or holes, or there are too many fragments.
    pub memory: Policy,
    /// A rule that drops, a decompressor or a parser has reached its limit, or tunnels are too deep.
    pub work: Policy,
    /// A flow goes on past `stream_depth` or `body_limit`.
    pub depth: Policy,
    /// A TCP connection's handshake was not seen.
    pub midstream: Policy,
    /// A protocol's parser can't follow some bytes.
    pub unparsed: Policy,
    /// A segment has urgent data, which hosts read in different ways.
    pub urgent: Policy,
    /// The order in which the rules that match one packet act. Those after a `pass` don't.
    pub action_order: [ActionKind; 4],
    /// Treat the same endpoints at different depths of tunnels as different flows.
    pub tunnel_tracking: bool,
}

impl Default for Inline {
    fn default() -> Self {
        Self {
            overload: Policy::Open,
            flow_table: Policy::Open,
            memory: Policy::Closed,
            work: Policy::Closed,
            depth: Policy::Open,
            midstream: Policy::Open,
            unparsed: Policy::Open,
            urgent: Policy::Open,
            tunnel_tracking: false,
            action_order: [ActionKind::Pass, ActionKind::Drop, ActionKind::Reject, ActionKind::Alert],
        }
    }
}

/// A case in which traffic can't be fully inspected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exception {
    FlowTable,
    Memory,
    Work,
    Depth,
    Midstream,
    Unparsed,
    Urgent,
}

impl Inline {
    /// Counts the case, and gives what its policy makes of it.
    pub(crate) fn apply(&self, exception: Exception, counters: &mut Counters) -> Option<PacketAction> {
        let (policy, reason, counter) = match exception {
            Exception::FlowTable => (self.flow_table, DropReason::FlowTable, Counter::FlowTableExceptions),
            Exception::Memory => (self.memory, DropReason::Memory, Counter::MemoryExceptions),
            Exception::Work => (self.work, DropReason::Work, Counter::WorkExceptions),
            Exception::Depth => (self.depth, DropReason::Depth, Counter::DepthExceptions),
            Exception::Midstream => (self.midstream, DropReason::Midstream, Counter::MidstreamExceptions),
            Exception::Unparsed => (self.unparsed, DropReason::Unparsed, Counter::UnparsedExceptions),
            Exception::Urgent => (self.urgent, DropReason::Urgent, Counter::UrgentExceptions),
        };
        counters[counter] += 1;
        let reject = (policy == Policy::Reject).then_some(Reject::Sender);
        let verdict = Verdict { drop: policy.drops().then_some(reason), reject, mark: None };
        match policy {
            Policy::Open => None,
            Policy::DropPacket => Some(PacketAction { verdict, scope: Scope::Bytes }),
            Policy::Pass | Policy::Closed | Policy::Reject => {
                Some(PacketAction { verdict, scope: Scope::Flow })
            }
        }
    }
}
