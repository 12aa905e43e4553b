//! Frees what checking doesn't need of the rules as loaded, which is most of their memory.

use std::sync::Arc;

use foldhash::HashMap;

use super::Ruleset;

impl Ruleset {
    /// After this the set can't be a `previous`, nor give [`Self::guards`] or [`Self::anchors`]. A rule that is
    /// left with only its scope shares one stand-in with all of that scope, so a signature must come from the
    /// compiled rule.
    pub fn rule_out_reloads(&mut self) {
        self.fast_patterns = Vec::new();
        let mut stand_ins = HashMap::default();
        for (id, (compiled, gate)) in (0..).zip(self.rules.iter_mut().zip(&self.gates)) {
            if self.watched.as_ref().is_some_and(|watched| watched.has(id)) {
                continue;
            }
            let rule = Arc::make_mut(&mut compiled.rule);
            (rule.sections, rule.flow_tests, rule.flow_updates) = Default::default();
            if gate.settles_conditions && !compiled.is_conditional {
                let scope =
                    (Arc::as_ptr(&rule.header), rule.directions, rule.apps, rule.services, rule.blocking);
                compiled.rule = stand_ins.entry(scope).or_insert_with(|| compiled.rule.clone()).clone();
            }
        }
    }
}
