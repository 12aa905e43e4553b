//! The `nidsd` program, run as a user would.

mod commands;
mod determinism;
mod inputs;
#[cfg(target_os = "linux")]
mod live;
mod rig;
#[cfg(target_os = "linux")]
mod sensor_rig;
