//! What each rule costs.

use std::sync::Arc;
use std::time::Duration;

use nidsd_types::Signature;

use crate::compile::CompiledRule;
use crate::{RuleId, Ruleset};

/// Gives the time since some fixed moment. The caller supplies it, since the engine has no clock.
pub type Clock = fn() -> Duration;

/// The work that one rule caused.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RuleCost {
    /// The rule.
    pub signature: Arc<Signature>,
    /// How often it was checked.
    pub checks: u64,
    /// How often it matched.
    pub matches: u64,
    /// The time that the checks took.
    pub time: Duration,
}

pub(super) struct Profiler {
    pub clock: Clock,
    costs: Vec<RuleCost>,
}

impl Profiler {
    pub fn new(clock: Clock, rules: &Ruleset) -> Self {
        let unused =
            |rule: &CompiledRule| RuleCost { signature: rule.signature.clone(), ..RuleCost::default() };
        Self { clock, costs: rules.rules.iter().map(unused).collect() }
    }

    pub fn note_check(&mut self, rule: RuleId, started: Duration, matched: bool) {
        let cost = &mut self.costs[rule as usize];
        cost.checks += 1;
        cost.matches += u64::from(matched);
        cost.time += (self.clock)().saturating_sub(started);
    }

    /// The rules that were checked since the last call.
    pub fn take(&mut self) -> Vec<RuleCost> {
        let take = |cost: &mut RuleCost| {
            let unused = RuleCost { signature: cost.signature.clone(), ..RuleCost::default() };
            std::mem::replace(cost, unused)
        };
        self.costs.iter_mut().filter(|cost| cost.checks > 0).map(take).collect()
    }
}
