//! Puts matches in the order that a back end owes its caller.

use crate::Match;

/// Sorts matches by search in linear time, and keeps its memory from one batch to the next.
#[derive(Debug, Default)]
pub struct Sorter {
    starts: Vec<u32>,
}

impl Sorter {
    /// Replaces the contents of `sorted` with `matches`. Those of one search keep their order.
    ///
    /// # Panics
    /// If a match's search is not below `search_count`, or there are more than `u32::MAX` matches.
    pub fn sort(
        &mut self,
        matches: impl Iterator<Item = Match> + Clone,
        search_count: usize,
        sorted: &mut Vec<Match>,
    ) {
        self.starts.clear();
        self.starts.resize(search_count, 0);
        let count = matches.clone().inspect(|found| self.starts[found.search as usize] += 1).count();
        assert!(u32::try_from(count).is_ok());
        self.starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
        sorted.resize(count, Match { search: 0, pattern: 0, end: 0 });
        matches.for_each(|found| {
            let next = &mut self.starts[found.search as usize];
            sorted[*next as usize] = found;
            *next += 1;
        });
    }
}
