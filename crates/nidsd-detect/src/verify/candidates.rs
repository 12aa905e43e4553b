//! From a batch's matches to the rules worth checking.

use nidsd_automaton::Match;

use crate::RuleId;
use crate::compile::{Gate, Index, Route};

/// A batch's matches, by search.
pub(super) struct Hits<'a> {
    matches: &'a [Match],
    starts: &'a [u32],
}

impl<'a> Hits<'a> {
    /// `matches` are sorted by search. `starts` is scratch space.
    pub fn new(matches: &'a [Match], searches: usize, starts: &'a mut Vec<u32>) -> Self {
        starts.clear();
        for (at, found) in matches.iter().enumerate() {
            if starts.len() <= found.search as usize {
                starts.resize(found.search as usize + 1, at as u32);
            }
        }
        starts.resize(searches + 1, matches.len() as u32);
        Self { matches, starts }
    }

    #[inline]
    pub fn of(&self, search: u32) -> &'a [Match] {
        &self.matches[self.starts[search as usize] as usize..self.starts[search as usize + 1] as usize]
    }
}

/// A set of rules that is cleared, added to, settled, and then read.
pub(super) struct Candidates {
    rules: Vec<RuleId>,
    /// A bit for each rule in `rules`, until they are settled.
    members: Vec<u64>,
}

impl Candidates {
    pub fn new(rules: usize) -> Self {
        Self { rules: Vec::new(), members: vec![0; rules.div_ceil(64)] }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.rules.clear();
    }

    #[inline]
    pub fn contains(&self, rule: RuleId) -> bool {
        self.members[rule as usize / 64] >> (rule % 64) & 1 != 0
    }

    #[inline]
    pub fn add(&mut self, rules: &[RuleId]) {
        for &rule in rules {
            if !self.contains(rule) {
                self.members[rule as usize / 64] |= 1 << (rule % 64);
                self.rules.push(rule);
            }
        }
    }

    /// A rule has one fast pattern, so a list whose first rule is here is here whole, provided that hits
    /// are added before rules from elsewhere.
    #[inline(always)]
    pub fn add_hits(&mut self, index: &Index, hits: &[Match]) {
        for hit in hits {
            let rules = index.rules_of_pattern(hit.pattern);
            if !self.contains(rules[0]) {
                self.add(rules);
            }
        }
    }

    /// Drops the rules that can't match on `route`, and puts the rest in the order in which they are checked.
    #[inline(always)]
    pub fn settle(&mut self, gates: &[Gate], route: &Route) {
        if self.rules.is_empty() {
            return;
        }
        let mut kept = 0;
        for at in 0..self.rules.len() {
            let rule = self.rules[at];
            self.members[rule as usize / 64] = 0;
            self.rules[kept] = rule;
            kept += usize::from(gates[rule as usize].concerns(route));
        }
        self.rules.truncate(kept);
        self.rules.sort_unstable();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rules.len()
    }

    /// The rules after the one at `at`.
    #[inline]
    pub fn upcoming(&self, at: usize) -> &[RuleId] {
        &self.rules[at + 1..]
    }

    #[inline]
    pub fn get(&self, at: usize) -> RuleId {
        self.rules[at]
    }
}
