//! Finds the patterns that a marked place may belong to.
//!
//! Each bucket has a *key*: those of the eight bytes at a place that all the bucket's windows fill. The
//! key's hash picks a bit of a sparse bitmap and, if that is set, a short list of entries.

use std::ops::Range;

use nidsd_types::prefetch;

use nidsd_automaton::parts::{CASE_BIT, fold_case};

use super::piece::{Pattern, bytes_at};

/// The bytes of a pattern that are kept in its entry, and compared in one step.
const HEAD_LEN: usize = 16;

/// For each length, the mask of that many bytes of a head.
const HEAD_MASKS: [u128; HEAD_LEN + 1] = {
    let mut masks = [0; HEAD_LEN + 1];
    let mut len = 1;
    while len <= HEAD_LEN {
        masks[len] = masks[len - 1] << 8 | 0xff;
        len += 1;
    }
    masks
};

/// The bitmap has this many bits for each list.
const BITS_PER_LIST: usize = 32;

/// The part of a pattern that a filter looks for.
pub(super) struct Window<'a> {
    pub pattern: Pattern<'a>,
    /// Where it starts in the pattern, from -1 up.
    pub offset: i16,
    pub bucket: u8,
}

impl Window<'_> {
    /// The byte at `index`, unless that is outside the pattern.
    pub fn byte(&self, index: usize) -> Option<u8> {
        self.pattern.1.get(index.checked_add_signed(self.offset.into())?).copied()
    }

    fn has_whole_key(&self, key_masks: [u64; 8]) -> bool {
        let mask = key_masks[usize::from(self.bucket)].to_le_bytes();
        (0..8).all(|at| mask[at] == 0 || self.byte(at).is_some())
    }
}

pub(super) struct WindowIndex {
    key_masks: [u64; 8],
    /// Reduces a hash to a bit of the bitmap.
    shift: u32,
    bitmap: Box<[u32]>,
    /// The entries of list `n` are `bounds[n]..bounds[n + 1]`.
    bounds: Box<[u32]>,
    entries: Box<[Entry]>,
    /// What patterns have beyond their heads.
    tails: Box<[u8]>,
}

/// A window, with its pattern, in half a cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Entry {
    head: u128,
    tail: u32,
    pub len: u32,
    pub pattern: u32,
    pub offset: i16,
    pub bucket: u8,
}

impl Entry {
    #[inline(always)]
    pub fn has_head(&self, text: &[u8; HEAD_LEN]) -> bool {
        let differing =
            (u128::from_le_bytes(*text) ^ self.head) & HEAD_MASKS[HEAD_LEN.min(self.len as usize)];
        differing & repeated(!CASE_BIT) == 0 && differing & !case_bits_of_letters(self.head) == 0
    }
}

const fn repeated(byte: u8) -> u128 {
    u128::from_le_bytes([byte; HEAD_LEN])
}

/// The case bit of each byte that is a small letter. Adding carries into a byte's top bit from a bound up.
#[inline(always)]
fn case_bits_of_letters(bytes: u128) -> u128 {
    let from = |bound: u8| (bytes & repeated(0x7f)) + repeated(0x80 - bound);
    (from(b'a') & !from(b'z' + 1) & !bytes & repeated(0x80)) >> 2
}

impl WindowIndex {
    pub fn new(windows: &[Window<'_>], key_masks: [u64; 8]) -> Self {
        let keys: usize =
            windows.iter().map(|window| if window.has_whole_key(key_masks) { 1 } else { 192 }).sum();
        let list_count = (keys * 3 / 2).max(64).next_power_of_two();
        let mut index = Self {
            key_masks,
            shift: u64::BITS - (list_count * BITS_PER_LIST).ilog2(),
            bitmap: vec![0; list_count].into(),
            bounds: vec![0; list_count + 1].into(),
            entries: Box::default(),
            tails: Box::default(),
        };
        let (mut tails, mut lists) = (Vec::new(), Vec::new());
        let (mut entries, mut filings) = (Vec::with_capacity(windows.len()), Vec::with_capacity(keys));
        for window @ &Window { pattern: (pattern, bytes), offset, bucket } in windows {
            let head = u128::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
            let (len, tail) = (bytes.len() as u32, tails.len() as u32);
            tails.extend_from_slice(bytes.get(HEAD_LEN..).unwrap_or_default());
            // A key that sticks out of its pattern is filed under every byte that could be there.
            lists.clear();
            for unknown in 0..=if window.has_whole_key(key_masks) { 0 } else { u8::MAX } {
                let bit =
                    index.hash(&std::array::from_fn(|at| window.byte(at).unwrap_or(unknown)), bucket.into());
                index.bitmap[bit / BITS_PER_LIST] |= 1 << (bit % BITS_PER_LIST);
                lists.push(bit / BITS_PER_LIST);
            }
            lists.sort_unstable();
            lists.dedup();
            for &list in &lists {
                index.bounds[list] += 1;
                filings.push((list as u32, entries.len() as u32));
            }
            entries.push(Entry { head, tail, len, pattern, offset, bucket });
        }
        for list in 0..list_count {
            index.bounds[list + 1] += index.bounds[list];
        }
        // Each list is filled from its end, which leaves its bound at its start.
        index.entries = vec![Entry::default(); filings.len()].into();
        for (list, entry) in filings {
            index.bounds[list as usize] -= 1;
            index.entries[index.bounds[list as usize] as usize] = entries[entry as usize];
        }
        Self { tails: tails.into(), ..index }
    }

    /// Hashes the bucket's key at `at`.
    #[inline(always)]
    pub fn hash_at(&self, text: &[u8], at: usize, bucket: u32) -> usize {
        self.hash(bytes_at(text, at), bucket)
    }

    #[inline(always)]
    fn hash(&self, text: &[u8; 8], bucket: u32) -> usize {
        let key = fold_case(u64::from_le_bytes(*text)) & self.key_masks[bucket as usize % 8];
        // Otherwise the zero keys of all buckets would share a list.
        let salt = bucket as usize % 8 * BITS_PER_LIST;
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize ^ salt
    }

    #[inline(always)]
    pub fn may_hold(&self, hash: usize) -> bool {
        self.bitmap[hash / BITS_PER_LIST] >> (hash % BITS_PER_LIST) & 1 != 0
    }

    /// The entries to try. Some are there by chance, and may be of other buckets.
    #[inline(always)]
    pub fn list(&self, hash: usize) -> Range<u32> {
        self.bounds[hash / BITS_PER_LIST]..self.bounds[hash / BITS_PER_LIST + 1]
    }

    #[inline(always)]
    pub fn entry(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    #[inline(always)]
    pub fn prefetch_entry(&self, index: u32) {
        prefetch(self.entries.as_ptr().wrapping_add(index as usize), size_of::<Entry>());
    }

    /// Whether `text`, which is as long as the entry's pattern, agrees with it past the head.
    #[inline(always)]
    pub fn has_tail(&self, entry: &Entry, text: &[u8]) -> bool {
        let tail = |len| &self.tails[entry.tail as usize..][..len];
        text.len() <= HEAD_LEN || text[HEAD_LEN..].eq_ignore_ascii_case(tail(text.len() - HEAD_LEN))
    }
}
