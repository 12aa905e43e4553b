//! Inline, the bytes that one direction of a TCP connection has sent and may send again.

use std::ops::Range;

use crate::pieces::Pieces;

/// Acknowledged bytes that are kept all the same, since the acknowledgement may yet be lost.
const KEPT_AFTER_ACKNOWLEDGEMENT: u64 = 2048;
/// The first segment's offset, which leaves room for any that belong before it.
const FIRST_OFFSET: u64 = 1 << 32;

/// Segments by their place, whatever their order. The first copy of a byte stands.
#[derive(Default)]
pub struct SentBytes {
    pieces: Pieces,
    /// The furthest end of a segment, as a sequence number and as an offset.
    end: Option<(u32, u64)>,
    acknowledged: u64,
}

impl SentBytes {
    fn offset(&self, sequence: u32) -> u64 {
        self.end.map_or(FIRST_OFFSET, |(known, offset)| {
            offset.saturating_add_signed(sequence.wrapping_sub(known).cast_signed().into())
        })
    }

    fn place(&self, sequence: u32, length: usize) -> Range<u64> {
        let start = self.offset(sequence);
        start..start + length as u64
    }

    pub fn memory(&self) -> usize {
        self.pieces.memory()
    }

    pub fn add(&mut self, sequence: u32, payload: &[u8]) {
        let place = self.place(sequence, payload.len());
        if self.end.is_none_or(|(_, end)| end < place.end) {
            self.end = Some((sequence.wrapping_add(payload.len() as u32), place.end));
        }
        self.pieces.insert(place, payload, |_, _| false);
    }

    /// Whether any of these bytes is unlike the one that is held for its place.
    pub fn differs(&self, sequence: u32, payload: &[u8]) -> bool {
        let place = self.place(sequence, payload.len());
        self.end.is_some_and(|(_, end)| place.start < end)
            && (self.pieces.within(place.clone()))
                .any(|(offset, held)| !payload[(offset - place.start) as usize..].starts_with(held))
    }

    /// Whether all of these bytes are held.
    pub fn holds(&self, sequence: u32, length: usize) -> bool {
        self.pieces.within(self.place(sequence, length)).map(|(_, held)| held.len()).sum::<usize>() == length
    }

    /// Whether the receiver has said that it has the byte at `sequence`, or none has been sent.
    pub fn is_acknowledged(&self, sequence: u32) -> bool {
        self.end.is_none() || self.offset(sequence) < self.acknowledged
    }

    /// Whether each of these bytes is held or acknowledged.
    pub fn accounts_for(&self, sequence: u32, length: usize) -> bool {
        let known = self.acknowledged.saturating_sub(self.offset(sequence)).min(length as u64);
        self.holds(sequence.wrapping_add(known as u32), length - known as usize)
    }

    /// A segment that is held, with the bytes that join it on either side, up to `reach` of them.
    pub fn run_around(&self, sequence: u32, length: usize, reach: u64) -> Vec<u8> {
        let Range { start, end } = self.place(sequence, length);
        let (mut run, mut next) = (Vec::new(), 0);
        for (offset, held) in self.pieces.within(start.saturating_sub(reach)..end + reach) {
            if offset != next && offset > start {
                break;
            } else if offset != next {
                run.clear();
            }
            run.extend_from_slice(held);
            next = offset + held.len() as u64;
        }
        run
    }

    /// The receiver has everything before `sequence`. Unless `keeps_latest`, all of that is forgotten.
    pub fn acknowledge(&mut self, sequence: u32, keeps_latest: bool) {
        let Some((_, end)) = self.end else { return };
        self.acknowledged = self.acknowledged.max(self.offset(sequence).min(end));
        let kept = if keeps_latest { KEPT_AFTER_ACKNOWLEDGEMENT } else { 0 };
        self.forget(self.acknowledged.saturating_sub(kept), 0);
    }

    /// Forgets the oldest bytes before `sequence` while it takes more than `most` bytes of memory.
    pub fn limit(&mut self, sequence: u32, most: usize) {
        self.forget(self.offset(sequence), most);
    }

    fn forget(&mut self, before: u64, most: usize) {
        while self.memory() > most && self.pieces.first_end().is_some_and(|end| end <= before) {
            self.pieces.pop_first();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_compared_and_joined_across_wrap_around_until_they_are_acknowledged() {
        let (mut sent_bytes, at) = (SentBytes::default(), |offset: u32| offset.wrapping_sub(4));
        for (offset, bytes) in [(5, &b"fgh"[..]), (0, b"ab"), (3, b"de")] {
            sent_bytes.add(at(offset), bytes);
        }
        assert!(!sent_bytes.differs(at(1), b"b?defghi") && sent_bytes.differs(at(1), b"b?deFghi"));
        assert_eq!([9, 1].map(|reach| sent_bytes.run_around(at(3), 2, reach)), [&b"defgh"[..], b"def"]);
        assert!(sent_bytes.holds(at(3), 5) && !sent_bytes.accounts_for(at(0), 5));
        sent_bytes.acknowledge(at(5), false);
        assert!(
            sent_bytes.accounts_for(at(0), 8)
                && !sent_bytes.holds(at(3), 1)
                && !sent_bytes.is_acknowledged(at(5))
        );
    }
}
