use nidsd_types::Frame;

use super::record::Packet;

/// Consecutive frames of a file. Reusing one keeps its buffer.
#[derive(Default)]
pub struct Chunk {
    /// Never shrinks, so it is zeroed only once. Bytes past the last packet are stale.
    pub(super) bytes: Vec<u8>,
    pub(super) packets: Vec<Packet>,
}

impl Chunk {
    /// How many frames it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.packets.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// # Panics
    /// When `index` is not below [`len`](Self::len).
    #[inline]
    pub fn frame(&self, index: usize) -> Frame<'_> {
        self.packets[index].frame(&self.bytes)
    }

    #[inline]
    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.packets.iter().map(|packet| packet.frame(&self.bytes))
    }
}
