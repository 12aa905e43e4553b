//! The types that nidsd's stages share. Internal: embedders use the `nids` crate.
//!
//! ```
//! use nidsd_types::{Address, Endpoint, FlowKey, ip_protocol};
//!
//! let client = Endpoint { address: Address::v4(0x0a00_0001), port: 40_000 };
//! let server = Endpoint { address: Address::v4(0x0a00_0002), port: 80 };
//! let (request, _) = FlowKey::new(ip_protocol::TCP, client, server, 0);
//! let (reply, _) = FlowKey::new(ip_protocol::TCP, server, client, 0);
//! assert_eq!(request, reply);
//! ```

mod context;
mod counters;
mod event;
mod excerpt;
mod flow;
mod flow_summary;
mod frame;
pub mod grammar;
mod log_options;
mod packet_event;
mod prefetch;
mod range_set;
mod record;
mod signature;
mod slots;
mod text;
mod time;
mod verdict;

pub use context::{
    AppProtocol, Context, Ether, FlowTotals, FlowVariable, MacAddress, Origin, ProtocolNames, Tunnel,
    VariableValue,
};
pub use counters::{Counter, Counters};
pub use event::{Alert, Anomaly, Arp, Event, Evidence, Layer, Violation};
pub use excerpt::Excerpt;
pub use flow::{Address, Direction, Directions, Endpoint, FlowKey, ip_protocol};
pub use flow_summary::{EndReason, FlowEnd, FlowStage, FlowSummary, SenderSummary, TcpState};
pub use frame::{Frame, LinkType};
pub use log_options::{LogOptions, RecordOptions};
pub use packet_event::{PacketEvent, PacketEvents};
pub use prefetch::prefetch;
pub use range_set::{Element, RangeSet};
pub use record::{Record, RecordKind, RecordValues, RecordWriter};
pub use signature::{Signature, Target};
pub use slots::reserve_slots;
pub use text::{counted, grouped};
pub use time::Timestamp;
pub use verdict::{DropReason, Dropped, Mark, Reject, Verdict};
