//! Both capture methods, on veth pairs in namespaces of their own.
#![cfg(target_os = "linux")]

mod frames;
mod offload;
mod opening;
mod privileges;
mod rig;
