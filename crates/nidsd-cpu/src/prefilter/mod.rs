//! Finds a group's patterns without an automaton.
//!
//! A *filter* marks the places where a few chosen bytes of some pattern, its *window*, may start, and
//! [`confirm`] settles each mark by hash look-up. There are three filters: [`NibbleFilter`] for a handful of
//! patterns, [`PermuteFilter`] for hundreds of three bytes or more, and [`GramFilter`] for thousands of four or more.
//! A range is taken a piece at a time, and every stage is its own loop over the piece, so that few branches depend on
//! the text.

mod buckets;
mod comparer;
mod confirm;
mod gram_filter;
mod marks;
mod nibble_filter;
mod permute_filter;
mod piece;
mod rarity;
mod runs;
mod window_index;

use std::ops::Range;

use nidsd_automaton::Match;
use nidsd_automaton::parts::Group;

use self::comparer::{Comparer, Flooded};
use self::confirm::Lists;
use self::gram_filter::{GramFilter, GramScratch};
use self::marks::Marks;
use self::nibble_filter::NibbleFilter;
use self::permute_filter::PermuteFilter;
pub(crate) use self::piece::{BACK_PAD, FRONT_PAD, PIECE_LEN};
use self::piece::{Pattern, Piece};
use self::rarity::Rarity;
use crate::lookahead::Lookahead;
use crate::vector::Vector;

/// Up to this many patterns, the nibble filter alone is faster than the gram filter, and than the permute filter.
const NIBBLE_FILTER_PATTERNS: [usize; 2] = [40, 12];

pub(crate) struct Prefilter {
    /// How far before a piece a match that ends in it can start.
    lead_in: usize,
    nibbles: Option<NibbleFilter>,
    permutes: Option<PermuteFilter>,
    grams: Option<GramFilter>,
}

/// One thread's working memory. What an earlier piece left in it can only add false marks.
pub(crate) struct Scratch {
    /// For a piece too near either end of the arena to be padded by its neighbours.
    padded: Box<[u8]>,
    grams: GramScratch,
    marks: Marks,
    lists: Lists,
}

impl Scratch {
    pub fn new(filters: &[Prefilter]) -> Self {
        let longest_piece = filters.iter().map(|filter| filter.lead_in + filter.piece_len()).max();
        let len = FRONT_PAD + longest_piece.unwrap_or(0) + BACK_PAD;
        Self {
            padded: vec![0; len].into(),
            grams: GramScratch::new(len),
            marks: Marks::new(len),
            lists: Lists::new(len),
        }
    }
}

impl Prefilter {
    pub fn new(group: &Group, has_permutes: bool) -> Self {
        let patterns: Vec<Pattern<'_>> = (0..).zip(group.patterns()).collect();
        let rarity = Rarity::new(&patterns);
        let few = patterns.len() <= NIBBLE_FILTER_PATTERNS[usize::from(has_permutes)];
        let from_length = |shortest| {
            Vec::from_iter(patterns.iter().copied().filter(|(_, bytes)| !few && bytes.len() >= shortest))
        };
        let permutes = [PermuteFilter::SHORTEST_PATTERN, GramFilter::SHORTEST_PATTERN].into_iter().find_map(
            |shortest| {
                let taken = Some(from_length(shortest)).filter(|taken| has_permutes && !taken.is_empty())?;
                Some((shortest, PermuteFilter::new(&taken, &rarity)?))
            },
        );
        let (shortest, for_grams) = match permutes {
            Some((shortest, _)) => (shortest, Vec::new()),
            None if GramFilter::takes_all(&patterns) => (0, from_length(0)),
            None => (GramFilter::SHORTEST_PATTERN, from_length(GramFilter::SHORTEST_PATTERN)),
        };
        let for_nibbles =
            Vec::from_iter(patterns.iter().copied().filter(|(_, bytes)| few || bytes.len() < shortest));
        Self {
            lead_in: group.longest_pattern().saturating_sub(1),
            nibbles: (!for_nibbles.is_empty()).then(|| NibbleFilter::new(&for_nibbles, &rarity)),
            permutes: permutes.map(|(_, filter)| filter),
            grams: (!for_grams.is_empty()).then(|| GramFilter::new(&for_grams, &rarity)),
        }
    }

    /// The most that one call of `search` takes. Long patterns stretch it, to keep lead-ins a small share.
    #[inline]
    pub fn piece_len(&self) -> usize {
        PIECE_LEN.max(self.lead_in * 16).min(PIECE_LEN * 16 + self.lead_in)
    }

    /// Reports the matches whose last byte is in `piece`, or none if that proves too much work. The piece
    /// counts from `range_start` in the arena.
    #[inline(always)]
    pub fn search(
        &self,
        vector: impl Vector,
        scratch: &mut Scratch,
        ahead: &mut Lookahead<'_>,
        (arena, range_start): (&[u8], usize),
        piece: Range<usize>,
        (search, matches): (u32, &mut Vec<Match>),
    ) -> Result<(), Flooded> {
        let Scratch { padded, grams, marks, lists } = scratch;
        let origin = piece.start.saturating_sub(self.lead_in);
        let text = pad(arena, range_start + origin..range_start + piece.end, padded);
        let piece = Piece { text, len: piece.end - origin, lead_in: piece.start - origin, origin, search };

        let earlier_matches = matches.len();
        let mut outcome = Ok(());
        if let Some(filter) = &self.nibbles
            && filter.mark(vector, piece, marks, ahead)
        {
            outcome = lists.confirm::<1>(marks, Comparer::new(&filter.index, piece, matches));
        }
        if let (Some(filter), Ok(())) = (&self.permutes, outcome)
            && filter.mark(vector, piece, marks, ahead)
        {
            outcome = lists.confirm::<1>(marks, Comparer::new(&filter.index, piece, matches));
        }
        if let (Some(filter), Ok(())) = (&self.grams, outcome)
            && filter.mark(vector, piece, grams, marks, ahead)
        {
            outcome =
                lists.confirm::<{ gram_filter::STRIDE }>(marks, Comparer::new(&filter.index, piece, matches));
        }
        outcome.inspect_err(|_| matches.truncate(earlier_matches))
    }
}

/// The bytes of `range` with padding on both sides, in place if the arena has enough around them.
#[inline(always)]
fn pad<'a>(arena: &'a [u8], range: Range<usize>, copy: &'a mut [u8]) -> &'a [u8] {
    arena.get(range.start.wrapping_sub(FRONT_PAD)..range.end + BACK_PAD).unwrap_or_else(|| {
        copy[FRONT_PAD..][..range.len()].copy_from_slice(&arena[range]);
        copy
    })
}
