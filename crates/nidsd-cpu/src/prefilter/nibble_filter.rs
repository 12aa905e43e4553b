//! The filter for a handful of patterns, after Hyperscan's Teddy.
//!
//! Windows of up to four bytes are spread over eight buckets. For each offset in a window, two tables
//! say which buckets accept a byte's low and high nibble. Sixteen entries fit a shuffle instruction, so
//! a whole vector of places is tried at once.

use super::buckets;
use super::marks::{Blocks, Marks};
use super::piece::{FRONT_PAD, Pattern, Piece, bytes_at};
use super::rarity::Rarity;
use super::window_index::{Window, WindowIndex};
use crate::lookahead::{Lookahead, STEP};
use crate::vector::{BLOCK, BUCKETS, NibbleTables, Vector, WIDEST_WINDOW};

pub(super) struct NibbleFilter {
    width: usize,
    tables: NibbleTables,
    pub index: WindowIndex,
}

impl NibbleFilter {
    pub fn new(patterns: &[Pattern<'_>], rarity: &Rarity) -> Self {
        let windows = choose_windows(patterns, rarity);
        let mut tables =
            NibbleTables { low: Default::default(), high: Default::default(), refusals: Box::new([!0; 256]) };
        let mut key_masks = [!0; BUCKETS];
        for window in &windows {
            let known = (0..8).take_while(|&index| window.byte(index).is_some()).count();
            key_masks[usize::from(window.bucket)] &= u64::MAX >> (64 - 8 * known);
            for offset in 0..WIDEST_WINDOW {
                let accepted = window.byte(offset).map_or(0..=u8::MAX, |byte| byte..=byte);
                for byte in accepted.flat_map(|byte| [byte, byte.to_ascii_uppercase()]).map(usize::from) {
                    tables.low[offset][byte % 16] |= 1 << window.bucket;
                    tables.high[offset][byte / 16] |= 1 << window.bucket;
                    tables.refusals[byte] &= !(1 << window.bucket << (8 * offset));
                }
            }
        }
        let width = windows.iter().map(window_len).max().unwrap_or(1);
        Self { width, tables, index: WindowIndex::new(&windows, key_masks) }
    }

    /// Returns whether any place is marked.
    #[inline(always)]
    pub fn mark(
        &self,
        vector: impl Vector,
        piece: Piece<'_>,
        marks: &mut Marks,
        ahead: &mut Lookahead<'_>,
    ) -> bool {
        let count = FRONT_PAD + piece.len;
        match self.width {
            1 | 2 => marks.fill(vector, count, Shuffles::<2>(&self.tables, piece.text, ahead)),
            3 => marks.fill(vector, count, Shuffles::<3>(&self.tables, piece.text, ahead)),
            _ => marks.fill(vector, count, Shuffles::<WIDEST_WINDOW>(&self.tables, piece.text, ahead)),
        }
    }
}

struct Shuffles<'a, 'b, const WIDTH: usize>(&'a NibbleTables, &'a [u8], &'a mut Lookahead<'b>);

impl<const WIDTH: usize> Blocks for Shuffles<'_, '_, WIDTH> {
    #[inline(always)]
    fn block_at(&mut self, vector: impl Vector, first: usize) -> [u8; BLOCK] {
        if first.is_multiple_of(STEP) {
            self.2.advance();
        }
        vector.look_up_nibbles::<WIDTH>(self.0, bytes_at(self.1, first))
    }
}

fn window_len(window: &Window<'_>) -> usize {
    window.pattern.1.len().min(WIDEST_WINDOW)
}

fn choose_windows<'a>(patterns: &[Pattern<'a>], rarity: &Rarity) -> Vec<Window<'a>> {
    let choose = |&pattern: &Pattern<'a>| {
        let offset = rarity.rarest_offset(pattern.1, WIDEST_WINDOW, 0, 1).unwrap_or(0);
        Window { pattern, offset: offset as i16, bucket: 0 }
    };
    let mut windows: Vec<_> = patterns.iter().map(choose).collect();
    windows.sort_by_key(|window| (window_len(window), &window.pattern.1[window.offset as usize..]));
    buckets::assign(&mut windows);
    windows
}
