//! The vector steps in plain Rust.

use super::gram_table::GramTable;
use super::nibble_tables::NibbleTables;
use super::ops::{Aligned, BLOCK, Vector};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Vector for Portable {
    #[inline(always)]
    fn nonzero(self, marks: &[u8; BLOCK]) -> u64 {
        const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        // Multiplying by this lines up the top bits of all eight bytes in the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        marks.as_chunks().0.iter().rev().fold(0, |bits, &word| {
            let word = u64::from_le_bytes(word);
            let top_bits = (word | ((word & LOW_BITS) + LOW_BITS)) & !LOW_BITS;
            bits << 8 | top_bits.wrapping_mul(GATHER) >> 56
        })
    }

    #[inline(always)]
    fn look_up_grams(
        self,
        table: &GramTable,
        text: &[u8],
        _: &mut [Aligned<[u16; 32]>],
        entries: &mut [[u8; 32]],
    ) {
        for (index, entries) in entries.iter_mut().enumerate() {
            let grams = text[BLOCK * index..][..BLOCK + 2].array_windows().step_by(2);
            for (entry, gram) in entries.iter_mut().zip(grams) {
                *entry = table.entries()[table.slot(u32::from_le_bytes(*gram))];
            }
        }
    }

    #[inline(always)]
    fn look_up_nibbles<const WIDTH: usize>(
        self,
        tables: &NibbleTables,
        text: &[u8; BLOCK + 3],
    ) -> [u8; BLOCK] {
        // Shift-or, backwards: one look-up a byte, whatever the width.
        let step = |refused: u32, byte: u8| refused >> 8 | tables.refusals[usize::from(byte)];
        let mut refused = text[BLOCK..].iter().rev().copied().fold(0, step);
        let mut marks = [0; BLOCK];
        for (mark, &byte) in marks.iter_mut().zip(&text[..BLOCK]).rev() {
            refused = step(refused, byte);
            *mark = !refused as u8;
        }
        marks
    }
}
