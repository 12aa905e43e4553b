//! Rules compiled into groups and fast patterns, and the checks of candidates.
//! Internal: embedders use the `nids` crate.
//!
//! A worker's tracking step fills [`Jobs`] as the [`Ruleset`] directs, a back end searches them, and a
//! [`Verifier`] turns the matches into [`Finding`]s.

mod buffers;
mod check;
mod compile;
mod jobs;
mod regex;
mod reporting;
mod verify;

pub use buffers::{BufferVerifier, rules_for_buffers};
pub use compile::{Plan, RegexShares, RuleId, Ruleset};
pub use jobs::{FlowFacts, Job, Jobs, Order, PacketJob, Place, Stamp, Tail};
pub use regex::{LimitReached, Regexes, validate as validate_regex};
pub use reporting::{Logs, Reporting, reported_buffers};
pub use verify::{Clock, Finding, FinishedFlow, Limits, NearMiss, RuleCost, Verifier};
