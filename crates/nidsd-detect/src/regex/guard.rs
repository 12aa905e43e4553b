//! A regex as a complete DFA, for a GPU to run over a whole buffer.

use std::sync::Arc;

use foldhash::HashMap;
use nidsd_automaton::parts::Guard;
use nidsd_rules::{Content, RegexSource};
use regex_automata::Anchored;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::start;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind, Look, Repetition};

use super::translate::translate;

/// Kargus's limit. A larger table would fall out of the device's cache.
const MOST_STATES: usize = 5000;
const CACHE_BYTES: usize = 16 << 20;

/// Where in its buffer a regex's subject starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Start,
    Anywhere,
    After { bytes: Box<[u8]>, nocase: bool },
}

impl Origin {
    pub fn after(content: &Content) -> Self {
        Self::After { bytes: content.bytes.clone(), nocase: content.nocase }
    }
}

/// A regex in its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Demand {
    pub source: Arc<RegexSource>,
    pub origin: Origin,
}

impl Demand {
    /// Whether [`Self::to_guard`] is worth a try.
    pub fn is_promising(&self) -> bool {
        let matches_anything =
            |hir: &Hir| hir.properties().minimum_len() == Some(0) && hir.properties().look_set().is_empty();
        self.expression().is_some_and(|hir| !matches_anything(&hir))
    }

    /// A DFA that accepts at least every buffer in which the regex can match, and from the buffer's start
    /// exactly those.
    pub fn to_guard(&self) -> Option<Guard> {
        determinize(&self.expression()?)
    }

    fn expression(&self) -> Option<Hir> {
        let hir = translate(&self.source)?.hir;
        let is_anchored = self.source.anchored || hir.properties().look_set_prefix().contains(Look::Start);
        Some(match &self.origin {
            Origin::Start if self.source.anchored => Hir::concat(vec![Hir::look(Look::Start), hir]),
            Origin::Start => hir,
            Origin::After { bytes, nocase } if is_anchored => {
                let literal = bytes.iter().map(|&byte| one_byte(byte, *nocase));
                Hir::concat(literal.chain([without_looking_back(&hir)]).collect())
            }
            _ => without_looking_back(&hir),
        })
    }
}

fn one_byte(byte: u8, nocase: bool) -> Hir {
    let mut set = ClassBytes::new([ClassBytesRange::new(byte, byte)]);
    if nocase {
        set.case_fold_simple();
    }
    Hir::class(Class::Bytes(set))
}

/// PCRE sees nothing before its subject, and the DFA does. Dropping those assertions can only add matches.
fn without_looking_back(hir: &Hir) -> Hir {
    let each = |subs: &[Hir]| subs.iter().map(without_looking_back).collect();
    match hir.kind() {
        HirKind::Look(Look::End | Look::EndLF) | HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => {
            hir.clone()
        }
        HirKind::Look(_) => Hir::empty(),
        HirKind::Capture(capture) => without_looking_back(&capture.sub),
        HirKind::Concat(subs) => Hir::concat(each(subs)),
        HirKind::Alternation(subs) => Hir::alternation(each(subs)),
        &HirKind::Repetition(Repetition { min, max, greedy, ref sub }) => {
            Hir::repetition(Repetition { min, max, greedy, sub: Box::new(without_looking_back(sub)) })
        }
    }
}

/// Walks a lazy DFA through all its states. The first match settles the verdict, so none past it is built.
fn determinize(hir: &Hir) -> Option<Guard> {
    let config = DFA::config().cache_capacity(CACHE_BYTES).minimum_cache_clear_count(Some(0));
    let dfa = DFA::builder().configure(config).build_from_nfa(super::lazy_dfa::nfa(hir, false)?).ok()?;
    let cache = &mut dfa.create_cache();
    let classes = dfa.byte_classes();
    let samples: Vec<u8> = classes.representatives(..).filter_map(|unit| unit.as_u8()).collect();

    let mut states = vec![dfa.start_state(cache, &start::Config::new().anchored(Anchored::No)).ok()?];
    let mut numbers = HashMap::from_iter([(states[0], Guard::START)]);
    let (mut transitions, mut done) = (Vec::new(), 0);
    while let Some(&state) = states.get(done) {
        for &byte in &samples {
            transitions.push(match dfa.next_state(cache, state, byte).ok()? {
                next if next.is_match() => Guard::ACCEPT,
                next if next.is_dead() => Guard::REJECT,
                next => *numbers.entry(next).or_insert_with(|| {
                    states.push(next);
                    Guard::START + states.len() as u16 - 1
                }),
            });
        }
        let is_match = dfa.next_eoi_state(cache, state).ok()?.is_match();
        transitions.push(if is_match { Guard::ACCEPT } else { Guard::REJECT });
        done += 1;
        if states.len() >= MOST_STATES {
            return None;
        }
    }
    Some(Guard {
        classes: std::array::from_fn(|byte| classes.get(byte as u8)),
        columns: samples.len() as u16 + 1,
        transitions,
    })
}
