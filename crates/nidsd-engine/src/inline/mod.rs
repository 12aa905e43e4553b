//! Verdicts: which frames may go on.

mod policy;

pub use policy::{ActionKind, Inline, Policy};
