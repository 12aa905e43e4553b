//! Finds a group's patterns without an automaton.
//!
//! A *sieve* marks the places where a few chosen bytes of some pattern, its *window*, may start, and
//! [`confirm`] settles each mark by hash look-up. There are two sieves: [`NibbleSieve`] for a handful of
//! patterns, and [`GramSieve`] for thousands of four bytes or more. A range is taken a piece at a time,
//! and every stage is its own loop over the piece, so that few branches depend on the text.

mod buckets;
mod comparer;
mod confirm;
mod gram_sieve;
mod gram_table;
mod marks;
mod nibble_sieve;
mod rarity;
mod runs;
mod window_index;

use std::ops::Range;

use nidsd_automaton::Match;
use nidsd_automaton::parts::Group;

use self::comparer::{Comparer, Flooded};
use self::confirm::Lists;
use self::gram_sieve::{GramScratch, GramSieve};
pub(crate) use self::gram_table::GramTable;
use self::marks::Marks;
use self::nibble_sieve::NibbleSieve;
pub(crate) use self::nibble_sieve::NibbleTables;
use self::rarity::Rarity;
use crate::vector::{BLOCK, Vector};

/// Up to this many patterns, the nibble sieve alone is the faster.
const NIBBLE_SIEVE_PATTERNS: usize = 40;

/// Enough for the cache misses of several marks to overlap, and little beside the sieve's table.
pub(crate) const PIECE_LEN: usize = 8192;

/// Bytes that are read before a piece, since a window may start one byte before its pattern.
pub(crate) const FRONT_PAD: usize = 1;

/// Bytes that are read after a piece, since sieves take whole blocks.
pub(crate) const BACK_PAD: usize = BLOCK + 16;

/// The bit in which a capital differs from its small letter.
pub(crate) const CASE_BIT: u8 = 0x20;

/// A pattern's index in its group, and its bytes.
type Pattern<'a> = (u32, &'a [u8]);

pub(crate) struct Filter {
    /// How far before a piece a match that ends in it can start.
    lead_in: usize,
    nibbles: Option<NibbleSieve>,
    grams: Option<GramSieve>,
}

/// The part of a range that is being searched.
#[derive(Clone, Copy)]
struct Piece<'a> {
    /// `FRONT_PAD` bytes, then the piece's `len`, then `BACK_PAD`. Padding can only add false marks.
    text: &'a [u8],
    len: usize,
    /// Matches that end within this many bytes belong to the piece before.
    lead_in: usize,
    /// The offset of the first byte within the range.
    origin: usize,
    search: u32,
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
    pub fn new(filters: &[Filter]) -> Self {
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

impl Filter {
    pub fn new(group: &Group) -> Self {
        let patterns: Vec<Pattern<'_>> = (0..).zip(group.patterns()).collect();
        let rarity = Rarity::new(&patterns);
        let few = patterns.len() <= NIBBLE_SIEVE_PATTERNS;
        let shortest = if GramSieve::takes_all(&patterns) { 0 } else { GramSieve::SHORTEST_PATTERN };
        let (for_nibbles, for_grams): (Vec<_>, Vec<_>) =
            patterns.iter().partition(|(_, bytes)| few || bytes.len() < shortest);
        Self {
            lead_in: group.longest_pattern().saturating_sub(1),
            nibbles: (!for_nibbles.is_empty()).then(|| NibbleSieve::new(&for_nibbles, &rarity)),
            grams: (!for_grams.is_empty()).then(|| GramSieve::new(&for_grams, &rarity)),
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
        (arena, range_start): (&[u8], usize),
        piece: Range<usize>,
        search: u32,
        matches: &mut Vec<Match>,
    ) -> Result<(), Flooded> {
        let Scratch { padded, grams, marks, lists } = scratch;
        let origin = piece.start.saturating_sub(self.lead_in);
        let text = pad(arena, range_start + origin..range_start + piece.end, padded);
        let piece = Piece { text, len: piece.end - origin, lead_in: piece.start - origin, origin, search };

        let earlier_matches = matches.len();
        let mut outcome = Ok(());
        if let Some(sieve) = &self.nibbles
            && sieve.mark(vector, piece, marks)
        {
            outcome = lists.confirm::<1>(marks, Comparer::new(&sieve.index, piece, matches));
        }
        if let (Some(sieve), Ok(())) = (&self.grams, outcome)
            && sieve.mark(vector, piece, grams, marks)
        {
            outcome =
                lists.confirm::<{ gram_sieve::STRIDE }>(marks, Comparer::new(&sieve.index, piece, matches));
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

/// Sets the case bit of each byte that has the bit above it. That is cheaper than folding only letters,
/// and unlike dropping the case bit, it keeps runs of spaces apart from runs of zeros.
#[inline(always)]
fn fold_case(bytes: u64) -> u64 {
    bytes | (bytes >> 1 & u64::from_le_bytes([CASE_BIT; 8]))
}

/// The `N` bytes at `at`, which padding keeps in bounds.
#[inline(always)]
fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}
