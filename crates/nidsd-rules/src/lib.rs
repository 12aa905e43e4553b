//! Snort 2, Snort 3 and Suricata rules in, one neutral form out. Internal: embedders use the `nids` crate.
//!
//! ```
//! use nidsd_rules::{Check, Dialect, LoadOptions, Loader};
//!
//! let options = LoadOptions { dialect: None, variables: Vec::new(), lint: false, validate_regex: |_| Ok(()) };
//! let mut loader = Loader::new(options);
//! loader.add_text("local.rules", r#"alert tcp any any -> any 80 (content:"GET|20|", nocase; sid:1;)"#);
//! let loaded = loader.finish();
//!
//! // Only Snort 3 puts a content's modifiers after commas.
//! let rule = &loaded.rules[0];
//! assert_eq!(rule.dialect, Dialect::Snort3);
//! let Check::Content(content) = &rule.sections[0].checks[0] else { panic!() };
//! assert_eq!((&*content.bytes, content.nocase), (&b"GET "[..], true));
//! ```
//!
//! A rule passes through these modules in turn:
//!
//! 1. `source` cuts files into statements, and `syntax` cuts a statement into its header and options.
//! 2. `selection` leaves it out or changes its text, if a policy or a selection file says so.
//! 3. `dialect_markers` and `evidence` choose its dialect.
//! 4. `header` and `keywords` *lower* it: they translate it into a [`Rule`], which is the same in every dialect.
//! 5. `infer` adds what follows from the options together, such as the rule's direction.

mod alert_filters;
mod blocking;
mod builder;
mod check;
mod classification;
mod code;
mod datasets;
mod definitions;
mod describe;
mod dialect;
mod dialect_markers;
mod embedded_options;
mod evidence;
mod examples;
mod fixes;
mod header;
mod hook;
mod infer;
mod keywords;
mod limits;
mod lint;
mod loader;
mod lowering;
mod options;
mod references;
mod report;
mod rule;
mod rule_states;
mod saved_syntax;
mod selection;
mod selectors;
mod snort_lua;
mod source;
mod statement_kind;
mod suggest;
mod syntax;
#[cfg(test)]
mod test_rules;
mod text;
mod transform;
mod unknown_state;
mod variables;

pub use blocking::{Blocking, Extent, NewAction, RateFilter};
pub use check::*;
pub use code::{Code, Level};
pub use datasets::*;
pub use dialect::Dialect;
pub use examples::keyword;
pub use fixes::{FailedContent, Fix, fixes, utf16};
pub use keywords::{KeywordHelp, keywords, unsupported_keywords};
pub use limits::RuleLimits;
pub use loader::{LoadError, LoadOptions, Loaded, Loader};
pub use nidsd_types::RangeSet;
pub use report::{Diagnostic, InactiveRule, Location, Report, RuleSource, Selected, SelectionKind};
pub use rule::*;
pub use selectors::{Selector, selectors};
pub use transform::{HeaderMeasure, Transform, UriPart};
pub use variables::check_variables;
