//! Which rules of a reloaded set were in the one before it.

use foldhash::HashMap;
use nidsd_rules::Rule;

use super::compiled_rule::CompiledRule;
use crate::RuleId;

/// Whether both look for the same bytes in the same way, so that what is remembered for one holds for the
/// other. Compiling reorders sections.
fn reads_alike(old: &Rule, new: &Rule) -> bool {
    (old.scope, old.directions, old.sections.len()) == (new.scope, new.directions, new.sections.len())
        && [(old, new), (new, old)].iter().all(|(a, b)| a.sections.iter().all(|one| b.sections.contains(one)))
}

/// For each of `rules`, the id that it had among `old_rules`.
pub(super) fn old_ids(rules: &[Rule], old_rules: &[CompiledRule]) -> Vec<Option<RuleId>> {
    let name = |rule: &Rule| (rule.signature.gid, rule.signature.sid);
    let ids: HashMap<_, RuleId> = old_rules.iter().map(|old| name(&old.rule)).zip(0..).collect();
    let old_id =
        |rule| ids.get(&name(rule)).copied().filter(|&id| reads_alike(&old_rules[id as usize].rule, rule));
    rules.iter().map(old_id).collect()
}

/// For each rule of the previous set, its id in the new one.
pub(crate) struct RuleIdMap(Box<[Option<RuleId>]>);

impl RuleIdMap {
    pub(super) fn new(old_ids: &[Option<RuleId>], old_count: usize) -> Self {
        let mut id_map = vec![None; old_count];
        for (id, old_id) in (0..).zip(old_ids) {
            old_id.iter().for_each(|&old| id_map[old as usize] = Some(id));
        }
        Self(id_map.into())
    }

    /// Gives an old id its new value. False if the rule is gone or has changed.
    pub fn renumber(&self, id: &mut RuleId) -> bool {
        self.0.get(*id as usize).copied().flatten().map(|new_id| *id = new_id).is_some()
    }
}
