//! Bounds the whole work of one PCRE2 search.
//!
//! PCRE2's own limit starts again at each starting point, and leaves out the bytes that a loop runs over. So
//! patterns are compiled with a callout before each item, which counts both.

/// Moving over this many bytes counts as a step.
pub(super) const BYTES_IN_A_STEP: usize = 8;
/// A back-reference mostly fails at its first byte, so the bytes that it may compare count for less.
const COMPARED_IN_A_STEP: usize = 64;

/// The places in a subject where a match may start.
pub(super) struct Starts(Vec<u64>);

impl Starts {
    pub fn none(subject_length: usize) -> Self {
        Self(vec![0; subject_length / 64 + 1])
    }

    pub fn insert(&mut self, at: usize) {
        self.0[at / 64] |= 1 << (at % 64);
    }

    fn contains(&self, at: usize) -> bool {
        self.0.get(at / 64).is_some_and(|word| word >> (at % 64) & 1 == 1)
    }

    pub fn first(&self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }
}

pub(super) enum Verdict {
    Continue,
    Backtrack,
    Stop,
}

pub(super) struct Meter<'a> {
    pub steps: usize,
    limit: usize,
    starts: Option<&'a Starts>,
    /// The starting point being tried, and the place reached from it.
    place: Option<(usize, usize)>,
}

impl<'a> Meter<'a> {
    pub fn new(limit: usize, starts: Option<&'a Starts>) -> Self {
        Self { steps: 0, limit, starts, place: None }
    }

    /// PCRE2 is about to try an item at `position`, which may compare `compared` bytes.
    pub fn step(&mut self, start: usize, position: usize, compared: usize) -> Verdict {
        if self.starts.is_some_and(|starts| !starts.contains(start)) {
            return Verdict::Backtrack;
        }
        let last = self.place.filter(|last| last.0 == start).map_or(start, |last| last.1);
        self.place = Some((start, position));
        self.steps += 1 + position.saturating_sub(last) / BYTES_IN_A_STEP + compared / COMPARED_IN_A_STEP;
        if self.steps > self.limit { Verdict::Stop } else { Verdict::Continue }
    }
}
