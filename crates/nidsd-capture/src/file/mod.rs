//! Capture files: pcap and pcapng, plain or compressed.
//!
//! Bytes are read straight into a [`Chunk`], whose frames are spans of them. Only the unfinished record
//! at a chunk's end is copied, to start the next one.

mod chunk;
mod clock;
mod error;
mod folder;
mod format;
mod input;
mod pcap;
mod pcapng;
mod reader;
mod record;
mod writer;

pub use chunk::Chunk;
pub use error::FileError;
pub use folder::capture_files;
pub use reader::{CaptureFile, DEFAULT_MAX_RECORD};
pub use writer::CaptureWriter;
