//! Turns a filter's marks into matches.
//!
//! Each step is a loop that shortens a list and hardly branches on the text. That spares mispredictions,
//! and lets the cache misses of many places overlap.

use super::comparer::{Comparer, Flooded};
use super::marks::{Marks, ones};
use super::runs;
use crate::vector::BLOCK;

/// One thread's lists.
pub(super) struct Lists {
    places: Box<[u32]>,
    leads: Box<[Lead]>,
}

/// One bucket of a marked place, which passed the bitmap.
#[derive(Clone, Copy, Default)]
struct Lead {
    /// The window's offset in the padded text.
    at: u32,
    bucket: u32,
    next_entry: u32,
    end_entry: u32,
}

impl Lists {
    pub fn new(capacity: usize) -> Self {
        Self { places: vec![0; capacity].into(), leads: vec![Lead::default(); capacity].into() }
    }

    /// Settles every mark. Place `n` stands for the window at `n * STRIDE` in the padded text.
    #[inline(always)]
    pub fn confirm<const STRIDE: usize>(
        &mut self,
        marks: &Marks,
        mut comparer: Comparer<'_>,
    ) -> Result<(), Flooded> {
        let place_count = list_places::<STRIDE>(marks, &mut comparer, &mut self.places)?;
        let lead_count =
            find_leads::<STRIDE>(marks, &comparer, &self.places[..place_count], &mut self.leads)?;
        follow_leads(&mut comparer, &mut self.leads[..lead_count])
    }
}

/// Lists the marked places, but for those in runs of one byte, which are settled on the way.
#[inline(always)]
fn list_places<const STRIDE: usize>(
    marks: &Marks,
    comparer: &mut Comparer<'_>,
    places: &mut [u32],
) -> Result<usize, Flooded> {
    let (mut count, mut past_run) = (0, 0);
    for (chunk, blocks) in marks.marked().chunks(64).enumerate() {
        for block in ones(blocks.iter().rev().fold(0, |bits, &marked| bits << 1 | u64::from(marked != 0))) {
            let (first, mut marked) = ((chunk * 64 + block) * BLOCK, blocks[block]);
            if past_run > first || marked.count_ones() >= runs::FEWEST_MARKS {
                marked = runs::settle::<STRIDE>(marks, comparer, first, marked, &mut past_run)?;
            }
            let mut written = count;
            count += marked.count_ones() as usize;
            // Writing four whether or not they exist makes the loop's length predictable.
            loop {
                for place in &mut places[written..written + 4] {
                    *place = first as u32 + marked.trailing_zeros();
                    marked &= marked.wrapping_sub(1);
                }
                written += 4;
                if marked == 0 {
                    break;
                }
            }
        }
    }
    Ok(count)
}

#[inline(always)]
fn find_leads<const STRIDE: usize>(
    marks: &Marks,
    comparer: &Comparer<'_>,
    places: &[u32],
    leads: &mut [Lead],
) -> Result<usize, Flooded> {
    let (index, text) = (comparer.index, comparer.piece.text);
    let mut count = 0;
    for places in places.chunks(64) {
        let (mut passed, mut several) = (0, 0);
        for &place in places.iter().rev() {
            let buckets = marks.buckets_at(place as usize);
            let hash = index.hash_at(text, place as usize * STRIDE, buckets.trailing_zeros());
            passed = passed << 1 | u64::from(index.may_hold(hash));
            several = several << 1 | u64::from(buckets & buckets.wrapping_sub(1) != 0);
        }
        let mut add = |place: u32, bucket: u32| {
            let hash = index.hash_at(text, place as usize * STRIDE, bucket);
            let entries = index.list(hash);
            index.prefetch_entry(entries.start);
            let lead =
                Lead { at: place * STRIDE as u32, bucket, next_entry: entries.start, end_entry: entries.end };
            *leads.get_mut(count).ok_or(Flooded)? = lead;
            count += 1;
            Ok(())
        };
        for place in ones(passed).map(|nth| places[nth]) {
            add(place, marks.buckets_at(place as usize).trailing_zeros())?;
        }
        for place in ones(several).map(|nth| places[nth]) {
            let buckets = marks.buckets_at(place as usize);
            for bucket in ones((buckets & (buckets - 1)).into()) {
                if index.may_hold(index.hash_at(text, place as usize * STRIDE, bucket as u32)) {
                    add(place, bucket as u32)?;
                }
            }
        }
    }
    Ok(count)
}

/// Compares the entries of the leads, one of each in a round.
#[inline(always)]
fn follow_leads(comparer: &mut Comparer<'_>, mut leads: &mut [Lead]) -> Result<(), Flooded> {
    while !leads.is_empty() {
        let mut kept = 0;
        for next in 0..leads.len() {
            let lead = leads[next];
            let entry = comparer.index.entry(lead.next_entry);
            comparer.compare(entry, lead.at as usize, lead.bucket)?;
            leads[kept] = Lead { next_entry: lead.next_entry + 1, ..lead };
            kept += usize::from(lead.next_entry + 1 < lead.end_entry);
        }
        leads = &mut leads[..kept];
    }
    Ok(())
}
