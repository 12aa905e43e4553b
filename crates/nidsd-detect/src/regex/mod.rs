//! Rule regexes: a lazy DFA where one can mean the same as PCRE, and PCRE2 with a match limit elsewhere.
//!
//! A regex is compiled at its first use. Most rules never get that far.

mod guard;
mod pcre2;
mod translate;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use nidsd_rules::RegexSource;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::Hir;

pub(crate) use guard::{Demand, Origin};
use pcre2::{Pcre2, Workspace};

const LARGEST_NFA: usize = 64 << 10;
const DFA_CACHE: usize = 256 << 10;

/// A search was stopped at the match limit.
#[derive(Debug, PartialEq, Eq)]
pub struct LimitReached;

/// Says why a regex doesn't compile.
pub fn validate(source: &RegexSource) -> Result<(), String> {
    Pcre2::compile(source).map(drop)
}

/// Whether a match on some bytes is still a match when more follow.
pub(crate) fn survives_more_bytes(source: &RegexSource) -> bool {
    let looks_at_end = |pair: &[u8]| {
        matches!(pair, [b'\\', b'z' | b'Z' | b'b' | b'B'] | [b'?', b'!' | b'>'] | [b'*' | b'+' | b'}', b'+'])
    };
    !source.pattern.contains(&b'$') && !source.pattern.windows(2).any(looks_at_end)
}

fn nfa(hir: &Hir, reverse: bool) -> Option<thompson::NFA> {
    let config = thompson::Config::new()
        .utf8(false)
        .reverse(reverse)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(LARGEST_NFA));
    thompson::Compiler::new().configure(config).build_from_hir(hir).ok()
}

struct LazyDfa(DFA, Cache);

impl LazyDfa {
    fn new(hir: &Hir, reverse: bool) -> Option<Box<Self>> {
        let config = DFA::config()
            .match_kind(if reverse { MatchKind::All } else { MatchKind::LeftmostFirst })
            .cache_capacity(DFA_CACHE)
            .minimum_cache_clear_count(Some(2))
            .minimum_bytes_per_state(Some(16));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa(hir, reverse)?).ok()?;
        let cache = dfa.create_cache();
        Some(Box::new(Self(dfa, cache)))
    }
}

struct Compiled {
    source: Arc<RegexSource>,
    /// `None` once it is known that the DFA can't do the job.
    forward: Option<Box<LazyDfa>>,
    /// Finds where a match starts, which only a retry needs.
    reverse: Option<Box<LazyDfa>>,
    /// The DFA takes in a final newline that PCRE's `$` only looks at.
    end_is_exact: bool,
    pcre2: Option<Pcre2>,
}

impl Compiled {
    fn new(source: &Arc<RegexSource>) -> Self {
        let translation = translate::translate(source);
        Self {
            source: source.clone(),
            forward: translation.as_ref().and_then(|translation| LazyDfa::new(&translation.hir, false)),
            reverse: None,
            end_is_exact: translation.is_some_and(|translation| translation.end_is_exact),
            pcre2: None,
        }
    }

    fn pcre2(&mut self) -> Result<&Pcre2, LimitReached> {
        if self.pcre2.is_none() {
            self.pcre2 = Pcre2::compile(&self.source).ok().map(Pcre2::with_jit);
        }
        self.pcre2.as_ref().ok_or(LimitReached)
    }

    fn input<'a>(&self, subject: &'a [u8], from: usize) -> Input<'a> {
        Input::new(subject).range(from..).anchored(if self.source.anchored {
            Anchored::Yes
        } else {
            Anchored::No
        })
    }

    /// The outer `None` means that the DFA gave up.
    fn dfa_end(&mut self, input: &Input<'_>) -> Option<Option<usize>> {
        let LazyDfa(dfa, cache) = self.forward.as_deref_mut()?;
        let found = dfa.try_search_fwd(cache, input).ok();
        if found.is_none() {
            self.forward = None;
        }
        found.map(|found| found.map(|found| found.offset()))
    }

    fn dfa_find(&mut self, subject: &[u8], from: usize) -> Option<Option<Range<usize>>> {
        let Some(end) = self.dfa_end(&self.input(subject, from))? else { return Some(None) };
        if !self.end_is_exact {
            return None;
        }
        if self.reverse.is_none() {
            self.reverse = LazyDfa::new(&translate::translate(&self.source)?.hir, true);
        }
        let LazyDfa(dfa, cache) = self.reverse.as_deref_mut()?;
        let start = dfa
            .try_search_rev(cache, &Input::new(subject).range(from..end).anchored(Anchored::Yes))
            .ok()??;
        Some(Some(start.offset()..end))
    }
}

/// One thread's compiled regexes.
pub struct Regexes {
    /// By the address of a source, which the rule set keeps alive.
    by_address: HashMap<usize, usize>,
    by_source: HashMap<Arc<RegexSource>, usize>,
    compiled: Vec<Compiled>,
    workspace: Workspace,
}

impl Regexes {
    pub fn new(match_limit: u32) -> Self {
        Self {
            by_address: HashMap::default(),
            by_source: HashMap::default(),
            compiled: Vec::new(),
            workspace: Workspace::new(match_limit),
        }
    }

    fn get(&mut self, source: &Arc<RegexSource>) -> (&mut Compiled, &mut Workspace) {
        let at = *self.by_address.entry(Arc::as_ptr(source).addr()).or_insert_with(|| {
            *self.by_source.entry(source.clone()).or_insert_with(|| {
                self.compiled.push(Compiled::new(source));
                self.compiled.len() - 1
            })
        });
        (&mut self.compiled[at], &mut self.workspace)
    }

    /// Where some match ends. Cheaper than [`Self::find`].
    pub fn any_end(
        &mut self,
        source: &Arc<RegexSource>,
        subject: &[u8],
    ) -> Result<Option<usize>, LimitReached> {
        let (regex, workspace) = self.get(source);
        match regex.dfa_end(&regex.input(subject, 0).earliest(true)) {
            Some(end) => Ok(end),
            None => Ok(regex.pcre2()?.find(subject, 0, 0, workspace)?.map(|found| found.end)),
        }
    }

    /// The match that PCRE would give when started at `from`.
    pub fn find(
        &mut self,
        source: &Arc<RegexSource>,
        subject: &[u8],
        from: usize,
    ) -> Result<Option<Range<usize>>, LimitReached> {
        let (regex, workspace) = self.get(source);
        regex.dfa_find(subject, from).map_or_else(|| regex.pcre2()?.find(subject, from, 0, workspace), Ok)
    }

    pub fn first_group(
        &mut self,
        source: &Arc<RegexSource>,
        subject: &[u8],
    ) -> Result<Option<Range<usize>>, LimitReached> {
        let (regex, workspace) = self.get(source);
        regex.pcre2()?.find(subject, 0, 1, workspace)
    }
}

#[cfg(test)]
mod tests;
