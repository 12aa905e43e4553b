//! What becomes of a frame inline.

use std::sync::Arc;

use crate::{Counter, Signature};

/// What is to become of one frame. The default forwards it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Why it must not be forwarded.
    pub drop: Option<DropReason>,
    /// Who is to get a TCP reset or an ICMP error for it.
    pub reject: Option<Reject>,
    /// What `nfq_set_mark` asks for.
    pub mark: Option<Mark>,
}

impl Verdict {
    /// Whether the frame goes on.
    pub fn forwards(&self) -> bool {
        self.drop.is_none()
    }

    /// Both verdicts at once. The first reason stands.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let reject = match (self.reject, other.reject) {
            (Some(own), Some(other)) if own != other => Some(Reject::Both),
            (own, other) => own.or(other),
        };
        let mark = match (self.mark, other.mark) {
            (Some(own), Some(other)) => {
                Some(Mark { value: other.apply(own.apply(0)), mask: own.mask | other.mask })
            }
            (own, other) => own.or(other),
        };
        Self { drop: self.drop.or(other.drop), reject, mark }
    }
}

impl From<DropReason> for Verdict {
    fn from(reason: DropReason) -> Self {
        Self { drop: Some(reason), ..Self::default() }
    }
}

/// Which ends of a dropped frame are told of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reject {
    /// The one that sent it.
    Sender,
    /// The one that it was for.
    Receiver,
    /// Each of them.
    Both,
}

impl Reject {
    /// Whether the frame's sender is told.
    pub fn to_sender(self) -> bool {
        self != Self::Receiver
    }

    /// Whether its receiver is.
    pub fn to_receiver(self) -> bool {
        self != Self::Sender
    }
}

/// A change to a packet's netfilter mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The new bits.
    pub value: u32,
    /// Which of them count.
    pub mask: u32,
}

impl Mark {
    /// The mark that follows `old`.
    pub fn apply(self, old: u32) -> u32 {
        old & !self.mask | self.value & self.mask
    }
}

macro_rules! drop_reasons {
    ($($variant:ident $name:literal $counter:ident $help:literal;)*) => {
        /// Why a frame is dropped.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum DropReason {
            $(#[doc = $help] $variant,)*
        }

        impl DropReason {
            /// Its name in EVE's `drop.reason`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What counts the frames that are dropped for it.
            pub fn counter(self) -> Counter {
                match self { $(Self::$variant => Counter::$counter,)* }
            }
        }
    };
}

drop_reasons! {
    Rule "rules" DropsForRules "A rule matched it, or an earlier copy of its bytes.";
    RateFilter "threshold detection_filter" DropsForRateFilter "A `rate_filter` made a rule drop it.";
    BlockedFlow "flow drop" DropsForFlow "A rule has blocked its flow.";
    ClosedFlow "exception policy flow drop" DropsForClosedFlow "A policy has closed its flow.";
    Checksum "decode error" DropsForChecksum "Its checksum is wrong, so it was not inspected.";
    Stream "stream error" DropsForStream "Its bytes differ from those inspected, or lie outside its stream.";
    Fragment "defrag error" DropsForFragment "Its receiver could join it into a datagram that was not inspected.";
    FlowTable "flow memcap" DropsForFlowTable "There was no room for its flow.";
    Memory "stream memcap" DropsForMemory "Its flow has reached a limit on memory.";
    Work "work limit" DropsForWork "Its flow has reached a limit on work.";
    Depth "stream depth" DropsForDepth "Its flow has gone past the bytes that are inspected.";
    Midstream "stream midstream" DropsForMidstream "Its connection's handshake was not seen.";
    Unparsed "applayer error" DropsForUnparsed "Its protocol's parser could not follow it.";
    Urgent "stream urgent" DropsForUrgent "It has urgent data.";
}

impl DropReason {
    /// Whether a rule asked for the drop, rather than a policy.
    pub fn is_by_rule(self) -> bool {
        matches!(self, Self::Rule | Self::RateFilter | Self::BlockedFlow)
    }
}

/// What a `drop` event says of its packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// What became of it.
    pub verdict: Verdict,
    /// The rule that dropped it, if one matched it.
    pub signature: Option<Arc<Signature>>,
    /// No earlier packet of its flow was dropped in its direction.
    pub is_first: bool,
    /// Its IP header and its transport header. Both are empty if it has none.
    pub headers: [Vec<u8>; 2],
}

impl Dropped {
    /// One with no rule, that is not its flow's first.
    pub fn new(verdict: Verdict, headers: [Vec<u8>; 2]) -> Self {
        Self { verdict, signature: None, is_first: false, headers }
    }
}
