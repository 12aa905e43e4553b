use nidsd_types::Frame;

use super::record::Packet;

/// Consecutive frames of a file. Reusing one keeps its buffer.
#[derive(Default)]
pub struct Chunk {
    /// Never shrinks, so it is zeroed only once. Bytes past the last packet are stale.
    pub(super) bytes: Vec<u8>,
    pub(super) packets: Vec<Packet>,
    pub(super) numbers_skipped: u64,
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

    pub fn clear(&mut self) {
        self.packets.clear();
        self.numbers_skipped = 0;
    }

    /// How many records just before its first frame hold no packet, but have a frame number in Wireshark.
    pub fn numbers_skipped(&self) -> u64 {
        self.numbers_skipped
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
