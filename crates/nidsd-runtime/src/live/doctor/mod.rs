//! Finds what would make a sensor blind or slow, with the command that mends it.

mod diagnosis;
mod facts;

use nidsd_pinner::card::Tuning;

use super::settings::LiveSettings;
use crate::error::SensorError;
pub use diagnosis::{InterfaceProblem, Severity};
use facts::Facts;

/// What [`check_interface`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checkup {
    /// The interface's queues and MTU, and the method of capture that it was checked for.
    pub outline: String,
    /// The worst first.
    pub problems: Vec<InterfaceProblem>,
}

/// Checks one interface for a sensor in this process with these settings and `workers`. It changes nothing, and
/// needs no privilege.
///
/// What `tuning` would mend is left out. `program` is the path that a suggested `setcap` command names.
pub fn check_interface(
    interface: &str,
    settings: &LiveSettings,
    tuning: Tuning,
    workers: Option<usize>,
    program: &str,
) -> Result<Checkup, SensorError> {
    let facts = Facts::gather(interface, &settings.interface_names(), workers, program)?;
    let problems = diagnosis::diagnose(&facts, settings.method, tuning);
    Ok(Checkup { outline: facts.outline(settings.method), problems })
}
