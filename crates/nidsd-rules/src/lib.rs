//! Snort 2, Snort 3 and Suricata rules in, one neutral form out. Internal: embedders use the `nids` crate.
//!
//! A rule's way: [`source`] cuts files into statements, `syntax` cuts a statement into header and
//! options, `dialect` and `evidence` decide how to read them, and `keywords` lower each option into a [`Rule`].

mod alert_filters;
mod builder;
mod check;
mod classification;
mod describe;
mod dialect;
mod directives;
mod evidence;
mod header;
mod keywords;
mod limits;
mod lint;
mod loader;
mod lowering;
mod report;
mod rule;
mod rule_states;
mod settle;
mod source;
mod syntax;
mod unknown_state;
mod variables;

pub use check::{
    Asn1, ByteRead, Check, Comparison, Content, Encoding, JumpFrom, MathOperator, RegexSource, Transform,
    Value,
};
pub use dialect::Dialect;
pub use keywords::{KeywordHelp, keywords};
pub use limits::RuleLimits;
pub use loader::{LoadError, LoadOptions, Loaded, Loader, RegexValidator};
pub use nidsd_types::RangeSet;
pub use report::{Diagnostic, Location, Report, RuleSource};
pub use rule::*;
pub use source::decode_text;
pub use variables::check_variables;
