//! From a group's pattern hits to its candidate rules.

use foldhash::HashMap;

use super::RuleId;
use super::anchors::Anchors;
use super::fast_pattern::{FastPattern, Position};

/// Lists of rules, end to end in one allocation.
#[derive(Default)]
struct RuleLists {
    ends: Vec<u32>,
    rules: Vec<RuleId>,
}

impl RuleLists {
    /// From pairs of a list's number and a rule. No number below the greatest is unused.
    fn new(mut pairs: Vec<(u32, RuleId)>) -> Self {
        pairs.sort_unstable();
        let lengths = pairs.chunk_by(|a, b| a.0 == b.0).map(|list| list.len() as u32);
        let ends = [0].into_iter().chain(lengths).scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        Self { ends: ends.collect(), rules: pairs.iter().map(|&(_, rule)| rule).collect() }
    }

    #[inline]
    fn get(&self, list: u32) -> &[RuleId] {
        &self.rules[self.ends[list as usize] as usize..self.ends[list as usize + 1] as usize]
    }
}

#[derive(Default)]
pub(crate) struct Index {
    /// The group of floating patterns that the back end searches for, if there are any.
    pub search_group: Option<u32>,
    floating: RuleLists,
    anchors: Anchors,
    anchored: RuleLists,
}

impl Index {
    #[inline]
    pub fn rules_of_pattern(&self, pattern: u32) -> &[RuleId] {
        self.floating.get(pattern)
    }

    /// Calls `found` with the rules whose anchored patterns are in place in `bytes`.
    #[inline]
    pub fn look_up(&self, bytes: &[u8], mut found: impl FnMut(&[RuleId])) {
        self.anchors.look_up(bytes, |list| found(self.anchored.get(list)));
    }

    pub fn is_empty(&self) -> bool {
        self.search_group.is_none() && self.anchors.is_empty()
    }
}

#[derive(Default)]
pub(super) struct IndexBuilder {
    numbers: HashMap<Box<[u8]>, u32>,
    patterns: Vec<Box<[u8]>>,
    floating: Vec<(u32, RuleId)>,
    anchors: Anchors,
    anchored: Vec<(u32, RuleId)>,
    anchored_lists: u32,
}

impl IndexBuilder {
    pub fn add(&mut self, rule: RuleId, pattern: &FastPattern) {
        let bytes = &pattern.bytes;
        match &pattern.position {
            Position::Anywhere => {
                let number = *self.numbers.entry(bytes.clone()).or_insert_with(|| {
                    self.patterns.push(bytes.clone());
                    self.patterns.len() as u32 - 1
                });
                self.floating.push((number, rule));
            }
            Position::At(offsets) => offsets.clone().for_each(|offset| {
                self.add_anchored(rule, |anchors, unused| anchors.add_at(offset, bytes, unused))
            }),
            Position::AtEnd => self.add_anchored(rule, |anchors, unused| anchors.add_at_end(bytes, unused)),
        }
    }

    fn add_anchored(&mut self, rule: RuleId, add: impl FnOnce(&mut Anchors, u32) -> u32) {
        let list = add(&mut self.anchors, self.anchored_lists);
        self.anchored_lists = self.anchored_lists.max(list + 1);
        self.anchored.push((list, rule));
    }

    /// Adds the floating patterns to `searches` as a group.
    pub fn finish(self, searches: &mut Vec<Vec<Box<[u8]>>>) -> Index {
        let search_group = (!self.patterns.is_empty()).then(|| {
            searches.push(self.patterns);
            searches.len() as u32 - 1
        });
        Index {
            search_group,
            floating: RuleLists::new(self.floating),
            anchors: self.anchors.finish(),
            anchored: RuleLists::new(self.anchored),
        }
    }
}
