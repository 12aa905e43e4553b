//! The words that nidsd's stages share. Internal: embedders use the `nids` crate.

mod buffer;
mod context;
mod counters;
mod event;
mod flow;
mod frame;
mod packet_event;
mod prefetch;
mod slots;
mod time;

pub use buffer::{AppProtocol, Buffer, BufferKind, BufferSet, ValueInfo};
pub use context::{Context, Fields, FlowTotals};
pub use counters::{Counter, Counters};
pub use event::{Alert, EndReason, Event, Evidence, Excerpt, FlowEnd, FlowStage, Signature, Target};
pub use flow::{Address, Direction, Directions, Endpoint, FlowKey, ip_protocol};
pub use frame::{Frame, LinkType};
pub use packet_event::{PacketEvent, PacketEvents};
pub use prefetch::prefetch;
pub use slots::reserve_slots;
pub use time::Timestamp;
