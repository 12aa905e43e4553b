//! Says what would make a sensor blind or slow, with the command that mends it. It changes nothing.

mod diagnosis;
mod facts;

use std::fmt::Write;

use diagnosis::{Finding, Harm, diagnose};
use facts::Facts;

use crate::config::Config;
use crate::console;
use crate::failure::Failure;

/// Fails if a sensor would be blind, wholly or in part.
pub fn doctor(config: &Config) -> Result<(), Failure> {
    if config.interfaces.is_empty() {
        return Err(Failure::Usage("give --iface NAME".into()));
    }
    let mut is_blind = false;
    for name in &config.interfaces {
        let facts = Facts::gather(name, config)?;
        let findings = diagnose(&facts, &config.capture);
        let mut text = format!("{name}: {}\n", facts.outline(&config.capture));
        for Finding { harm, problem, cure } in &findings {
            let _ = writeln!(text, "  {}: {problem}\n    {cure}", harm.label());
            is_blind |= *harm == Harm::Blind;
        }
        console::print(&(text + if findings.is_empty() { "  nothing to mend" } else { "" }))?;
    }
    if is_blind { Err(Failure::Reported) } else { Ok(()) }
}
