//! Multi-pattern search in batches: the pattern compiler, and the interface that back ends share.
//!
//! A [`PatternSet`] holds groups of patterns. A [`Batch`] holds bytes, and says which group to look for
//! in which range of them. A [`Backend`] (`nidsd-cpu` and `nidsd-cuda` each have one) finds every
//! occurrence. All matching ignores ASCII case.
//!
//! ```
//! use nidsd_automaton::{Layout, PatternSet};
//!
//! let patterns = PatternSet::compile(&[vec!["he", "she", "hers"]], Layout::Compact)?;
//! let automaton = patterns.groups()[0].automaton();
//! let state = b"uSHE".iter().fold(0, |state, &byte| automaton.next_state(state, byte));
//! assert_eq!(automaton.patterns_ending_at(state).collect::<Vec<_>>(), [1, 0]);
//! # Ok::<(), nidsd_automaton::CompileError>(())
//! ```

#![warn(missing_docs)]

mod automaton;
mod backend;
mod batch;
mod layout;
mod pattern_set;
mod trie;

pub use automaton::{Automaton, Band, NO_PATTERN, Transitions};
pub use backend::{Backend, BackendError, Match};
pub use batch::{Batch, Search};
pub use layout::Layout;
pub use pattern_set::{CompileError, Group, PatternSet};
