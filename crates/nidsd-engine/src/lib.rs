//! Frames in, alerts out, with no I/O, threads or clock. Internal: embedders use the `nids` crate.
//!
//! ```
//! # use std::sync::Arc;
//! # use nidsd_detect::{Ruleset, validate_regex};
//! # use nidsd_engine::{Budget, DetectEngine, Intake, OrderedStage, Settings, Worker};
//! # use nidsd_rules::{LoadOptions, Loader};
//! # use nidsd_testkit::traffic::{Capture, Connection, end};
//! # let connection = Connection::new(end("10.0.0.1:40000"), end("10.0.0.2:21"));
//! let mut loader = Loader::new(LoadOptions { dialect: None, variables: vec![], lint: false, validate_regex });
//! loader.add_text("local", r#"alert tcp any any -> any 21 (content:"USER root"; sid:7;)"#);
//! let loaded = loader.finish();
//! let rules = Arc::new(Ruleset::compile(loaded.rules, Default::default(), None, None)?);
//! let backend = Box::new(nidsd_cpu::CpuMatcher::new(rules.patterns().clone()).backend());
//! let engine = DetectEngine { rules, home_net: loaded.home_net, backend, fallback: None };
//!
//! let settings = Settings::default();
//! let mut intake = Intake::new(&settings);
//! let mut worker = Worker::new(engine, &settings, Budget::new(&settings).share(1), None);
//! for frame in Capture::of(connection.talk(&["USER root\r\n"])).frames() {
//!     intake.admit(frame, |packet| worker.inspect(packet));
//! }
//! worker.finish();
//! let events = OrderedStage::new(&settings).decide_all(worker.take_findings().drain(..));
//! assert!(events.into_iter().map(|event| event.into_alert().unwrap().signature.sid).eq([7]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Intake`] numbers and decodes frames. Each packet goes to the [`Worker`] that owns its address pair,
//! and all workers' findings go through one [`OrderedStage`].

mod budget;
mod clock;
mod inline;
mod intake;
mod ordered;
mod profile;
mod settings;
mod track;
mod worker;

pub use budget::{Allowances, Budget};
pub use inline::{ActionKind, Inline, Policy};
pub use intake::{Admitted, Intake, PacketMeta};
pub use nidsd_detect::{Finding, FinishedFlow, Logs, Order, Reporting};
pub use nidsd_packet::{TunnelPorts, Undecoded};
pub use nidsd_protocols::{
    FileSettings, FileStore, LogOption, OptionValues, ParserOption, Parsers, ProtocolLimits, StoreSettings,
    Transport,
};
pub use nidsd_reassembly::OverlapPolicy;
pub use ordered::{Merger, OrderedStage, SavedDataset};
pub use profile::Profile;
pub use settings::{Checksums, Settings, Timeouts};
pub use worker::{DetectEngine, Worker};
