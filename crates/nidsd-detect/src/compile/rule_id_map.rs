//! Which rules of a reloaded set were in the one before it.

use foldhash::HashMap;
use nidsd_rules::Rule;

use super::{RuleId, Ruleset};

/// Whether both look for the same bytes in the same way, so that what is remembered for one holds for the
/// other. Compiling reorders sections.
fn reads_alike(old: &Rule, new: &Rule) -> bool {
    (old.scope, old.directions, old.sections.len()) == (new.scope, new.directions, new.sections.len())
        && [(old, new), (new, old)].iter().all(|(a, b)| a.sections.iter().all(|one| b.sections.contains(one)))
}

/// For each of `rules`, the id that it had in `previous`.
pub(super) fn forebears(rules: &[Rule], previous: Option<&Ruleset>) -> Vec<Option<RuleId>> {
    let name = |rule: &Rule| (rule.signature.gid, rule.signature.sid);
    let old_rules = previous.map_or(&[][..], |previous| &previous.rules);
    let ids: HashMap<_, RuleId> = old_rules.iter().map(|old| name(&old.rule)).zip(0..).collect();
    let forebear =
        |rule| ids.get(&name(rule)).copied().filter(|&id| reads_alike(&old_rules[id as usize].rule, rule));
    rules.iter().map(forebear).collect()
}

/// For each rule of the previous set, its id in the new one.
pub(crate) struct RuleIdMap(Box<[Option<RuleId>]>);

impl RuleIdMap {
    pub(super) fn new(forebears: &[Option<RuleId>], previous: Option<&Ruleset>) -> Self {
        let mut id_map = vec![None; previous.map_or(0, |previous| previous.rules.len())];
        for (id, forebear) in (0..).zip(forebears) {
            forebear.iter().for_each(|&old| id_map[old as usize] = Some(id));
        }
        Self(id_map.into())
    }

    /// Gives an old id its new value. False if the rule is gone or has changed.
    pub fn renumber(&self, id: &mut RuleId) -> bool {
        self.0.get(*id as usize).copied().flatten().map(|heir| *id = heir).is_some()
    }
}
