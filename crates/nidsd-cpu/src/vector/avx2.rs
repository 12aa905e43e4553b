//! The vector steps in AVX2.

use std::arch::x86_64::*;

use nidsd_automaton::parts::CASE_BIT;

use super::gram_table::GramTable;
use super::nibble_tables::NibbleTables;
use super::ops::{Aligned, BLOCK, Task, Vector};

/// Proof that the processor has AVX2 and the bit instructions of the same generation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    pub fn run(self, task: impl Task) {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn run_with_features(avx2: Avx2, task: impl Task) {
            task.run(avx2);
        }
        // SAFETY: `self` proves that the features are present.
        unsafe { run_with_features(self, task) }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the slice has the 32 bytes that are read.
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    /// The first steps of `GramTable::slot`.
    #[inline(always)]
    fn hash_grams(self, grams: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let case_bits = _mm256_and_si256(_mm256_srli_epi32::<1>(grams), _mm256_set1_epi8(CASE_BIT as i8));
            let folded = _mm256_or_si256(grams, case_bits);
            let hashed = _mm256_and_si256(folded, _mm256_set1_epi32(GramTable::HASHED_BITS as i32));
            _mm256_mullo_epi32(hashed, _mm256_set1_epi32(GramTable::MULTIPLIER as i32))
        }
    }

    /// Plain loads beat the gather instruction, by far on processors whose microcode guards it.
    ///
    /// # Safety
    /// Every slot must be within `table`.
    #[inline(always)]
    pub(super) unsafe fn fetch_entries(
        self,
        table: &[u8],
        slots: &[Aligned<[u16; 32]>],
        entries: &mut [[u8; 32]],
    ) {
        for (Aligned(slots), entries) in slots.iter().zip(entries) {
            for half in [0, 16] {
                // SAFETY: the caller vouches for the slots, `self` proves AVX2, and each half of `entries` takes the
                // 16 bytes stored.
                unsafe {
                    // Loads are what limits this loop, so slots are read in pairs. The compiler would split the read.
                    let pairs: [u32; 8] = std::array::from_fn(|pair| {
                        slots[half..].as_ptr().cast::<u32>().add(pair).read_volatile()
                    });
                    let slot = |lane: usize| (pairs[lane / 2] >> (lane % 2 * u16::BITS as usize)) as u16;
                    let entry = |lane: usize| i32::from(*table.get_unchecked(usize::from(slot(lane))));
                    let mut found = _mm_cvtsi32_si128(entry(0));
                    macro_rules! insert {
                        ($($lane:literal)*) => { $(found = _mm_insert_epi8::<$lane>(found, entry($lane));)* };
                    }
                    insert!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
                    _mm_storeu_si128(entries[half..].as_mut_ptr().cast(), found);
                }
            }
        }
    }

    #[inline(always)]
    fn shuffle(self, table: &[u8; 16], nibbles: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2, and the table has the 16 bytes that are read.
        unsafe {
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast())), nibbles)
        }
    }
}

impl Vector for Avx2 {
    #[inline(always)]
    fn nonzero(self, marks: &[u8; BLOCK]) -> u64 {
        // SAFETY: `self` proves AVX2.
        let (low, high) = unsafe {
            let low = _mm256_cmpeq_epi8(self.load(marks), _mm256_setzero_si256());
            let high = _mm256_cmpeq_epi8(self.load(&marks[32..]), _mm256_setzero_si256());
            (_mm256_movemask_epi8(low) as u32, _mm256_movemask_epi8(high) as u32)
        };
        !(u64::from(high) << 32 | u64::from(low))
    }

    #[inline(always)]
    fn look_up_grams(
        self,
        table: &GramTable,
        text: &[u8],
        slots: &mut [Aligned<[u16; 32]>],
        entries: &mut [[u8; 32]],
    ) {
        let (table, text) = (table.entries(), &text[..BLOCK * slots.len() + 2]);
        for (row, Aligned(slots)) in slots.iter_mut().enumerate() {
            for half in [0, 1] {
                // SAFETY: `self` proves AVX2, `text` was cut to the end of the last load, and each half of `slots`
                // takes the 32 bytes stored.
                unsafe {
                    let text = text.as_ptr().add(BLOCK * row + 32 * half);
                    let first = self.hash_grams(_mm256_loadu_si256(text.cast()));
                    let second = self.hash_grams(_mm256_loadu_si256(text.add(2).cast()));
                    let hashes = _mm256_blend_epi16::<0xaa>(_mm256_srli_epi32::<16>(first), second);
                    let in_table = _mm256_and_si256(hashes, _mm256_set1_epi16((table.len() - 1) as i16));
                    _mm256_storeu_si256(slots[16 * half..].as_mut_ptr().cast(), in_table);
                }
            }
        }
        // SAFETY: a `GramTable` is never empty, and the loop above masked every slot by its length less one.
        unsafe { self.fetch_entries(table, slots, entries) }
    }

    #[inline(always)]
    fn look_up_nibbles<const WIDTH: usize>(
        self,
        tables: &NibbleTables,
        text: &[u8; BLOCK + 3],
    ) -> [u8; BLOCK] {
        let mut marks = [0; BLOCK];
        for half in [0, 32] {
            // SAFETY: `self` proves AVX2, and each half of `marks` takes the 32 bytes stored.
            unsafe {
                let nibble = _mm256_set1_epi8(0x0f);
                let mut buckets = _mm256_set1_epi8(-1);
                for offset in 0..WIDTH {
                    let bytes = self.load(&text[half + offset..]);
                    let low = self.shuffle(&tables.low[offset], _mm256_and_si256(bytes, nibble));
                    let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), nibble);
                    let high = self.shuffle(&tables.high[offset], high);
                    buckets = _mm256_and_si256(buckets, _mm256_and_si256(low, high));
                }
                _mm256_storeu_si256(marks[half..].as_mut_ptr().cast(), buckets);
            }
        }
        marks
    }
}
