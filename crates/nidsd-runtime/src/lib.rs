//! The threads, sources and outputs around the engine. Internal: embedders use `nids::Sensor`.
//!
//! A [`FileScan`] reads capture files, and a [`LiveCapture`] watches interfaces. Both run the one loop in `worker`
//! on each of their threads, and differ only in the `Source` that feeds it. What the workers find goes through the
//! ordered stage to each [`Output`].
//!
//! ```
//! use nidsd_output::Format;
//! use nidsd_runtime::{Captures, Destination, Output, OutputSettings};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("monday.pcap"), [0; 24])?;
//! assert_eq!(Captures::list([folder.path()]).total_bytes(), Some(24));
//!
//! let log = folder.path().join("eve.json");
//! Output::open(OutputSettings::new(Destination::File(log.clone()), Format::Eve))?;
//! assert!(log.exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![warn(missing_docs, missing_debug_implementations)]

mod blindness;
mod error;
mod events;
mod file;
mod live;
mod memory;
mod observer;
mod output;
mod setup;
mod stats;
mod worker;

pub use blindness::Blindness;
pub use error::SensorError;
pub use file::{AlertPcapFile, Captures, FileScan, Grouping, ScanSettings, split};
pub use live::{
    Checkup, InterfaceProblem, LiveCapture, LiveControl, LiveSettings, Reorder, Severity, TunedCard,
    check_interface,
};
pub use nidsd_types::{counted, grouped};
pub use observer::{Notice, Observer};
pub use output::{BrokerUrl, Destination, Output, OutputSettings, Syslog};
pub use setup::{Detection, EventHandler, Setup, default_workers};
pub use stats::{InterfaceCounts, RuleAlerts, RunStats, Snapshot};
