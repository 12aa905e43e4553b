use nidsd_rules::{Action, Dialect, HostBitOperation, Location, Rule};
use nidsd_types::Signature;

/// The rule that an engine was built to [explain](crate::EngineBuilder::explain).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExplainedRule {
    /// What its alerts would say of it.
    pub signature: Signature,
    /// Where it is written.
    pub location: Location,
    /// The dialect that it was read in.
    pub dialect: Dialect,
    /// A sentence for each thing that can keep a match from alerting, such as a suppression or a threshold.
    pub restraints: Vec<String>,
}

impl ExplainedRule {
    pub(crate) fn new(rule: &Rule) -> Self {
        let (signature, location) = (Signature::clone(&rule.signature), rule.location.clone());
        Self { signature, location, dialect: rule.dialect, restraints: restraints(rule) }
    }
}

fn restraints(rule: &Rule) -> Vec<String> {
    let mut lines = Vec::new();
    if !rule.alerts {
        let why =
            if rule.action <= Action::PassPacket { "is a `pass` rule" } else { "has `noalert` or `sdrop`" };
        lines.push(format!("It {why}."));
    }
    lines.extend(rule.suppressions.iter().map(|by| match by.locations.len() - 1 {
        0 => format!("It is suppressed by {}.", by.locations[0]),
        1 => format!("It is suppressed by {}, and by 1 line after it.", by.locations[0]),
        others => format!("It is suppressed by {}, and by {others} lines after it.", by.locations[0]),
    }));
    lines.extend(rule.rate_limits.iter().map(|limit| format!("It has a rate limit: {limit}.")));
    lines.extend(rule.host_bits.iter().filter_map(|bit| {
        let HostBitOperation::Test { set } = bit.operation else { return None };
        Some(format!(
            "It alerts only while the host bit `{}` is {}.",
            bit.name,
            if set { "set" } else { "unset" }
        ))
    }));
    lines
}
