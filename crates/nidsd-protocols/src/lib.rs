//! Application bytes in, named rule buffers out. Internal: embedders use the `nids` crate.
//!
//! A [`Session`] follows one flow. It recognises the protocol by content, then hands the bytes to that
//! protocol's parser, which appends [`Part`]s of transactions to an [`Output`]. The parts are the same
//! however the streams are cut. A protocol is one module and one row of `registry::PROTOCOLS`.

mod assembler;
mod blocks;
mod body_buffer;
mod dcerpc;
mod dns;
mod expectation;
mod file;
mod ftp;
mod header_text;
mod http;
mod http2;
mod mailbox;
mod metered;
mod output;
mod parser;
mod preamble;
mod quic;
mod reader;
mod records;
mod registry;
mod session;
mod sip;
mod smb;
mod smtp;
mod ssh;
mod text;
mod tls;

pub use body_buffer::SMALLEST_BODY_WINDOW;
pub use dns::{DnsRecord, DnsSummary};
pub use expectation::Expectation;
pub use output::{Config, Field, Output, Part, ProtocolLimits};
pub use registry::guess_direction;
pub use session::Session;
