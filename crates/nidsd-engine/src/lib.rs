//! Frames in, alerts out, with no I/O, threads or clock. Internal: embedders use the `nids` crate.
//!
//! An [`Intake`] numbers and decodes frames. Each packet goes to the [`Worker`] that owns its address pair,
//! and all workers' findings go through one [`OrderedStage`].

mod budget;
mod clock;
mod intake;
mod ordered;
mod profile;
mod settings;
mod track;
mod worker;

pub use budget::{Allowances, Budget};
pub use intake::{Admitted, Intake, PacketMeta};
pub use nidsd_detect::{Finding, FinishedFlow, Logs, Order, Reporting};
pub use nidsd_protocols::ProtocolLimits;
pub use nidsd_reassembly::OverlapPolicy;
pub use ordered::{Merger, OrderedStage};
pub use profile::Profile;
pub use settings::{Checksums, Settings, Timeouts};
pub use worker::{DetectEngine, Worker};
