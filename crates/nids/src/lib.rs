//! Snort 2, Snort 3 and Suricata rules as a library: packets in, alerts out.
//!
//! Load [`Rules`], compile them into an [`Engine`], and give each thread a [`Scanner`]. For buffers that you
//! have extracted yourself, see [`BufferEngine`]. With the `sensor` feature, `Sensor` adds the threads, the capture
//! and the outputs of the `nidsd` program.
//!
//! ```
//! use nids::{Engine, Frame, LinkType, RulesBuilder, Timestamp};
//!
//! let rules = RulesBuilder::new()
//!     .text("mine.rules", r#"alert udp any any -> any 9 (msg:"a greeting"; content:"hello"; sid:1;)"#)
//!     .load()?;
//! assert!(rules.report().skipped.is_empty());
//! let engine = Engine::builder().build(rules)?;
//!
//! let packet = b"\x45\0\0\x21\0\0\0\0\x40\x11\0\0\x0a\0\0\x01\x0a\0\0\x02\x04\0\0\x09\0\x0d\0\0hello";
//! let mut scanner = engine.scanner()?;
//! scanner.push(Frame::new(LinkType::RAW, Timestamp::from_seconds(1), packet));
//! scanner.finish();
//! let alerts: Vec<_> = scanner.alerts().collect();
//! assert_eq!(alerts[0].signature.message, "a greeting");
//! # Ok::<(), nids::Error>(())
//! ```
#![warn(missing_docs, missing_debug_implementations)]

mod backend;
mod buffers;
mod engine;
mod error;
mod explained;
pub mod matcher;
pub mod output;
mod rules;
mod scanner;
#[cfg(feature = "sensor")]
pub mod sensor;
#[cfg(feature = "settings")]
pub mod settings;
#[cfg(feature = "sensor")]
pub mod split;
#[cfg(feature = "sensor")]
pub mod summary;
mod types;

pub use backend::{Backend, GpuSettings};
pub use buffers::*;
pub use engine::{Engine, EngineBuilder};
pub use error::Error;
pub use explained::*;
pub use nidsd_automaton::Layout;
pub use nidsd_detect::{NearMiss, RuleCost};
pub use nidsd_rules::{
    Diagnostic, Dialect, KeywordHelp, LoadError, Location, Report, RuleLimits, RuleSource, keywords,
    unsupported_keywords,
};
pub use rules::*;
pub use scanner::Scanner;
#[cfg(feature = "sensor")]
pub use sensor::Sensor;
pub use types::*;

/// The application protocols that are recognised, by the names that rules and EVE give them.
pub fn protocols() -> impl Iterator<Item = &'static str> {
    nidsd_protocols::ProtocolId::all().map(|protocol| protocol.name())
}
