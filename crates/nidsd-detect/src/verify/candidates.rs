//! Sets of rules worth checking.

use crate::RuleId;
use crate::compile::{Gate, Route};

/// A rule, and for the bytes of a stream the first and the last place where its fast pattern ended. It is one
/// number, so that candidates sort by rule as fast as ids do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate(u64);

impl Candidate {
    const PLACE_BITS: u32 = 18;
    /// Places are kept for a search that is shorter than this.
    pub const LONGEST_SEARCH: u32 = (1 << Self::PLACE_BITS) - 1;

    #[inline(always)]
    pub fn new(rule: RuleId) -> Self {
        Self(u64::from(rule) << (2 * Self::PLACE_BITS))
    }

    #[inline(always)]
    pub fn rule(self) -> RuleId {
        (self.0 >> (2 * Self::PLACE_BITS)) as RuleId
    }

    /// The first and the last place, each as the number of searched bytes that follow it.
    #[inline(always)]
    pub fn places(self) -> Option<[u32; 2]> {
        let [first, last] =
            [self.0 >> Self::PLACE_BITS, self.0].map(|bits| bits as u32 & Self::LONGEST_SEARCH);
        (last != 0).then(|| [first - 1, last - 1])
    }

    #[inline(always)]
    pub fn at(self, [first, last]: [u32; 2]) -> Self {
        Self(Self::new(self.rule()).0 | u64::from(first + 1) << Self::PLACE_BITS | u64::from(last + 1))
    }
}

/// Sets of candidates, end to end. One at a time is added to, and then closed or settled.
pub(super) struct Candidates {
    pub list: Vec<Candidate>,
    /// A bit for each rule of the open set.
    members: Vec<u64>,
}

impl Candidates {
    pub fn new(rules: usize) -> Self {
        assert!(rules < 1 << (64 - 2 * Candidate::PLACE_BITS), "a candidate has room for its rule's id");
        Self { list: Vec::new(), members: vec![0; rules.div_ceil(64)] }
    }

    #[inline]
    pub fn contains(&self, rule: RuleId) -> bool {
        self.members[rule as usize / 64] >> (rule % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, candidate: Candidate) {
        let rule = candidate.rule();
        if !self.contains(rule) {
            self.members[rule as usize / 64] |= 1 << (rule % 64);
            self.list.push(candidate);
        }
    }

    #[inline]
    pub fn add(&mut self, rules: &[RuleId]) {
        rules.iter().for_each(|&rule| self.insert(Candidate::new(rule)));
    }

    /// Closes the set that starts at `first`, and returns it.
    #[inline]
    pub fn close(&mut self, first: usize) -> &[Candidate] {
        self.list[first..].iter().for_each(|candidate| self.members[candidate.rule() as usize / 64] = 0);
        &self.list[first..]
    }

    /// Closes the only set, without the rules that can't match on `route`, in the order in which rules are checked.
    #[inline]
    pub fn settle(&mut self, gates: &[Gate], route: &Route) {
        self.close(0);
        self.list.retain(|candidate| gates[candidate.rule() as usize].concerns(route));
        self.list.sort_unstable();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_keeps_its_rule_and_places_and_sorts_by_rule() {
        let (early, late) = (Candidate::new(7).at([Candidate::LONGEST_SEARCH - 1, 0]), Candidate::new(8));
        assert_eq!((early.rule(), early.places()), (7, Some([Candidate::LONGEST_SEARCH - 1, 0])));
        assert_eq!((late.rule(), late.places()), (8, None));
        assert!(early < late);
    }
}
