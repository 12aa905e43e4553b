//! Walks an Aho-Corasick automaton.
//!
//! Each step waits for the load of the step before, so a long range is cut into lanes whose walks are
//! interleaved. A lane starts one pattern's length early, and is silent until it reaches its own bytes.

use nidsd_automaton::{Automaton, Group, Match, Transitions};

const LANES: usize = 4;

/// Reports the matches whose last byte is in `bytes[from..]`.
pub(crate) fn search(group: &Group, bytes: &[u8], from: usize, search: u32, matches: &mut Vec<Match>) {
    let automaton = group.automaton();
    let lead_in = group.longest_pattern().saturating_sub(1);
    match &automaton.transitions {
        Transitions::Narrow(cells) => Walk { automaton, cells, bytes, lead_in, search, matches }.run(from),
        Transitions::Wide(cells) => Walk { automaton, cells, bytes, lead_in, search, matches }.run(from),
    }
}

struct Walk<'a, S> {
    automaton: &'a Automaton,
    cells: &'a [S],
    bytes: &'a [u8],
    lead_in: usize,
    search: u32,
    matches: &'a mut Vec<Match>,
}

impl<S: Copy + Into<u32>> Walk<'_, S> {
    fn run(&mut self, from: usize) {
        let Self { automaton, cells, bytes, .. } = *self;
        let lane_len = (bytes.len() - from) / LANES;
        let (mut state, rest) = match lane_len > 2 * self.lead_in {
            true => (self.interleave(from, lane_len), from + LANES * lane_len),
            false => (self.state_before(from), from),
        };
        for (at, &byte) in (rest..).zip(&bytes[rest..]) {
            state = automaton.next_state_in(cells, state, byte);
            if automaton.is_match(state) {
                self.report(state, at);
            }
        }
    }

    /// Returns the state in which the last lane ends.
    fn interleave(&mut self, from: usize, lane_len: usize) -> u32 {
        let Self { automaton, cells, bytes, .. } = *self;
        let starts: [usize; LANES] = std::array::from_fn(|lane| from + lane * lane_len);
        let lanes = starts.map(|start| &bytes[start..][..lane_len]);
        let mut states = starts.map(|start| self.state_before(start));
        for step in 0..lane_len {
            for ((state, lane), start) in states.iter_mut().zip(lanes).zip(starts) {
                *state = automaton.next_state_in(cells, *state, lane[step]);
                if automaton.is_match(*state) {
                    self.report(*state, start + step);
                }
            }
        }
        states[LANES - 1]
    }

    fn state_before(&self, at: usize) -> u32 {
        let lead_in = &self.bytes[at.saturating_sub(self.lead_in)..at];
        lead_in.iter().fold(0, |state, &byte| self.automaton.next_state_in(self.cells, state, byte))
    }

    #[inline(never)]
    fn report(&mut self, state: u32, last_byte: usize) {
        for pattern in self.automaton.patterns_ending_at(state) {
            self.matches.push(Match { search: self.search, pattern, end: last_byte as u32 + 1 });
        }
    }
}
