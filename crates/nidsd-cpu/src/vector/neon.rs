//! The vector steps in NEON.

use std::arch::aarch64::*;

use nidsd_automaton::parts::CASE_BIT;

use super::gram_table::GramTable;
use super::nibble_tables::NibbleTables;
use super::ops::{Aligned, BLOCK, Vector};

/// Proof that the processor has NEON.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> uint8x16_t {
        // SAFETY: `self` proves NEON, and the slice has the 16 bytes that are read.
        unsafe { vld1q_u8(bytes[..16].as_ptr()) }
    }

    /// The first steps of `GramTable::slot`, for the four grams that `bytes` start with.
    #[inline(always)]
    fn hash_grams(self, bytes: &[u8]) -> uint16x8_t {
        let grams = self.load(bytes);
        // SAFETY: `self` proves NEON.
        unsafe {
            let folded = vorrq_u8(grams, vandq_u8(vshrq_n_u8::<1>(grams), vdupq_n_u8(CASE_BIT)));
            let hashed = vandq_u32(vreinterpretq_u32_u8(folded), vdupq_n_u32(GramTable::HASHED_BITS));
            vreinterpretq_u16_u32(vmulq_n_u32(hashed, GramTable::MULTIPLIER))
        }
    }
}

impl Vector for Neon {
    /// NEON has no instruction that gathers bits, so each byte is given its bit and pairs are added up.
    #[inline(always)]
    fn nonzero(self, marks: &[u8; BLOCK]) -> u64 {
        let bits = self.load(&[1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);
        let quarters = [0, 16, 32, 48].map(|at| self.load(&marks[at..]));
        // SAFETY: `self` proves NEON.
        unsafe {
            let [a, b, c, d] = quarters.map(|quarter| vandq_u8(vtstq_u8(quarter, quarter), bits));
            let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)))
        }
    }

    #[inline(always)]
    fn look_up_grams(
        self,
        table: &GramTable,
        text: &[u8],
        slots: &mut [Aligned<[u16; 32]>],
        entries: &mut [[u8; 32]],
    ) {
        let table = table.entries();
        for (half, slots) in slots.iter_mut().flat_map(|row| row.0.as_chunks_mut::<8>().0).enumerate() {
            let [first, second] = [0, 2].map(|shift| self.hash_grams(&text[16 * half + shift..]));
            // SAFETY: `self` proves NEON, and `slots` takes the 8 numbers stored.
            unsafe {
                vst1q_u16(
                    slots.as_mut_ptr(),
                    vandq_u16(vtrn2q_u16(first, second), vdupq_n_u16((table.len() - 1) as u16)),
                );
            }
        }
        for (Aligned(slots), entries) in slots.iter().zip(entries) {
            // SAFETY: a `GramTable` is never empty, and the loop above masked every slot by its length less one.
            *entries = slots.map(|slot| unsafe { *table.get_unchecked(usize::from(slot)) });
        }
    }

    #[inline(always)]
    fn look_up_nibbles<const WIDTH: usize>(
        self,
        tables: &NibbleTables,
        text: &[u8; BLOCK + 3],
    ) -> [u8; BLOCK] {
        let mut marks = [0; BLOCK];
        for (quarter, marks) in marks.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            // SAFETY: `self` proves NEON, and `marks` takes the 16 bytes stored.
            unsafe {
                let mut buckets = vdupq_n_u8(u8::MAX);
                for offset in 0..WIDTH {
                    let bytes = self.load(&text[16 * quarter + offset..]);
                    let low = vqtbl1q_u8(self.load(&tables.low[offset]), vandq_u8(bytes, vdupq_n_u8(0x0f)));
                    let high = vqtbl1q_u8(self.load(&tables.high[offset]), vshrq_n_u8::<4>(bytes));
                    buckets = vandq_u8(buckets, vandq_u8(low, high));
                }
                vst1q_u8(marks.as_mut_ptr(), buckets);
            }
        }
        marks
    }
}
