//! Runs the sample conversations that each protocol's folder holds. Internal to nidsd.
//!
//! `nidsd-protocols` is tested on them, and the fuzzers start from them.

pub mod recognition;
mod run;

use nidsd_protocols::SAMPLES;
pub use nidsd_protocols::sample::{Case, Step};
pub use run::{Message, Outcome, Run, apply};

pub fn all_cases() -> Vec<Case> {
    SAMPLES.iter().flat_map(|(_, cases)| cases()).chain(recognition::cases()).collect()
}
