//! Bytes that arrived out of order, for TCP streams and IP datagrams alike.

use std::collections::BTreeMap;
use std::ops::Range;

/// What a stored piece costs beyond its bytes: its map entry and its allocation's header.
const PIECE_OVERHEAD: usize = 96;
/// The map's first node, and the box around a stream's pieces.
const MAP_OVERHEAD: usize = 480;

/// Whose bytes a receiver keeps when two segments or fragments cover the same offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OverlapPolicy {
    /// Always the earlier arrival's.
    First,
    /// Always the later arrival's.
    Last,
    /// The earlier arrival's, unless the later one starts before it.
    Bsd,
    /// As BSD, and the later arrival also wins when it starts at the same place and ends after.
    Linux,
    /// As BSD for TCP. Among fragments, the later arrival must also end after the earlier.
    #[default]
    Windows,
}

impl OverlapPolicy {
    pub(crate) fn new_segment_wins(self, new: &Range<u64>, old: &Range<u64>) -> bool {
        match self {
            Self::First => false,
            Self::Last => true,
            Self::Bsd | Self::Windows => new.start < old.start,
            Self::Linux => new.start < old.start || (new.start == old.start && new.end > old.end),
        }
    }

    pub(crate) fn new_fragment_wins(self, new: &Range<u64>, old: &Range<u64>) -> bool {
        match self {
            Self::Windows => new.start < old.start && new.end > old.end,
            Self::Linux => new.start < old.start || (new.start == old.start && new.end >= old.end),
            _ => self.new_segment_wins(new, old),
        }
    }
}

struct Piece {
    bytes: Box<[u8]>,
    /// The whole arrival that these bytes came from, which is what the policies compare.
    arrival: Range<u64>,
}

/// Disjoint pieces by their offsets.
#[derive(Default)]
pub(crate) struct Pieces {
    by_offset: BTreeMap<u64, Piece>,
    bytes: usize,
    /// How many stretches of adjacent pieces there are.
    runs: usize,
}

impl Pieces {
    pub fn is_empty(&self) -> bool {
        self.by_offset.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn memory(&self) -> usize {
        if self.is_empty() { 0 } else { MAP_OVERHEAD + self.bytes + self.by_offset.len() * PIECE_OVERHEAD }
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    pub fn first_offset(&self) -> Option<u64> {
        self.by_offset.keys().next().copied()
    }

    pub fn first_end(&self) -> Option<u64> {
        self.by_offset.first_key_value().map(|(offset, piece)| offset + piece.bytes.len() as u64)
    }

    /// The stored bytes at these offsets, in order.
    pub fn within(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = (u64, &[u8])> {
        let first = self.by_offset.range(..=start).next_back().map_or(start, |(&offset, _)| offset);
        self.by_offset.range(first..end).filter_map(move |(&offset, piece)| {
            let (from, to) = (offset.max(start), end.min(offset + piece.bytes.len() as u64));
            (from < to).then(|| (from, &piece.bytes[(from - offset) as usize..(to - offset) as usize]))
        })
    }

    /// Whether any of these offsets is stored.
    pub fn overlaps(&self, place: &Range<u64>) -> bool {
        let last = self.by_offset.range(..place.end).next_back();
        last.is_some_and(|(offset, piece)| offset + piece.bytes.len() as u64 > place.start)
    }

    /// The first offset from `from` on that is not stored. No piece may straddle `from`.
    pub fn end_of_run(&self, mut from: u64) -> u64 {
        while let Some(piece) = self.by_offset.get(&from) {
            from += piece.bytes.len() as u64;
        }
        from
    }

    pub fn pop_first(&mut self) -> Option<(u64, Box<[u8]>)> {
        let (offset, piece) = self.by_offset.pop_first()?;
        self.bytes -= piece.bytes.len();
        self.runs -= usize::from(self.first_offset() != Some(offset + piece.bytes.len() as u64));
        if self.is_empty() {
            // An emptied map keeps its last node.
            *self = Self::default();
        }
        Some((offset, piece.bytes))
    }

    /// Stores `bytes`, the tail of `arrival`. Returns how many of them overlapped stored ones.
    pub fn insert(
        &mut self,
        arrival: Range<u64>,
        bytes: &[u8],
        new_wins: impl Fn(&Range<u64>, &Range<u64>) -> bool,
    ) -> usize {
        let start = arrival.end - bytes.len() as u64;
        let last_end = self.by_offset.last_key_value().map(|(at, piece)| at + piece.bytes.len() as u64);
        // Most arrive in order, and need no search.
        if !bytes.is_empty() && last_end.is_none_or(|end| end <= start) {
            self.runs += usize::from(last_end != Some(start));
            self.bytes += bytes.len();
            self.by_offset.insert(start, Piece { bytes: bytes.into(), arrival });
            return 0;
        }
        let part = |from: u64, to: u64| &bytes[(from - start) as usize..(to - start) as usize];
        let first = self.by_offset.range(..=start).next_back().map_or(start, |(&offset, _)| offset);
        let (mut holes, mut covered_to, mut overlap) = (Vec::new(), start, 0);
        for (&offset, old) in self.by_offset.range_mut(first..arrival.end) {
            let (from, to) = (offset.max(start), (offset + old.bytes.len() as u64).min(arrival.end));
            if from >= to {
                continue;
            }
            if new_wins(&arrival, &old.arrival) {
                old.bytes[(from - offset) as usize..(to - offset) as usize].copy_from_slice(part(from, to));
            }
            holes.push(covered_to..from);
            covered_to = to;
            overlap += (to - from) as usize;
        }
        holes.push(covered_to..arrival.end);
        for hole in holes.into_iter().filter(|hole| !hole.is_empty()) {
            let before = self.by_offset.range(..hole.start).next_back();
            let follows =
                before.is_some_and(|(offset, piece)| offset + piece.bytes.len() as u64 == hole.start);
            self.runs =
                self.runs + 1 - usize::from(follows) - usize::from(self.by_offset.contains_key(&hole.end));
            let piece = Piece { bytes: part(hole.start, hole.end).into(), arrival: arrival.clone() };
            self.by_offset.insert(hole.start, piece);
        }
        self.bytes += bytes.len() - overlap;
        overlap
    }
}

#[cfg(test)]
mod tests {
    use super::OverlapPolicy::*;
    use super::*;

    fn merged(policy: OverlapPolicy, start: u64, new: &[u8]) -> String {
        let mut pieces = Pieces::default();
        let wins = |new: &Range<u64>, old: &Range<u64>| policy.new_segment_wins(new, old);
        pieces.insert(1..3, b"oo", wins);
        pieces.insert(start..start + new.len() as u64, new, wins);
        let bytes = std::iter::from_fn(|| pieces.pop_first()).flat_map(|(_, bytes)| bytes).collect();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn each_policy_keeps_the_bytes_that_its_hosts_keep() {
        for (policy, starts_before, same_start, starts_inside) in [
            (First, "No", "ooN", "ooN"),
            (Last, "NN", "NNN", "oNN"),
            (Bsd, "NN", "ooN", "ooN"),
            (Windows, "NN", "ooN", "ooN"),
            (Linux, "NN", "NNN", "ooN"),
        ] {
            assert_eq!(merged(policy, 0, b"NN"), format!("{starts_before}o"), "{policy:?}");
            assert_eq!(merged(policy, 1, b"NNN"), same_start, "{policy:?}");
            assert_eq!(merged(policy, 2, b"NN"), starts_inside, "{policy:?}");
        }
    }
}
