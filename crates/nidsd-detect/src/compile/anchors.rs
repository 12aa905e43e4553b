//! Finds patterns that have a fixed place by hash look-up, with no scan.
//!
//! A pattern is filed under a hash of its first bytes, or for a suffix its last, cut to one of a few
//! lengths. The byte at the anchor says which lengths are worth a probe. Collisions and the loose case
//! folding only add candidates, which are checked in full anyway.

use foldhash::HashMap;

const KEY_LENGTHS: [usize; 16] = [1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 19, 22, 26, 30, 36, 48];
const FOLD: u8 = 0x20;

fn length_class(length: usize) -> usize {
    KEY_LENGTHS.partition_point(|&key| key <= length) - 1
}

/// How many bytes of a pattern its look-up uses.
pub(super) fn key_length(length: usize) -> usize {
    KEY_LENGTHS[length_class(length)]
}

#[inline]
fn hash(place: usize, bytes: &[u8]) -> u64 {
    let mix = |hash: u64, word: u64| {
        (hash.rotate_left(23) ^ (word | u64::from_ne_bytes([FOLD; 8]))).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let seed = ((place << 8 | bytes.len()) as u64).wrapping_mul(0xff51_afd7_ed55_8ccd);
    match bytes.last_chunk::<8>() {
        Some(last) => bytes
            .as_chunks::<8>()
            .0
            .iter()
            .chain([last])
            .fold(seed, |hash, word| mix(hash, u64::from_le_bytes(*word))),
        None => mix(seed, bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))),
    }
}

/// For each folded byte at an anchor, a bit for each key length in use.
struct Lengths([u16; 256]);

impl Lengths {
    fn add(&mut self, byte: u8, length: usize) {
        self.0[usize::from(byte | FOLD)] |= 1 << length_class(length);
    }

    #[inline]
    fn up_to(&self, byte: u8, available: usize) -> impl Iterator<Item = usize> {
        let mut classes = self.0[usize::from(byte | FOLD)];
        std::iter::from_fn(move || {
            let length =
                *KEY_LENGTHS.get(classes.trailing_zeros() as usize).filter(|&&length| length <= available)?;
            classes &= classes - 1;
            Some(length)
        })
    }
}

/// Anchored patterns, each standing for a number that the caller gives it.
#[derive(Default)]
pub(super) struct Anchors {
    /// Sorted by offset.
    from_start: Vec<(usize, Lengths)>,
    from_end: Option<Box<Lengths>>,
    entries: HashMap<u64, u32>,
}

impl Anchors {
    const END: usize = u32::MAX as usize;

    /// The number of the pattern at `offset`. A new pattern gets `unused`.
    pub fn add_at(&mut self, offset: usize, pattern: &[u8], unused: u32) -> u32 {
        let at = self.from_start.binary_search_by_key(&offset, |(offset, _)| *offset).unwrap_or_else(|at| {
            self.from_start.insert(at, (offset, Lengths([0; 256])));
            at
        });
        self.from_start[at].1.add(pattern[0], pattern.len());
        *self.entries.entry(hash(offset, &pattern[..key_length(pattern.len())])).or_insert(unused)
    }

    pub fn add_at_end(&mut self, pattern: &[u8], unused: u32) -> u32 {
        self.from_end
            .get_or_insert_with(|| Box::new(Lengths([0; 256])))
            .add(pattern[pattern.len() - 1], pattern.len());
        *self
            .entries
            .entry(hash(Self::END, &pattern[pattern.len() - key_length(pattern.len())..]))
            .or_insert(unused)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn look_up(&self, bytes: &[u8], mut found: impl FnMut(u32)) {
        let mut probe =
            |place, key| self.entries.get(&hash(place, key)).into_iter().for_each(|&number| found(number));
        for (offset, lengths) in &self.from_start {
            let Some(rest @ [first, ..]) = bytes.get(*offset..) else { break };
            lengths.up_to(*first, rest.len()).for_each(|length| probe(*offset, &rest[..length]));
        }
        if let (Some(lengths), Some(&last)) = (&self.from_end, bytes.last()) {
            lengths
                .up_to(last, bytes.len())
                .for_each(|length| probe(Self::END, &bytes[bytes.len() - length..]));
        }
    }
}
