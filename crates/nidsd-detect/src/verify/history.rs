//! The latest bytes of a stream.

use nidsd_types::prefetch;

/// Up to this size a buffer grows fast, since most turns end before it.
const SMALL: usize = 4 << 10;

#[derive(Default)]
pub(super) struct History {
    bytes: Vec<u8>,
    /// The stream's offset of the first byte.
    base: u64,
}

impl History {
    pub fn starting_at(base: u64, bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), base }
    }

    #[inline]
    pub fn base(&self) -> u64 {
        self.base
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes from `offset` on, or from the first that is kept.
    #[inline]
    pub fn from(&self, offset: u64) -> &[u8] {
        &self.bytes[offset.saturating_sub(self.base) as usize..]
    }

    #[inline]
    pub fn has_room(&self, more: usize) -> bool {
        more <= self.bytes.capacity() - self.bytes.len()
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Forgets the bytes before `oldest` to make room for `more`. If the stream `goes_on`, it leaves enough that
    /// this is seldom needed.
    #[inline(never)]
    pub fn make_room(&mut self, more: usize, oldest: u64, goes_on: bool) {
        let needed = self.from(oldest).len() + more;
        let (least, wanted) = match goes_on {
            true if needed <= SMALL => (2 * needed, 4 * needed),
            true => (2 * needed, 3 * needed),
            // A conversation's next turn is likely to be about as long.
            false if self.end() > 0 => (needed, needed + needed.min(512)),
            false => (needed, needed),
        };
        if self.bytes.capacity() < least {
            self.move_to(oldest, wanted);
        } else {
            self.bytes.drain(..oldest.saturating_sub(self.base) as usize);
            self.base = self.base.max(oldest);
        }
    }

    /// Forgets the bytes before `oldest`, if that frees more than `spare` bytes of memory.
    #[inline]
    pub fn shrink(&mut self, oldest: u64, spare: usize) {
        let kept = self.from(oldest).len();
        if self.bytes.capacity() > kept + spare {
            self.move_to(oldest, kept);
        }
    }

    fn move_to(&mut self, oldest: u64, capacity: usize) {
        let mut bytes = Vec::with_capacity(capacity);
        bytes.extend_from_slice(self.from(oldest));
        *self = Self { bytes, base: self.base.max(oldest) };
    }

    /// Fetches the place where the next bytes go.
    #[inline]
    pub fn prefetch(&self, length: usize) {
        let room = self.bytes.capacity() - self.bytes.len();
        prefetch(self.bytes.as_ptr().wrapping_add(self.bytes.len()), length.min(1024).min(room));
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_follows_the_bytes_kept_and_not_the_streams_length() {
        let (mut history, stream) =
            (History::default(), Vec::from_iter((0..1_000_000_u32).map(|at| (at % 251) as u8)));
        for segment in stream.chunks(1460) {
            if !history.has_room(segment.len()) {
                history.make_room(segment.len(), history.end().saturating_sub(8000), true);
            }
            history.extend(segment);
            let (end, oldest) = (history.end() as usize, history.end().saturating_sub(8000));
            assert!(history.from(oldest) == &stream[oldest as usize..end] && history.memory() < 30_000);
        }
    }
}
