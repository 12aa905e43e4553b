//! The first step of the pipeline: finds each packet's flow, reassembles, parses, and leaves jobs.

mod anomalies;
mod drop_context;
mod expectations;
mod flow;
mod flow_context;
mod hash;
mod irregular;
mod limits;
mod memory;
mod network;
mod normalizer;
mod planner;
mod prefetcher;
mod recorder;
mod roles;
mod tcp;
mod tcp_state;
mod tenants;
mod tracker;

pub(crate) use prefetcher::ANTICIPATED;
pub(crate) use tracker::Tracker;
