//! Which worker owns a flow, and which core runs it. Internal to nidsd.

mod cores;
mod pinner;
mod toeplitz;

pub use cores::{allowed_cores, pin_current_thread};
pub use pinner::{Pinner, SYMMETRIC_KEY};
pub use toeplitz::toeplitz;
