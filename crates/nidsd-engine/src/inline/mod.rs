//! Verdicts: which frames may go on.
//!
//! Tracking leaves a [`PacketNote`] for each layer of each frame, with what a policy has against it. Once the batch is
//! verified, the [`VerdictStage`] goes through the frames in order, applies their matches' actions, and keeps a [`FlowAction`] for each
//! flow that is blocked or passed.

mod fragments;
mod matches;
mod policy;
mod stage;
mod state;

pub(crate) use policy::Exception;
pub use policy::{ActionKind, Inline, Policy};
pub(crate) use stage::{IntakeLimits, VerdictStage};
pub(crate) use state::{DropContext, FlowAction, FragmentNote, InlineState, PacketAction, PacketNote, Scope};
