//! Sets of rules worth checking.

use crate::RuleId;
use crate::compile::{Gate, Route};

/// Sets of rules, end to end. One at a time is added to, and then closed or settled.
pub(super) struct Candidates {
    pub rules: Vec<RuleId>,
    /// A bit for each rule of the open set.
    members: Vec<u64>,
}

impl Candidates {
    pub fn new(rules: usize) -> Self {
        Self { rules: Vec::new(), members: vec![0; rules.div_ceil(64)] }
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

    /// Closes the set that starts at `first`, and returns it.
    #[inline]
    pub fn close(&mut self, first: usize) -> &[RuleId] {
        self.rules[first..].iter().for_each(|&rule| self.members[rule as usize / 64] = 0);
        &self.rules[first..]
    }

    /// Closes the only set, without the rules that can't match on `route`, in the order in which rules are checked.
    #[inline]
    pub fn settle(&mut self, gates: &[Gate], route: &Route) {
        self.close(0);
        self.rules.retain(|&rule| gates[rule as usize].concerns(route));
        self.rules.sort_unstable();
    }
}
