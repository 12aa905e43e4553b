//! Finds a group's patterns without an automaton.
//!
//! A piece of the range is copied in lower case. A *sieve* then marks the places where a few chosen
//! bytes of some pattern, its *window*, may start, and [`confirm`] settles each mark by hash look-up.
//! There are two sieves: [`NibbleSieve`] for a handful of patterns, and [`GramSieve`] for thousands of
//! four bytes or more. Every stage is its own loop over the piece, so that few branches depend on data.

mod comparer;
mod confirm;
mod gram_sieve;
mod marks;
mod nibble_sieve;
mod rarity;
mod runs;
mod window_index;

use std::ops::Range;

use nidsd_automaton::{Group, Match};

use self::comparer::{Comparer, Flooded};
use self::confirm::Lists;
pub(crate) use self::gram_sieve::GramTable;
use self::gram_sieve::{GramScratch, GramSieve};
use self::marks::Marks;
use self::nibble_sieve::NibbleSieve;
pub(crate) use self::nibble_sieve::NibbleTables;
use self::rarity::Rarity;
use crate::vector::{BLOCK, Vector};

/// Up to this many patterns, the nibble sieve alone is the faster.
const NIBBLE_SIEVE_PATTERNS: usize = 24;

/// A piece and its marks should share the first-level cache with the sieve's table.
const PIECE_LEN: usize = 4096;

/// Bytes before a piece in its copy, since a window may start one byte before its pattern.
const FRONT_PAD: usize = 1;

/// Bytes after a piece in its copy, since sieves read whole blocks.
const BACK_PAD: usize = 4 * BLOCK;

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
    /// `FRONT_PAD` bytes, then `len` in lower case, then at least `BACK_PAD`.
    text: &'a [u8],
    len: usize,
    /// Matches that end within this many bytes belong to the piece before.
    lead_in: usize,
    /// The offset of the first byte within the range.
    origin: usize,
    search: u32,
}

/// One thread's working memory. What an earlier piece left in it can only add false candidates.
pub(crate) struct Scratch {
    text: Box<[u8]>,
    grams: GramScratch,
    marks: Marks,
    lists: Lists,
}

impl Scratch {
    pub fn new(filters: &[Filter]) -> Self {
        let longest_piece = filters.iter().map(|filter| filter.lead_in + filter.piece_len()).max();
        let len = FRONT_PAD + longest_piece.unwrap_or(0) + BACK_PAD;
        Self {
            text: vec![0; len].into(),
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
        let (for_nibbles, for_grams): (Vec<_>, Vec<_>) =
            patterns.iter().partition(|(_, bytes)| few || bytes.len() < GramSieve::SHORTEST_PATTERN);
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

    /// Reports the matches in `bytes` whose last byte is in `piece`, or none if that proves too much work.
    #[inline(always)]
    pub fn search(
        &self,
        vector: impl Vector,
        scratch: &mut Scratch,
        bytes: &[u8],
        piece: Range<usize>,
        search: u32,
        matches: &mut Vec<Match>,
    ) -> Result<(), Flooded> {
        let Scratch { text, grams, marks, lists } = scratch;
        let origin = piece.start.saturating_sub(self.lead_in);
        let len = piece.end - origin;
        copy_in_lower_case(&bytes[origin..], len, &mut text[FRONT_PAD..]);
        let piece = Piece { text, len, lead_in: piece.start - origin, origin, search };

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

/// Copies at least `len` bytes. Rounding up, where `source` allows, spares short ranges a byte loop.
#[inline(always)]
fn copy_in_lower_case(source: &[u8], len: usize, target: &mut [u8]) {
    let (blocks, rest) = source[..source.len().min(len.next_multiple_of(32))].as_chunks::<32>();
    for (target, block) in target.as_chunks_mut::<32>().0.iter_mut().zip(blocks) {
        *target = *block;
        target.make_ascii_lowercase();
    }
    for (target, byte) in target[blocks.len() * 32..].iter_mut().zip(rest) {
        *target = byte.to_ascii_lowercase();
    }
}

/// The `N` bytes at `at`, which padding keeps in bounds.
#[inline(always)]
fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}
