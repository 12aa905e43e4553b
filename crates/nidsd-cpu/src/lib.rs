//! The CPU back end of `nidsd-automaton`. Only its [`pipeline`] mode starts threads.
//!
//! A [`Scanner`](nidsd_automaton::Scanner) is the easy way to use it. This is the other:
//!
//! ```
//! use nidsd_automaton::{Backend, Batch, Layout, Match, PatternSet};
//! use nidsd_cpu::CpuMatcher;
//!
//! let patterns = PatternSet::compile(&[vec!["cmd.exe", "/etc/passwd"]], Layout::Auto)?;
//! let mut backend = CpuMatcher::new(patterns).backend();
//!
//! let mut batch = Batch::default();
//! batch.bytes_mut().extend_from_slice(b"GET /etc/PASSWD");
//! batch.add_search(0, 4..15);
//!
//! let mut matches = Vec::new();
//! backend.submit(&batch)?;
//! backend.collect(&batch, &mut matches)?;
//! assert_eq!(matches, [Match { search: 0, pattern: 1, end: 11 }]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, missing_debug_implementations)]

mod joint;
mod lookahead;
mod matcher;
mod pack;
pub mod pipeline;
mod prefilter;
#[cfg(test)]
mod tests;
mod vector;
mod walk;

pub use matcher::{CpuBackend, CpuMatcher};
