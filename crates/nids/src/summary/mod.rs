//! What the `nidsd` program says of its rules and, at the end, of a run.
//!
//! The lines may quote rules and paths, so make them [printable](crate::output::printable) for a terminal.

mod rules;
mod run;

pub use rules::{choices, dialects, loading, not_applied, refusal_of_none, strict_refusal, totals};
pub use run::{RuleCount, Summary, blind_spots, warnings};
