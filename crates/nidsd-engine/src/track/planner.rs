//! The rules in force, and which of them apply to a flow.

use std::sync::Arc;

use nidsd_detect::{Plan, Ruleset};
use nidsd_rules::RangeSet;
use nidsd_types::FlowKey;

pub(crate) struct Planner {
    pub rules: Arc<Ruleset>,
    pub home_net: RangeSet<u128>,
    /// Counts reloads. A flow is planned anew at its first visit after one, so that none stalls capture.
    pub generation: u16,
    pub follows_every_stream: bool,
}

impl Planner {
    #[inline]
    pub fn plan(&self, key: &FlowKey, client_side: usize) -> Plan {
        let mut plan =
            self.rules.plan(key.protocol(), key.endpoint(client_side), key.endpoint(1 - client_side));
        plan.reads_stream |= self.follows_every_stream;
        plan
    }

    pub fn is_at_home(&self, key: &FlowKey) -> bool {
        [0, 1].iter().any(|&side| self.home_net.contains(key.endpoint(side).address.0))
    }
}
