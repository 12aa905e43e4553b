//! Runs the sample conversations that each protocol's folder holds. Internal to nidsd.
//!
//! `nidsd-protocols` is tested on them, and the fuzzers start from them.

pub mod recognition;
mod run;

use nidsd_protocols::SAMPLES;
pub use nidsd_protocols::sample::{Case, Step};
pub use run::{Message, Outcome, Run, apply};

/// `SAMPLES=mqtt,pop3` in the environment leaves only those folders' cases, and `recognition` is one of them.
pub fn all_cases() -> Vec<Case> {
    let chosen = std::env::var("SAMPLES").ok();
    let is_chosen = |name: &str| chosen.as_ref().is_none_or(|names| names.split(',').any(|it| it == name));
    let folders = SAMPLES.iter().copied().chain([("recognition", recognition::cases as fn() -> _)]);
    folders.filter(|(name, _)| is_chosen(name)).flat_map(|(_, cases)| cases()).collect()
}
