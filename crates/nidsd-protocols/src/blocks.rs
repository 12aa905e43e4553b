//! Bytes that arrive piece by piece and are read seldom.

use std::borrow::Cow;

/// Growing one buffer would copy a large body several times over, or leave much of it unused.
const LARGEST_BLOCK: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Blocks {
    /// All but the last are full.
    blocks: Vec<Vec<u8>>,
    /// The blocks' capacities.
    capacity: usize,
    length: usize,
}

impl Blocks {
    pub fn len(&self) -> usize {
        self.length
    }

    /// `coming` is how many more bytes are likely to follow, at most.
    pub fn push(&mut self, mut bytes: &[u8], coming: usize) {
        self.length += bytes.len();
        if let Some(last) = self.blocks.last_mut() {
            let (fitting, rest) = bytes.split_at(bytes.len().min(last.capacity() - last.len()));
            last.extend_from_slice(fitting);
            bytes = rest;
        }
        if !bytes.is_empty() {
            // A sender gets room only in proportion to what it has sent.
            let spare =
                coming.min(3 * (self.capacity + bytes.len())).min(LARGEST_BLOCK.saturating_sub(bytes.len()));
            let mut block = Vec::with_capacity(bytes.len() + spare);
            block.extend_from_slice(bytes);
            self.capacity += block.capacity();
            self.blocks.push(block);
        }
    }

    pub fn append_to(&self, whole: &mut Vec<u8>) {
        self.blocks.iter().for_each(|block| whole.extend_from_slice(block));
    }

    pub fn joined(&self) -> Cow<'_, [u8]> {
        match &self.blocks[..] {
            [only] => Cow::Borrowed(only),
            blocks => Cow::Owned(blocks.concat()),
        }
    }

    pub fn memory(&self) -> usize {
        self.capacity + self.blocks.capacity() * size_of::<Vec<u8>>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_come_back_whole_and_take_little_more_room() {
        let mut random = fastrand::Rng::with_seed(1);
        for longest in [1, 10, 1500, 40_000] {
            let (mut blocks, mut whole) = (Blocks::default(), Vec::new());
            for _ in 0..50 {
                let piece = Vec::from_iter((0..random.usize(..=longest)).map(|_| random.u8(..)));
                blocks.push(&piece, random.choice([0, 7, usize::MAX]).unwrap());
                whole.extend(piece);
                let mut appended = vec![1];
                blocks.append_to(&mut appended);
                assert!(blocks.joined() == whole && appended[1..] == whole);
                assert!(blocks.capacity <= (4 * whole.len()).min(whole.len() + LARGEST_BLOCK));
            }
        }
    }
}
