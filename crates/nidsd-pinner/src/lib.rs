//! Which worker owns a flow, in software and on the card, and where that worker runs. Internal to nidsd.

#[cfg(target_os = "linux")]
pub mod card;
mod cores;
#[cfg(target_os = "linux")]
mod memory;
mod pinner;
mod spill;
mod toeplitz;
mod topology;

pub use cores::{allowed_cores, confine_current_thread, current_core, pin_current_thread};
#[cfg(target_os = "linux")]
pub use memory::with_memory_on;
pub use pinner::{Pinner, SYMMETRIC_KEY};
pub use spill::{Placement, SpillPolicy, Spiller};
pub use toeplitz::toeplitz;
pub use topology::{Interrupt, Topology};
