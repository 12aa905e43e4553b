//! Application bytes in, the buffers that rules and logs read out. Internal: embedders use the `nids` crate.
//!
//! A [`Session`] follows one flow. It recognises the protocol by content, then hands the bytes to that
//! protocol's parser, which appends [`Part`]s of transactions to an [`Output`]. The values are the same however
//! the streams are cut.
//!
//! ```
//! use nidsd_protocols::{Config, Parsed, Session, Transport, http};
//! use nidsd_types::Direction;
//!
//! let config = Config::new(|_| http::buffers::SET);
//! let (mut session, mut parsed) = (Session::new(Transport::Tcp, 80), Parsed::default());
//! session.feed(Direction::ToServer, b"GET /a%20b HTTP/1.0\r\n\r\n", &mut parsed.output(&config));
//!
//! assert_eq!(session.protocol().map(|protocol| protocol.name()), Some("http"));
//! let uri = parsed.fields.iter().find(|field| field.buffer == http::buffers::URI).unwrap();
//! assert_eq!(&parsed.bytes[uri.range()], b"/a b");
//! ```
//!
//! A protocol is a folder with a [`ProtocolSpec`], and a row in `registry.rs`.

mod assembler;
mod ber;
mod buffer;
pub mod common;
mod cotp;
mod expectation;
mod file;
mod foreign;
mod frames;
mod header_text;
mod keyword;
mod large_batch;
mod log_option;
mod message_stream;
mod metered;
mod output;
mod parser;
mod parser_option;
mod preamble;
mod reader;
mod recognition;
mod records;
mod registry;
#[cfg(feature = "samples")]
pub mod sample;
mod session;
mod spec;
mod text;
mod unanswered;
mod value_stream;

pub mod bittorrent_dht;
pub mod dcerpc;
pub mod dhcp;
pub mod dnp3;
pub mod dns;
pub mod doh2;
pub mod enip;
pub mod ftp;
pub mod http;
pub mod http2;
pub mod iec104;
pub mod ike;
pub mod krb5;
pub mod ldap;
pub mod mailbox;
pub mod mdns;
pub mod mms;
pub mod modbus;
pub mod mqtt;
pub mod nfs;
pub mod ntp;
pub mod pgsql;
pub mod pop3;
pub mod quic;
pub mod rdp;
pub mod rfb;
pub mod s7commplus;
pub mod sip;
pub mod smb;
pub mod smtp;
pub mod snmp;
pub mod ssh;
pub mod telnet;
pub mod tftp;
pub mod tls;
pub mod websocket;

pub use buffer::{BufferId, BufferKind, BufferSet, BufferSpec, HexCase, ValueInfo};
pub use expectation::{Expectation, Transport};
pub use file::{FileChange, FileNote, FileService};
pub use frames::{FrameNote, is_frame};
pub use keyword::{FieldKeyword, FieldTest, Syntax};
pub use large_batch::{LargeBatchClaim, LargeBatchLock};
pub use log_option::{LogOption, OptionValues};
pub use nidsd_files::{FileSettings, FileStore, StoreSettings};
pub use output::{Config, Field, Output, Parsed, Part, Piece, ProtocolId, ProtocolLimits};
pub use parser_option::{ParserOption, Parsers};
#[cfg(feature = "samples")]
pub use registry::SAMPLES;
pub use registry::{Buffer, ProtocolSet, field_keywords};
pub use session::{Session, Unrecognised};
pub use spec::{ProtocolSpec, RecordSpan, RecordSpec};
pub use value_stream::{BODY_REACH, OVERLAP};
