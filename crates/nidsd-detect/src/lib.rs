//! Rules compiled into groups and fast patterns, and the checks of candidates.
//! Internal: embedders use the `nids` crate.
//!
//! ```
//! # use std::sync::Arc;
//! # use nidsd_automaton::{Backend, Layout};
//! # use nidsd_detect::{BufferVerifier, Limits, Ruleset, rules_for_buffers, validate_regex};
//! # use nidsd_rules::{Input, LoadOptions, Loader};
//! # use nidsd_types::Direction;
//! let mut loader = Loader::new(LoadOptions { dialect: None, variables: vec![], lint: false, validate_regex });
//! loader.add_text("local", r#"alert tcp any any -> any any (content:"uid="; pcre:"/^0\b/R"; sid:7;)"#);
//! let (rules, _) = rules_for_buffers(loader.finish().rules);
//! let rules = Arc::new(Ruleset::compile(rules, Layout::Auto, None, None)?);
//!
//! let mut backend = nidsd_cpu::CpuMatcher::new(rules.patterns().clone()).backend();
//! let limits = Limits { regex_match_limit: 1000, retry_limit: 10, regex_memory: 1 << 20 };
//! let mut verifier = BufferVerifier::new(rules, limits);
//! verifier.begin(Direction::ToClient);
//! verifier.add(Input::Payload, b"uid=1000 euid=0");
//!
//! // The search finds the fast pattern twice, and the check passes after the second.
//! let mut matches = Vec::new();
//! backend.submit(verifier.batch())?;
//! backend.collect(verifier.batch(), &mut matches)?;
//! assert_eq!(matches.len(), 2);
//! assert!(verifier.verify(&matches).map(|rule| rule.sid).eq([7]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! On traffic, a worker's tracking step fills [`Jobs`] as the [`Ruleset`] directs, a back end searches them, and a
//! [`Verifier`] turns the matches into [`Finding`]s.

mod buffers;
mod check;
mod compile;
mod job;
mod jobs;
mod log_options;
mod logs;
mod regex;
mod reporting;
mod rule_id;
#[cfg(test)]
mod test_rules;
mod verify;

pub use buffers::{BufferVerifier, rules_for_buffers};
pub use check::{DatasetValue, Limits};
pub use compile::{FlowEnds, Question, RegexShares, Ruleset, Watch, lint_fast_patterns};
pub use job::{FlowFacts, Job, Order, PacketJob, Place, Plan, Stamp};
pub use jobs::{Jobs, Tail};
pub use logs::Logs;
pub use regex::{LimitReached, Regexes, relax as regular_part, validate as validate_regex};
pub use reporting::{Reporting, reported_buffers};
pub use rule_id::RuleId;
pub use verify::{
    BufferTap, Clock, Finding, FinishedFlow, NearMiss, RuleAction, RuleCost, TappedMessage, TappedValue,
    Verifier,
};
