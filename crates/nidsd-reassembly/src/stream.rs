//! One direction of a TCP connection: segments in any order in, bytes in order out.
//!
//! Sequence numbers become 64-bit offsets at once, so wrap-around needs no care anywhere else.

use std::ops::Range;

use crate::pieces::{OverlapPolicy, Pieces};

/// Segments further ahead than this belong to no window that a host would accept in practice.
pub const FURTHEST_AHEAD: i64 = 64 << 20;
const REMEMBERED_GAPS: usize = 16;
/// Shorter pieces are joined, since each delivery takes about a hundred bytes of a worker's batch.
const SHORT_DELIVERY: usize = 256;

/// What became of a segment's bytes.
#[derive(Debug, PartialEq, Eq)]
pub enum Arrival {
    /// They continue the stream after `repeated` bytes that it already had. The caller delivers the
    /// rest itself, uncopied.
    InOrder { repeated: usize },
    /// They were stored, but for `repeated` of them. Call [`Stream::next_delivery`].
    Stored { repeated: usize },
    /// They were all delivered before.
    Retransmitted,
    /// They lie before the stream's start, in a gap that was given up, or far ahead.
    Stray,
}

/// The next step of the stream.
#[derive(Debug, PartialEq, Eq)]
pub enum Delivery {
    Bytes(Box<[u8]>),
    /// This many bytes will never be seen.
    Gap(u64),
}

/// The state that only a stream with out-of-order or lost segments needs.
#[derive(Default)]
struct OutOfOrder {
    pieces: Pieces,
    /// Holes below this offset are given up.
    give_up_before: u64,
    /// The holes that were given up, so that their late bytes are not taken for retransmissions.
    gaps: Vec<Range<u64>>,
}

impl OutOfOrder {
    fn record_gap(&mut self, gap: Range<u64>) {
        match &mut self.gaps[..] {
            // Widening the last gap errs toward inspecting a retransmission twice.
            gaps @ [_, ..] if gaps.len() == REMEMBERED_GAPS => gaps[REMEMBERED_GAPS - 1].end = gap.end,
            _ => self.gaps.push(gap),
        }
    }
}

/// The reassembler of one direction.
#[derive(Default)]
pub struct Stream {
    /// The offset of the next byte to deliver.
    delivered: u64,
    /// The sequence number of offset 0, once known.
    origin: Option<u32>,
    out_of_order: Option<Box<OutOfOrder>>,
}

impl Stream {
    /// Fixes the sequence number of the first byte, unless that is known already.
    #[inline]
    pub fn start_at(&mut self, sequence: u32) {
        self.origin.get_or_insert(sequence);
    }

    /// Moves on to `sequence` without reassembling, and forgets any stored bytes.
    #[inline]
    pub fn skip_to(&mut self, sequence: u32) {
        self.delivered += self.ahead_by(sequence).clamp(0, FURTHEST_AHEAD) as u64;
        self.out_of_order = None;
    }

    /// The sequence number of the first byte.
    pub fn origin(&self) -> Option<u32> {
        self.origin
    }

    /// Whether no byte has arrived yet.
    #[inline]
    pub fn is_untouched(&self) -> bool {
        self.delivered == 0 && self.out_of_order.is_none()
    }

    /// How many bytes were delivered or given up.
    #[inline]
    pub fn delivered(&self) -> u64 {
        self.delivered
    }

    #[inline]
    pub fn has_stored_bytes(&self) -> bool {
        self.out_of_order.as_ref().is_some_and(|out_of_order| !out_of_order.pieces.is_empty())
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.out_of_order.as_ref().map_or(0, |out_of_order| out_of_order.pieces.memory())
    }

    /// How far `sequence` lies past the next byte to deliver.
    #[inline]
    pub fn ahead_by(&self, sequence: u32) -> i64 {
        let next = self.origin.unwrap_or(sequence).wrapping_add(self.delivered as u32);
        i64::from(sequence.wrapping_sub(next) as i32)
    }

    /// Takes a segment that has a payload.
    #[inline]
    pub fn accept(&mut self, sequence: u32, payload: &[u8], policy: OverlapPolicy) -> Arrival {
        self.start_at(sequence);
        let ahead = self.ahead_by(sequence);
        if ahead == 0 && !self.has_stored_bytes() {
            self.delivered += payload.len() as u64;
            return Arrival::InOrder { repeated: 0 };
        }
        self.accept_out_of_order(ahead, payload, policy)
    }

    fn accept_out_of_order(&mut self, ahead: i64, payload: &[u8], policy: OverlapPolicy) -> Arrival {
        let start = self.delivered as i64 + ahead;
        let end = start + payload.len() as i64;
        if end <= self.delivered as i64 {
            let was_missed = start < 0 || self.has_gap_in(start as u64..end as u64);
            return if was_missed { Arrival::Stray } else { Arrival::Retransmitted };
        }
        if ahead > FURTHEST_AHEAD {
            return Arrival::Stray;
        }
        let repeated = (-ahead).max(0) as usize;
        if ahead <= 0 && !self.has_stored_bytes() {
            self.delivered = end as u64;
            return Arrival::InOrder { repeated };
        }
        let pieces = &mut self.out_of_order.get_or_insert_default().pieces;
        let arrival = start.max(0) as u64..end as u64;
        let overlap =
            pieces.insert(arrival, &payload[repeated..], |new, old| policy.new_segment_wins(new, old));
        Arrival::Stored { repeated: repeated + overlap }
    }

    /// Whether some of these offsets were given up.
    pub fn has_gap_in(&self, offsets: Range<u64>) -> bool {
        let mut gaps = self.out_of_order.iter().flat_map(|out_of_order| &out_of_order.gaps);
        gaps.any(|gap| offsets.start < gap.end && gap.start < offsets.end)
    }

    /// Notes that the receiver has everything before `sequence`: a hole there is the capture's loss,
    /// and nobody will send it again.
    pub fn acknowledge(&mut self, sequence: u32) {
        let acknowledged = self.delivered.saturating_add_signed(self.ahead_by(sequence));
        if let Some(out_of_order) = &mut self.out_of_order {
            out_of_order.give_up_before = acknowledged;
        }
    }

    /// Makes a gap of `length` bytes at `sequence`, if they are the next ones. Says whether it did.
    pub fn lose(&mut self, sequence: u32, length: u64) -> bool {
        let is_next = self.ahead_by(sequence) == 0 && !self.has_stored_bytes();
        if is_next {
            self.out_of_order.get_or_insert_default().record_gap(self.delivered..self.delivered + length);
            self.delivered += length;
        }
        is_next
    }

    /// Stops waiting for the holes before the bytes stored so far.
    pub fn give_up_holes(&mut self) {
        if let Some(out_of_order) = &mut self.out_of_order {
            out_of_order.give_up_before = u64::MAX;
        }
    }

    /// Stops waiting for the first hole if there are more than `most`, and says whether it did.
    pub fn limit_holes(&mut self, most: usize) -> bool {
        let Some(OutOfOrder { pieces, give_up_before, .. }) = self.out_of_order.as_deref_mut() else {
            return false;
        };
        // Bytes that continue the stream are about to be delivered, and leave no more holes than there were.
        let first = pieces.first_offset().filter(|&first| first > self.delivered && pieces.runs() > most);
        first.inspect(|&first| *give_up_before = first).is_some()
    }

    /// The next stored bytes or gap that is ready. Call it until it gives `None`.
    pub fn next_delivery(&mut self) -> Option<Delivery> {
        let out_of_order = self.out_of_order.as_mut()?;
        match out_of_order.pieces.first_offset() {
            Some(offset) if offset == self.delivered => {
                let mut bytes = out_of_order.pieces.pop_first()?.1.into_vec();
                while bytes.len() < SHORT_DELIVERY
                    && out_of_order.pieces.first_offset() == Some(offset + bytes.len() as u64)
                {
                    bytes.extend_from_slice(&out_of_order.pieces.pop_first()?.1);
                }
                self.delivered += bytes.len() as u64;
                Some(Delivery::Bytes(bytes.into()))
            }
            Some(offset) if offset <= out_of_order.give_up_before => {
                let gap = std::mem::replace(&mut self.delivered, offset)..offset;
                let length = gap.end - gap.start;
                out_of_order.record_gap(gap);
                Some(Delivery::Gap(length))
            }
            _ => {
                out_of_order.give_up_before = 0;
                self.out_of_order
                    .take_if(|out_of_order| out_of_order.pieces.is_empty() && out_of_order.gaps.is_empty());
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(stream: &mut Stream, sequence: u32, payload: &[u8], out: &mut Vec<u8>) {
        if let Arrival::InOrder { repeated } = stream.accept(sequence, payload, OverlapPolicy::Windows) {
            out.extend(&payload[repeated..]);
        }
        drain(stream, out);
    }

    fn drain(stream: &mut Stream, out: &mut Vec<u8>) {
        while let Some(delivery) = stream.next_delivery() {
            match delivery {
                Delivery::Bytes(bytes) => out.extend(bytes),
                Delivery::Gap(length) => out.extend(b"?".repeat(length as usize)),
            }
        }
    }

    #[test]
    fn any_order_and_overlap_gives_the_sent_bytes_across_wrap_around() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let sent: Vec<u8> = (0..300).map(|_| random.u8(..)).collect();
            let mut segments: Vec<_> = (0..300).step_by(20).map(|at| at..at + 20).collect();
            segments.extend((0..20).map(|_| random.usize(..260)).map(|at| at..at + 1 + at % 40));
            random.shuffle(&mut segments);

            let (mut stream, mut out, origin) = (Stream::default(), Vec::new(), u32::MAX - random.u32(..300));
            stream.start_at(origin);
            for range in segments {
                feed(&mut stream, origin.wrapping_add(range.start as u32), &sent[range], &mut out);
            }
            assert_eq!(out, sent, "seed {seed}");
            assert_eq!(stream.memory(), 0);
        }
    }

    #[test]
    fn tiny_pieces_are_delivered_together() {
        let mut stream = Stream::default();
        stream.start_at(0);
        (0..10 * SHORT_DELIVERY as u32)
            .rev()
            .for_each(|at| _ = stream.accept(at, b"x", OverlapPolicy::Windows));
        assert_eq!(std::iter::from_fn(|| stream.next_delivery()).count(), 10);
    }

    #[test]
    fn past_the_limit_on_holes_only_the_first_is_given_up() {
        let (mut stream, mut out) = (Stream::default(), Vec::new());
        stream.start_at(0);
        for (sequence, payload) in [(3, b"d"), (1, b"b"), (2, b"c"), (5, b"f")] {
            feed(&mut stream, sequence, payload, &mut out);
            assert!(!stream.limit_holes(2));
        }
        feed(&mut stream, 7, b"h", &mut out);
        assert!(stream.limit_holes(2));
        drain(&mut stream, &mut out);
        assert_eq!((&out[..], stream.limit_holes(2)), (&b"?bcd"[..], false));
    }

    #[test]
    fn an_acknowledged_hole_becomes_a_gap_and_its_late_bytes_are_stray() {
        let (mut stream, mut out) = (Stream::default(), Vec::new());
        feed(&mut stream, 100, b"ab", &mut out);
        feed(&mut stream, 105, b"fg", &mut out);
        stream.acknowledge(104);
        drain(&mut stream, &mut out);
        assert_eq!(out, b"ab");

        stream.acknowledge(107);
        drain(&mut stream, &mut out);
        assert_eq!(out, b"ab???fg");
        assert_eq!(stream.accept(102, b"cde", OverlapPolicy::Windows), Arrival::Stray);
        assert_eq!(stream.accept(100, b"ab", OverlapPolicy::Windows), Arrival::Retransmitted);
        assert_eq!(stream.accept(90, b"ab", OverlapPolicy::Windows), Arrival::Stray);
    }
}
