//! The unit of work that a back end is given.

use std::ops::Range;

use crate::error::BackendError;
use crate::pattern_set::PatternSet;

/// One reusable byte arena, and searches over ranges of it.
///
/// Ranges may overlap or repeat. Bytes outside every range are not searched.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    searches: Vec<Search>,
}

/// A request to find one group's patterns in one range of a [`Batch`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// The group's index in the [`PatternSet`].
    pub group: u32,
    /// Where to look in [`Batch::bytes`].
    pub range: Range<usize>,
    /// Whether [`Guards`](crate::parts::Guards) may drop its matches.
    pub is_guarded: bool,
}

/// One occurrence of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Match {
    /// The search's index in its batch.
    pub search: u32,
    /// The pattern's index within its group.
    pub pattern: u32,
    /// The offset past the last matched byte, from the start of the search's range.
    pub end: u32,
}

impl Batch {
    /// The arena.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The arena, to fill.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Adds a search and returns its index, counted from 0. Its bytes may be added later.
    #[inline]
    pub fn add_search(&mut self, group: u32, range: Range<usize>) -> u32 {
        self.push(Search { group, range, is_guarded: false })
    }

    /// Adds a search whose range is all of the buffer that [`Guards`](crate::parts::Guards) speak of.
    #[inline]
    pub fn add_guarded_search(&mut self, group: u32, range: Range<usize>) -> u32 {
        self.push(Search { group, range, is_guarded: true })
    }

    /// Copies `buffer` in, adds a search of it, and returns that search's index.
    pub fn add_buffer(&mut self, group: u32, buffer: &[u8]) -> u32 {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(buffer);
        self.add_search(group, start..self.bytes.len())
    }

    #[inline]
    fn push(&mut self, search: Search) -> u32 {
        self.searches.push(search);
        (self.searches.len() - 1) as u32
    }

    /// The searches, in the order that they were added.
    #[inline]
    pub fn searches(&self) -> &[Search] {
        &self.searches
    }

    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.searches.clear();
    }

    /// Becomes a copy of `other`, in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.bytes.clone_from(&other.bytes);
        self.searches.clone_from(&other.searches);
    }

    /// Removes the `matches` of case-sensitive patterns whose bytes here differ in case. Back ends call this last.
    #[inline]
    pub fn confirm_case(&self, patterns: &PatternSet, matches: &mut Vec<Match>) {
        if patterns.has_case_sensitive() {
            matches.retain(|found| {
                let search = &self.searches[found.search as usize];
                let before_end = &self.bytes[..search.range.start + found.end as usize];
                patterns.groups()[search.group as usize]
                    .exact(found.pattern)
                    .is_none_or(|exact| before_end.ends_with(exact))
            });
        }
    }

    /// Checks that every search names a group of `patterns` and a range of the arena, and that every
    /// match would fit a [`Match`]. Back ends call this.
    pub fn validate(&self, patterns: &PatternSet) -> Result<(), BackendError> {
        u32::try_from(self.searches.len()).map_err(|_| BackendError::BatchTooLarge)?;
        for (search, Search { group, range, .. }) in (0..).zip(&self.searches) {
            if *group as usize >= patterns.groups().len() {
                return Err(BackendError::UnknownGroup { search });
            }
            let bytes = self.bytes.get(range.clone()).ok_or(BackendError::BadRange { search })?;
            u32::try_from(bytes.len()).map_err(|_| BackendError::BatchTooLarge)?;
        }
        Ok(())
    }
}
