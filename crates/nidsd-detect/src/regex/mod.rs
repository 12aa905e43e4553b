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
use regex_syntax::hir::{Hir, Look};

pub(crate) use guard::{Demand, Origin};
use pcre2::{Pcre2, Prefix, Workspace};

const LARGEST_NFA: usize = 64 << 10;
const DFA_CACHE: usize = 256 << 10;
/// An anchored regex that fails mostly does so within this many bytes.
const GLANCE: usize = 256;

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
    /// It has no anchor or assertion that sees where the subject starts.
    ignores_start: bool,
    /// Since [`Regexes::searched_bytes`] last took them.
    searched_bytes: usize,
    pcre2: Option<Pcre2>,
}

impl Compiled {
    fn new(source: &Arc<RegexSource>) -> Self {
        let translation = translate::translate(source);
        let looks_only_ahead = |hir: &Hir| {
            hir.properties().look_set().iter().all(|look| matches!(look, Look::End | Look::EndLF))
        };
        Self {
            ignores_start: !source.anchored
                && translation.as_ref().is_some_and(|it| looks_only_ahead(&it.hir)),
            searched_bytes: 0,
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

    fn pcre2_find(
        &mut self,
        subject: &[u8],
        from: usize,
        workspace: &mut Workspace,
    ) -> Result<Option<Range<usize>>, LimitReached> {
        let found = self.pcre2()?.find(subject, from, 0, workspace);
        let end = if let Ok(Some(found)) = &found { found.end } else { subject.len() };
        self.searched_bytes += end.saturating_sub(from);
        found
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
        let before = cache.search_total_len();
        let found = dfa.try_search_fwd(cache, input).ok();
        // The count starts again when the cache is cleared.
        self.searched_bytes += cache.search_total_len().checked_sub(before).unwrap_or(input.get_span().len());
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
    /// Roughly how many bytes were searched since the caller last cleared it.
    pub searched_bytes: usize,
}

impl Regexes {
    pub fn new(match_limit: u32) -> Self {
        Self {
            by_address: HashMap::default(),
            by_source: HashMap::default(),
            compiled: Vec::new(),
            workspace: Workspace::new(match_limit),
            searched_bytes: 0,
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
        let end = match regex.dfa_end(&regex.input(subject, 0).earliest(true)) {
            Some(end) => Ok(end),
            None => regex.pcre2_find(subject, 0, workspace).map(|found| found.map(|found| found.end)),
        };
        let searched = std::mem::take(&mut regex.searched_bytes);
        self.searched_bytes += searched;
        end
    }

    /// The match that PCRE would give when started at `from`.
    pub fn find(
        &mut self,
        source: &Arc<RegexSource>,
        subject: &[u8],
        from: usize,
    ) -> Result<Option<Range<usize>>, LimitReached> {
        let (regex, workspace) = self.get(source);
        let found =
            regex.dfa_find(subject, from).map_or_else(|| regex.pcre2_find(subject, from, workspace), Ok);
        let searched = std::mem::take(&mut regex.searched_bytes);
        self.searched_bytes += searched;
        found
    }

    /// A match in the start of a subject that stays one whatever follows.
    pub fn find_in_prefix(
        &mut self,
        source: &Arc<RegexSource>,
        prefix: &[u8],
        from: usize,
    ) -> Result<Option<Range<usize>>, LimitReached> {
        let Some(found) = self.find(source, prefix, from)? else { return Ok(None) };
        // Only a look-ahead sees past a match's end, or `$` past one newline.
        let looks_ahead = source.pattern.windows(3).any(|text| matches!(text, b"(?=" | b"(?!"));
        if !looks_ahead && !matches!(&prefix[found.end..], b"" | b"\n") {
            return Ok(Some(found));
        }
        let (regex, workspace) = self.get(source);
        Ok(match regex.pcre2()?.find_in_prefix(prefix, from, workspace)? {
            Prefix::Match(found) => Some(found),
            Prefix::NoMatch | Prefix::Undecided => None,
        })
    }

    /// Whether no subject that starts with `prefix` can match.
    pub fn is_ruled_out_by_prefix(
        &mut self,
        source: &Arc<RegexSource>,
        prefix: &[u8],
    ) -> Result<bool, LimitReached> {
        let (regex, workspace) = self.get(source);
        let pcre2 = regex.pcre2()?;
        Ok(pcre2.is_anchored() && matches!(pcre2.find_in_prefix(prefix, 0, workspace)?, Prefix::NoMatch))
    }

    /// Whether the subject's first bytes rule a match out. PCRE2 doesn't say how far it has read, so this is
    /// how its searches are known to be cheap.
    pub fn fails_at_once(&mut self, source: &Arc<RegexSource>, subject: &[u8]) -> bool {
        self.get(source).0.forward.is_none()
            && subject.len() > GLANCE
            && self.is_ruled_out_by_prefix(source, &subject[..GLANCE]) == Ok(true)
    }

    /// Whether a subject with no match has none in any of its suffixes either.
    pub fn ignores_start(&mut self, source: &Arc<RegexSource>) -> bool {
        self.get(source).0.ignores_start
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
