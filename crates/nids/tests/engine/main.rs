//! Rules and traffic in, alerts out, through the public API.

mod address_lists;
mod anomalies;
mod buffers;
mod clock;
mod datasets;
mod dialect_evidence;
mod dialects;
mod encapsulation;
mod event_fields;
mod explain;
mod hostile;
mod irregular_flows;
mod keywords;
mod large_bodies;
mod port_groups;
mod properties;
mod published_rules;
mod reach;
mod reload;
mod reported_faults;
mod rig;
mod rule_files;
mod state;
mod streams;
mod tenants;
mod unseen_bytes;
