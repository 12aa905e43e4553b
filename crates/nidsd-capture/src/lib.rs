//! Frames from capture files, AF_XDP queues and AF_PACKET rings. Internal to nidsd.
//!
//! ```
//! use nidsd_capture::file::{CaptureFile, Chunk};
//!
//! # std::env::set_current_dir("../..")?;
//! let (mut capture, mut chunk) = (CaptureFile::open("examples/demo.pcap".as_ref())?, Chunk::default());
//! let mut bytes = 0;
//! // A chunk holds many frames, which borrow its buffer.
//! while capture.read(&mut chunk)? {
//!     bytes += chunk.frames().map(|frame| frame.bytes.len()).sum::<usize>();
//! }
//! assert!(bytes > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod file;
mod filter;
#[cfg(target_os = "linux")]
pub mod live;

#[cfg(target_os = "linux")]
pub use filter::LiveFilter;
pub use filter::{Filter, FilterError};
