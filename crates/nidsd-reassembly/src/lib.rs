//! The flow table, IP fragments and TCP streams. Internal: embedders use the `nids` crate.
//!
//! ```
//! use nidsd_reassembly::{Arrival, Delivery, OverlapPolicy, Stream};
//!
//! let (mut stream, policy) = (Stream::default(), OverlapPolicy::default());
//! stream.start_at(1000);
//!
//! // The second segment arrives first, and waits for the bytes before it.
//! assert_eq!(stream.accept(1004, b"/index", policy), Arrival::Stored { repeated: 0 });
//! assert_eq!(stream.next_delivery(), None);
//!
//! stream.accept(1000, b"GET ", policy);
//! assert_eq!(stream.next_delivery(), Some(Delivery::Bytes(b"GET /index"[..].into())));
//! ```

mod flow_index;
mod flow_table;
mod fragments;
mod monitor;
mod pieces;
mod sent_bytes;
mod stream;

pub use flow_index::FlowHash;
pub use flow_table::{FlowTable, Slot};
pub use fragments::{DatagramKey, Defragmenter};
pub use monitor::TcpMonitor;
pub use pieces::OverlapPolicy;
pub use sent_bytes::SentBytes;
pub use stream::{Arrival, Delivery, FURTHEST_AHEAD, Stream};
