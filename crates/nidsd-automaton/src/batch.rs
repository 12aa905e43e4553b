//! The unit of work that a back end is given.

use std::ops::Range;

use crate::{BackendError, PatternSet};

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
pub struct Search {
    /// The group's index in the [`PatternSet`].
    pub group: u32,
    /// Where to look in [`Batch::bytes`].
    pub range: Range<usize>,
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
        self.searches.push(Search { group, range });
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

    /// Checks that every search names a group of `patterns` and a range of the arena, and that every
    /// match would fit a [`Match`](crate::Match). Back ends call this.
    pub fn validate(&self, patterns: &PatternSet) -> Result<(), BackendError> {
        u32::try_from(self.searches.len()).map_err(|_| BackendError::BatchTooLarge)?;
        for (search, Search { group, range }) in (0..).zip(&self.searches) {
            if *group as usize >= patterns.groups().len() {
                return Err(BackendError::UnknownGroup { search });
            }
            let bytes = self.bytes.get(range.clone()).ok_or(BackendError::BadRange { search })?;
            u32::try_from(bytes.len()).map_err(|_| BackendError::BatchTooLarge)?;
        }
        Ok(())
    }
}
