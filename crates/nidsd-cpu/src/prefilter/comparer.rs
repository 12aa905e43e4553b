//! Compares whole patterns with a piece, within a budget.

use nidsd_automaton::Match;

use super::piece::{FRONT_PAD, Piece, bytes_at};
use super::window_index::{Entry, WindowIndex};

/// Comparisons that any piece may waste, so that chance alone rarely has an automaton built.
const FREE_COMPARISONS: usize = 256;

/// Comparing this many more bytes of a long pattern counts as another comparison.
const BYTES_PER_COMPARISON: usize = 64;

/// The piece wasted more comparisons than it has bytes, so walking the automaton is cheaper.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flooded;

pub(super) struct Comparer<'a> {
    pub index: &'a WindowIndex,
    pub piece: Piece<'a>,
    matches: &'a mut Vec<Match>,
    /// Comparisons that may yet be wasted.
    budget: usize,
}

impl<'a> Comparer<'a> {
    #[inline(always)]
    pub fn new(index: &'a WindowIndex, piece: Piece<'a>, matches: &'a mut Vec<Match>) -> Self {
        Self { index, piece, matches, budget: piece.len + FREE_COMPARISONS }
    }

    /// Reports the entry's pattern, and says so, if its window is at `at` in the padded text.
    #[inline(always)]
    pub fn compare(&mut self, entry: &Entry, at: usize, bucket: u32) -> Result<bool, Flooded> {
        let Piece { text, len, lead_in, origin, search } = self.piece;
        let Some(start) = at.checked_add_signed(-isize::from(entry.offset) - FRONT_PAD as isize) else {
            return self.spend(1).map(|()| false);
        };
        let end = start + entry.len as usize;
        // An entry of another bucket is there by chance, and is found through its own.
        let likely = entry.has_head(bytes_at(text, FRONT_PAD + start)) & (u32::from(entry.bucket) == bucket);
        if !likely || end > len || end <= lead_in {
            return self.spend(1).map(|()| false);
        }
        let found = self.index.has_tail(entry, &text[FRONT_PAD + start..FRONT_PAD + end]);
        if found {
            self.matches.push(Match { search, pattern: entry.pattern, end: (origin + end) as u32 });
        }
        self.spend(usize::from(!found) + entry.len as usize / BYTES_PER_COMPARISON).map(|()| found)
    }

    /// Reports the latest match `count` more times, each `step` bytes further on.
    pub fn repeat_latest(&mut self, count: usize, step: usize) {
        if let Some(&latest) = self.matches.last() {
            self.matches
                .extend((1..count + 1).map(|nth| Match { end: latest.end + (nth * step) as u32, ..latest }));
        }
    }

    #[inline(always)]
    pub fn spend(&mut self, comparisons: usize) -> Result<(), Flooded> {
        self.budget = self.budget.checked_sub(comparisons).ok_or(Flooded)?;
        Ok(())
    }
}
