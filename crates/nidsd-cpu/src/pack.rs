//! Joins a group's short ranges into one text, so that they share the fixed cost of a search.

use nidsd_automaton::parts::Group;
use nidsd_automaton::{Batch, Match};

use crate::prefilter::{BACK_PAD, FRONT_PAD, PIECE_LEN};

/// Copying a longer range costs more than a search of its own.
pub(crate) const LONGEST_PACKED: usize = 1600;
const MOST_RANGES: usize = 256;
/// A copy of a known length needs no call.
const SHORT_COPY: usize = 32;

pub(crate) struct Pack {
    /// Padded on both sides, so that the filter reads it in place.
    text: Box<[u8; FRONT_PAD + PIECE_LEN + BACK_PAD]>,
    /// Where each range starts, counted from the first, and where the last ends.
    bounds: Vec<u32>,
}

impl Pack {
    pub fn new() -> Self {
        Self { text: Box::new([0; _]), bounds: Vec::with_capacity(MOST_RANGES + 1) }
    }

    /// Takes the leading `searches` that are short and of one group, as many as fit, and returns their number.
    #[inline(always)]
    pub fn fill(&mut self, batch: &Batch, searches: &[u32]) -> usize {
        let (group, mut end) = (batch.searches()[searches[0] as usize].group, 0);
        self.bounds.clear();
        self.bounds.push(0);
        for &index in searches.iter().take(MOST_RANGES) {
            let search = &batch.searches()[index as usize];
            let len = search.range.len();
            if search.group != group || len > LONGEST_PACKED || end + len > PIECE_LEN {
                break;
            }
            let (from, to) = (&batch.bytes()[search.range.start..], &mut self.text[FRONT_PAD + end..]);
            match from.first_chunk::<SHORT_COPY>().filter(|_| len <= SHORT_COPY) {
                Some(bytes) => to[..SHORT_COPY].copy_from_slice(bytes),
                None => to[..len].copy_from_slice(&from[..len]),
            }
            end += len;
            self.bounds.push(end as u32);
        }
        self.bounds.len() - 1
    }

    /// An arena, and the range of it that is filled.
    #[inline(always)]
    pub fn text(&self) -> (&[u8], std::ops::Range<usize>) {
        (&self.text[..], FRONT_PAD..FRONT_PAD + self.bounds.last().map_or(0, |&end| end as usize))
    }

    /// Gives the matches from `first` on back to their `searches`, and drops those that span two.
    #[inline(always)]
    pub fn share_out(&self, group: &Group, searches: &[u32], matches: &mut Vec<Match>, first: usize) {
        let (mut kept, mut nth) = (first, 0);
        for at in first..matches.len() {
            let Match { pattern, end, .. } = matches[at];
            // Where there are many, most are in the same range as the one before.
            if end <= self.bounds[nth] || end > self.bounds[nth + 1] {
                nth = self.bounds[1..].partition_point(|&bound| bound < end);
            }
            let end = end - self.bounds[nth];
            matches[kept] = Match { search: searches[nth], pattern, end };
            kept += usize::from(group.pattern_len(pattern) <= end as usize);
        }
        matches.truncate(kept);
    }
}
