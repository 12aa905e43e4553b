//! Settles a run of one byte, such as the zero padding of a binary, as a whole.
//!
//! Every place in a run has the same mark and key, and a pattern that fits in the run has the same
//! outcome wherever it lies. Only the patterns that stick out of either end need a comparison each.

use super::comparer::{Comparer, Flooded};
use super::marks::{Marks, ones};
use super::piece::FRONT_PAD;
use crate::vector::BLOCK;

/// A block is searched for runs where this many places in a row are marked.
pub(super) const FEWEST_MARKS: u32 = 8;

/// The bytes that a mark and a key depend on.
const KEY_LEN: usize = 8;

/// Takes the places that runs cover out of `marked`, the block that starts at the place `first`.
/// `past_run` is the place after the latest run, which may have begun in an earlier block.
#[inline(never)]
pub(super) fn settle<const STRIDE: usize>(
    marks: &Marks,
    comparer: &mut Comparer<'_>,
    first: usize,
    mut marked: u64,
    past_run: &mut usize,
) -> Result<u64, Flooded> {
    let from = |place: usize| u64::MAX.unbounded_shl(place.saturating_sub(first).min(BLOCK) as u32);
    marked &= from(*past_run);
    let mut starts = (1..FEWEST_MARKS).fold(marked, |starts, shift| starts & marked >> shift);
    while starts != 0 {
        let place = first + starts.trailing_zeros() as usize;
        let run_len = run_len(comparer, place * STRIDE);
        if run_len < 2 * KEY_LEN {
            starts &= starts - 1;
            continue;
        }
        *past_run = place + settle_run::<STRIDE>(comparer, place * STRIDE, run_len, marks.buckets_at(place))?;
        marked &= !from(place) | from(*past_run);
        starts &= from(*past_run);
    }
    Ok(marked)
}

/// The length, rounded down to whole keys, of the run at `at` in the padded text.
fn run_len(comparer: &Comparer<'_>, at: usize) -> usize {
    let text = &comparer.piece.text[..FRONT_PAD + comparer.piece.len];
    match text.get(at) {
        Some(&byte) if at >= FRONT_PAD => {
            KEY_LEN * text[at..].as_chunks().0.iter().take_while(|&&key| key == [byte; KEY_LEN]).count()
        }
        _ => 0,
    }
}

/// Settles the places whose keys lie in the run, and returns their number.
fn settle_run<const STRIDE: usize>(
    comparer: &mut Comparer<'_>,
    at: usize,
    run_len: usize,
    buckets: u8,
) -> Result<usize, Flooded> {
    let (index, piece) = (comparer.index, comparer.piece);
    let place_count = (run_len - KEY_LEN) / STRIDE + 1;
    let places_within = |bytes: isize| (bytes.max(0) as usize).div_ceil(STRIDE).min(place_count);
    for bucket in ones(buckets.into()).map(|bucket| bucket as u32) {
        let list = index.list(index.hash_at(piece.text, at, bucket));
        comparer.spend(list.len())?;
        for entry in list.map(|entry| index.entry(entry)).filter(|entry| u32::from(entry.bucket) == bucket) {
            // At the places `inside`, the pattern lies within the run and ends past the lead-in.
            let (offset, len) = (isize::from(entry.offset), entry.len as isize);
            let first_end = (at - FRONT_PAD) as isize - offset + len;
            let inside_from = places_within(offset.max(piece.lead_in as isize + 1 - first_end));
            let inside = inside_from..places_within(run_len as isize + offset - len + 1).max(inside_from);

            for place in (0..inside.start).chain(inside.end..place_count) {
                comparer.compare(entry, at + place * STRIDE, bucket)?;
            }
            if !inside.is_empty() && comparer.compare(entry, at + inside.start * STRIDE, bucket)? {
                comparer.repeat_latest(inside.len() - 1, STRIDE);
            }
        }
    }
    Ok(place_count)
}
