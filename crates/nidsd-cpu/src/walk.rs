//! Walks an Aho-Corasick automaton.
//!
//! Each step waits for the load of the step before, so a range is cut into lanes whose walks are
//! interleaved. A lane starts afresh, and so misses the matches that span its cut. Those are picked up
//! afterwards by carrying on from the lane before until both walks agree, usually within a byte or two.

use nidsd_automaton::Match;
use nidsd_automaton::parts::{Automaton, Group, Transitions};

const LANES: usize = 4;

/// Shorter lanes cost more to join than they save.
const SHORTEST_LANE: usize = 16;

/// Reports the matches whose last byte is in `bytes[from..]`.
pub(crate) fn search(group: &Group, bytes: &[u8], from: usize, search: u32, matches: &mut Vec<Match>) {
    let automaton = group.automaton();
    let lead_in = &bytes[from.saturating_sub(group.longest_pattern())..from];
    let state = lead_in.iter().fold(0, |state, &byte| automaton.next_state(state, byte));
    match &automaton.transitions {
        Transitions::Narrow(cells) => Walk { automaton, cells, bytes, search, matches }.run(state, from),
        Transitions::Wide(cells) => Walk { automaton, cells, bytes, search, matches }.run(state, from),
    }
}

struct Walk<'a, S> {
    automaton: &'a Automaton,
    cells: &'a [S],
    bytes: &'a [u8],
    search: u32,
    matches: &'a mut Vec<Match>,
}

impl<S: Copy + Into<u32>> Walk<'_, S> {
    fn run(&mut self, mut state: u32, mut from: usize) {
        let bytes = self.bytes;
        let lane_len = (bytes.len() - from) / LANES;
        if lane_len >= SHORTEST_LANE {
            let ends = self.interleave(state, from, lane_len);
            state = (1..LANES).fold(ends[0], |state, lane| {
                self.join(state, from + lane * lane_len, lane_len).unwrap_or(ends[lane])
            });
            from += LANES * lane_len;
        }
        for (at, &byte) in (from..).zip(&bytes[from..]) {
            state = self.advance(state, byte, at);
        }
    }

    #[inline(always)]
    fn advance(&mut self, state: u32, byte: u8, at: usize) -> u32 {
        let state = self.automaton.next_state_in(self.cells, state, byte);
        if self.automaton.is_match(state) {
            self.report(state, 0, at);
        }
        state
    }

    /// Returns the states in which the lanes end.
    fn interleave(&mut self, state: u32, from: usize, lane_len: usize) -> [u32; LANES] {
        let lane = |lane: usize| &self.bytes[from + lane * lane_len..][..lane_len];
        let (first, second, third, fourth) = (lane(0), lane(1), lane(2), lane(3));
        let mut states = [state, 0, 0, 0];
        // Spelled out, to keep the states in registers.
        for step in 0..lane_len {
            states = [
                self.advance(states[0], first[step], from + step),
                self.advance(states[1], second[step], from + lane_len + step),
                self.advance(states[2], third[step], from + 2 * lane_len + step),
                self.advance(states[3], fourth[step], from + 3 * lane_len + step),
            ];
        }
        states
    }

    /// Reports what the lane at `start` missed by not starting in `state`. Returns the true state at the
    /// lane's end, unless the lane's own walk got there.
    fn join(&mut self, mut state: u32, start: usize, lane_len: usize) -> Option<u32> {
        let Self { automaton, cells, bytes, .. } = *self;
        let mut fresh = 0;
        for (at, &byte) in (start..).zip(&bytes[start..start + lane_len]) {
            if state == fresh {
                return None;
            }
            state = automaton.next_state_in(cells, state, byte);
            fresh = automaton.next_state_in(cells, fresh, byte);
            if automaton.is_match(state) {
                self.report(state, fresh, at);
            }
        }
        Some(state)
    }

    /// Reports the patterns of `state` but for those of `suffix`, which make up the end of its list.
    #[cold]
    fn report(&mut self, state: u32, suffix: u32, last_byte: usize) {
        let known = self.automaton.patterns_ending_at(suffix).next();
        for pattern in self.automaton.patterns_ending_at(state).take_while(|&pattern| Some(pattern) != known)
        {
            self.matches.push(Match { search: self.search, pattern, end: last_byte as u32 + 1 });
        }
    }
}
