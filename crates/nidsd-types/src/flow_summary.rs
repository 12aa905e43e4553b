//! What a flow's last event says of it.

use crate::AppProtocol;

/// Why a flow ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    /// It was silent for too long.
    Timeout,
    /// A new connection, or another protocol over UDP, took its ports.
    Reused,
    /// Its memory was needed.
    Evicted,
    /// The input ended.
    Shutdown,
}

/// How far a flow had come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowStage {
    /// It had no answer, or no complete handshake.
    New,
    /// It was open.
    Established,
    /// It had a FIN each way, or a reset.
    Closed,
}

/// A flow, at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowEnd {
    /// How far it had come.
    pub stage: FlowStage,
    /// Why it ended.
    pub reason: EndReason,
    /// Whether an alert was raised on it.
    pub has_alerted: bool,
    /// What else it showed.
    pub summary: FlowSummary,
}

/// What a flow's packets showed, taken together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlowSummary {
    /// What each end sent, by [`Direction::index`](crate::Direction::index).
    pub senders: [SenderSummary; 2],
    /// For TCP, where a connection was seen.
    pub tcp_state: Option<TcpState>,
    /// For ESP, the security parameters index.
    pub spi: Option<u32>,
    /// The protocol that its server answered in, if that is not the flow's.
    pub server_protocol: Option<AppProtocol>,
    /// How many transactions its protocol had.
    pub transactions: u32,
    /// One end sent at the rate of an elephant.
    pub is_elephant: bool,
    /// Its bytes were in no protocol that nidsd knows.
    pub is_unrecognised: bool,
    /// A `pass` rule ended its inspection.
    pub is_passed: bool,
    /// Inline, a rule or a policy had the rest of it dropped.
    pub is_dropped: bool,
}

/// What one end of a flow sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SenderSummary {
    /// Every TCP flag that it set.
    pub tcp_flags: u8,
    /// The least and the greatest TTL of its packets.
    pub hop_limits: Option<(u8, u8)>,
    /// The type and code of its first ICMP message.
    pub icmp: Option<(u8, u8)>,
    /// Some of its stream was never seen.
    pub has_gap: bool,
    /// Some of its segments came 256 KiB or more ahead of their turn.
    pub has_distant_segment: bool,
}

/// A TCP connection's state. As in Suricata, a close is named from the server's side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum TcpState {
    SynSent,
    SynReceived,
    Established,
    FinWait1,
    FinWait2,
    TimeWait,
    CloseWait,
    LastAck,
    Closed,
}
