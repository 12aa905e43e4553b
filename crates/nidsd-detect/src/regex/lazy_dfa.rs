//! A lazy DFA with its cache. It gives up when it would spend its time building states.

use regex_automata::hybrid::dfa::{Cache, DFA, OverlappingState};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::Hir;

use super::meter::Starts;

const LARGEST_NFA: usize = 64 << 10;
const DFA_CACHE: usize = 256 << 10;

pub(super) fn nfa(hir: &Hir, reverse: bool) -> Option<thompson::NFA> {
    let config = thompson::Config::new()
        .utf8(false)
        .reverse(reverse)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(LARGEST_NFA));
    thompson::Compiler::new().configure(config).build_from_hir(hir).ok()
}

pub(super) struct LazyDfa(DFA, Cache);

impl LazyDfa {
    pub fn new(hir: &Hir, reverse: bool) -> Option<Box<Self>> {
        let config = DFA::config()
            .match_kind(if reverse { MatchKind::All } else { MatchKind::LeftmostFirst })
            .cache_capacity(DFA_CACHE)
            .minimum_cache_clear_count(Some(2))
            .minimum_bytes_per_state(Some(16));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa(hir, reverse)?).ok()?;
        let cache = dfa.create_cache();
        Some(Box::new(Self(dfa, cache)))
    }

    /// Roughly the heap bytes that it holds. Its vectors may be half empty.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.0.get_nfa().memory_usage() + 2 * self.1.memory_usage()
    }

    /// Forgets its states, and that it gave up.
    pub fn reset(&mut self) {
        self.1.reset(&self.0);
    }

    /// Where a match ends, and the bytes that were searched. `None` if it gave up.
    pub fn find_end(&mut self, input: &Input<'_>) -> Option<(Option<usize>, usize)> {
        let Self(dfa, cache) = self;
        let before = cache.search_total_len();
        let found = dfa.try_search_fwd(cache, input).ok()?;
        // The count starts again when the cache is cleared.
        let searched = cache.search_total_len().checked_sub(before).unwrap_or(input.get_span().len());
        Some((found.map(|found| found.offset()), searched))
    }

    /// For a reverse DFA: the first start of a match that ends where `input` does.
    pub fn find_start(&mut self, input: Input<'_>) -> Option<usize> {
        Some(self.0.try_search_rev(&mut self.1, &input.anchored(Anchored::Yes)).ok()??.offset())
    }

    /// For a reverse DFA: the start of every match. `None` if it gave up.
    pub fn find_all_starts(&mut self, input: &Input<'_>) -> Option<Starts> {
        let (mut starts, mut state) = (Starts::none(input.haystack().len()), OverlappingState::start());
        loop {
            self.0.try_search_overlapping_rev(&mut self.1, input, &mut state).ok()?;
            match state.get_match() {
                Some(start) => starts.insert(start.offset()),
                None => return Some(starts),
            }
        }
    }
}
