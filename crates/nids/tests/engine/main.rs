//! Rules and traffic in, alerts out, through the public API.

mod buffers;
mod dialects;
mod encapsulation;
mod explain;
mod hostile;
mod keywords;
mod port_groups;
mod properties;
mod reload;
mod reported_faults;
mod rig;
mod rule_files;
mod state;
mod streams;
