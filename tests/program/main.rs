//! The `nidsd` program, run as a user would.

mod card;
mod commands;
mod control;
mod determinism;
mod events;
mod file_safety;
mod gpu;
mod inputs;
mod live;
mod manual;
mod memory;
mod outputs;
mod overload;
mod rig;
mod rotation;
mod sensor_rig;
mod service;
mod sharing;
mod silence;
