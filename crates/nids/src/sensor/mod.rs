//! A whole sensor: workers on every core, capture files or interfaces in, and outputs.
//!
//! ```
//! use nids::output::Format;
//! use nids::sensor::{Captures, Destination, Output, OutputSettings, ScanSettings};
//! use nids::{Counter, Engine, RulesBuilder, Sensor};
//!
//! # std::env::set_current_dir("../..")?;
//! let engine = Engine::builder().build(RulesBuilder::new().path("rules/starter.rules").load()?)?;
//! let stats = Sensor::builder(engine)
//!     .output(Output::open(OutputSettings::new(Destination::StandardOutput, Format::Fast))?)
//!     .observer(|notice| eprintln!("{notice}"))
//!     .open_files(ScanSettings::new(Captures::list(["examples/demo.pcap"])))?
//!     .run();
//! assert!(stats.failure.is_none() && stats.counters[Counter::Alerts] > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For interfaces, build the engine with [`live`](crate::EngineBuilder::live), call
//! [`open_interfaces`](SensorBuilder::open_interfaces), and take a [`Control`] to stop the run or reload its rules.
//! A sensor prints nothing, handles no signal and starts no process.

mod builder;
mod control;
mod run;

pub use builder::SensorBuilder;
pub use control::Control;
pub use nidsd_capture::file::CaptureWriter;
pub use nidsd_capture::live::Method;
pub use nidsd_capture::{Filter, FilterError};
pub use nidsd_pinner::card::Tuning;
pub use nidsd_pinner::{SpillPolicy, at_low_priority};
pub use nidsd_runtime::{
    AlertPcapFile, Blindness, BrokerUrl, Captures, Checkup, Destination, Grouping, InterfaceCounts,
    InterfaceProblem, LiveSettings, Notice, Observer, Output, OutputSettings, Reorder, RuleAlerts, RunStats,
    ScanSettings, SensorError, Severity, Snapshot, Syslog, TunedCard, check_interface, counted,
    default_workers, grouped,
};
pub use run::Sensor;
