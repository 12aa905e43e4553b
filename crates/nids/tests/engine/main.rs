//! Rules and traffic in, alerts out, through the public API.

mod dialects;
mod encapsulation;
mod explain;
mod keywords;
mod properties;
mod reported_faults;
mod rig;
mod rule_files;
mod state;
mod streams;
