//! The flow table, IP fragments and TCP streams. Internal: embedders use the `nids` crate.

mod flow_index;
mod flow_table;
mod fragments;
mod pieces;
mod stream;

pub use flow_index::FlowHash;
pub use flow_table::{FlowTable, Slot};
pub use fragments::Defragmenter;
pub use pieces::OverlapPolicy;
pub use stream::{Arrival, Delivery, Stream};
