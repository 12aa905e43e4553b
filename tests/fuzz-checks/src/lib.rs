//! What each fuzz target checks, and the inputs that it starts from. Internal to nidsd.
//!
//! `fuzz/` runs the targets under libFuzzer on nightly Rust. This crate's tests run them on stable Rust,
//! over seeded mutations.

mod captures;
mod packets;
mod pieces;
mod protocols;
mod reassembly;
mod records;
mod regex;
mod rules;

use std::path::Path;
use std::{fs, io};

pub use captures::CAPTURES;
pub use packets::PACKETS;
pub use protocols::PROTOCOLS;
pub use reassembly::REASSEMBLY;
pub use regex::REGEX;
pub use rules::RULES;

pub struct Target {
    pub name: &'static str,
    /// Panics if the input shows a fault.
    pub check: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// Writes the seeds into this target's folder in `corpus`.
    pub fn plant(&self, corpus: &Path) -> io::Result<()> {
        let folder = corpus.join(self.name);
        fs::create_dir_all(&folder)?;
        let mut seeds = (self.seeds)().into_iter().enumerate();
        seeds.try_for_each(|(number, seed)| fs::write(folder.join(format!("seed-{number}")), seed))
    }
}
