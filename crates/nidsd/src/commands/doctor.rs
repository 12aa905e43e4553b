//! Says what would make a sensor blind or slow, with the command that mends it. It changes nothing.

use std::fmt::Write;

use nids::sensor::{Checkup, InterfaceProblem, Severity, check_interface};

use crate::config::Config;
use crate::console;
use crate::failure::Failure;

/// Fails if a sensor would be blind, wholly or in part.
pub fn doctor(config: &Config) -> Result<(), Failure> {
    let names = config.capture.interface_names();
    if names.is_empty() {
        return Err(Failure::Usage("give --iface NAME".into()));
    }
    let program = std::env::current_exe().map_or("nidsd".into(), |path| path.display().to_string());
    let mut is_blind = false;
    for name in &names {
        let Checkup { outline, problems, .. } =
            check_interface(name, &config.capture, config.card, config.worker_count(), &program)?;
        let mut text = format!("{name}: {outline}\n");
        for InterfaceProblem { severity, problem, cure, .. } in &problems {
            let _ = writeln!(text, "  {}: {problem}\n    {cure}", severity.label());
            is_blind |= *severity == Severity::Blind;
        }
        console::print(&(text + if problems.is_empty() { "  nothing to mend" } else { "" }))?;
    }
    if is_blind { Err(Failure::Reported) } else { Ok(()) }
}
