//! The settings that go into an engine, and the events and counters that come out.

pub use nidsd_engine::{
    ActionKind, Checksums, FileSettings, FileStore, FinishedFlow, Inline, LogOption, Logs, OptionValues,
    OverlapPolicy, ParserOption, Parsers, Policy, Profile, ProtocolLimits, Reporting, SavedDataset, Settings,
    StoreSettings, Timeouts, Transport, TunnelPorts, Undecoded,
};
pub use nidsd_types::{
    Alert, Anomaly, AppProtocol, Arp, Context, Counter, Counters, Direction, DropReason, Dropped, EndReason,
    Ether, Event, Evidence, Excerpt, FlowEnd, FlowStage, FlowSummary, FlowTotals, FlowVariable, Frame, Layer,
    LinkType, LogOptions, MacAddress, Mark, Origin, Record, RecordOptions, RecordWriter, Reject,
    SenderSummary, Signature, Target, TcpState, Timestamp, Tunnel, VariableValue, Verdict, Violation,
};
