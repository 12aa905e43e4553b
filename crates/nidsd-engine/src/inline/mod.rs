//! Verdicts: which frames may go on.
//!
//! Tracking leaves a [`Passage`] for each layer of each frame, with what a policy has against it. Once the batch is
//! verified, the [`Judge`] goes through the frames in order, weighs their matches, and keeps a [`Ruling`] for each
//! flow that is blocked or passed.

mod fragments;
mod judge;
mod matches;
mod passage;
mod policy;

pub(crate) use judge::Judge;
pub(crate) use passage::{Docket, FragmentNote, Passage, Penalty, Scope, Sighting};
pub(crate) use policy::Exception;
pub use policy::{ActionKind, Inline, Policy};
