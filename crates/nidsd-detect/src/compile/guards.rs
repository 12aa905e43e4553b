//! Turns rules' regexes into guards on their fast patterns, for a GPU.
//!
//! A rule matches only if one buffer passes all of a section. If that section holds the fast pattern, each
//! such buffer has a hit of its own, so a hit in a buffer that fails one of the section's regexes is of no use
//! to the rule. A pattern is guarded when this goes for every rule behind it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use foldhash::{HashMap, HashSet};
use nidsd_automaton::parts::{Guard, Guards};
use nidsd_rules::{Check, Input, Section};

use super::fast_pattern::is_own_and_required;
use super::{CompiledRule, Ruleset};
use crate::regex::{Demand, Origin};

/// A device runs a pattern's guards one after another.
const MOST_GUARDS: usize = 8;

/// How many of a rule set's distinct regexes a GPU can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegexShares {
    pub total: usize,
    /// Those that make a DFA of under 5,000 states.
    pub as_dfa: usize,
    /// Those that guard a fast pattern.
    pub guarding: usize,
}

/// A fast pattern, and a demand for each rule behind it.
struct Guarded {
    group: u32,
    pattern: u32,
    demands: Vec<Demand>,
}

impl Ruleset {
    /// Builds the guards of [`Self::patterns`], on every core.
    pub fn guards(&self) -> Guards {
        self.guards_and_their_demands().0
    }

    pub fn regex_shares(&self) -> RegexShares {
        let mut all = HashSet::default();
        for section in self.rules.iter().flat_map(|compiled| &compiled.rule.sections) {
            add_regexes(&section.checks, &mut all);
        }
        let all: Vec<_> = all.iter().collect();
        let used = self.guards_and_their_demands().1;
        RegexShares {
            total: all.len(),
            as_dfa: build_all(&all).len(),
            guarding: used.iter().map(|demand| &demand.source).collect::<HashSet<_>>().len(),
        }
    }

    fn guards_and_their_demands(&self) -> (Guards, Vec<Demand>) {
        let mut patterns = self.guarded_patterns();
        let wanted: HashSet<_> = patterns.iter().flat_map(|guarded| &guarded.demands).collect();
        let mut built = build_all(&wanted.into_iter().collect::<Vec<_>>());
        patterns.retain(|guarded| guarded.demands.iter().all(|demand| built.contains_key(demand)));

        let (mut guards, mut numbers) = (Guards::default(), HashMap::default());
        for Guarded { group, pattern, demands } in patterns {
            let number = |demand| {
                let add =
                    |demand: &Demand| guards.add(built.remove(demand).expect("only built ones were kept"));
                *numbers.entry(demand).or_insert_with_key(add)
            };
            let list = demands.into_iter().map(number).collect();
            guards.attach(group, pattern, list);
        }
        (guards, numbers.into_keys().collect())
    }

    fn guarded_patterns(&self) -> Vec<Guarded> {
        let on_packets = self.packet_groups.all().iter().map(|group| (&group.index, Input::Payload));
        let on_buffers =
            self.buffer_groups.all().map(|(buffer, group)| (&group.index, Input::Buffer(buffer)));
        // A rule may be in several groups.
        let mut known = HashMap::default();
        let mut guarded = Vec::new();
        for (index, input) in on_packets.chain(on_buffers) {
            let Some(group) = index.search_group else { continue };
            for (pattern, bytes) in (0..).zip(self.patterns.groups()[group as usize].patterns()) {
                let mut demands = Vec::new();
                let is_guarded = index.rules_of_pattern(pattern).iter().all(|&id| {
                    let demand =
                        known.entry(id).or_insert_with(|| demand_of(&self.rules[id as usize], input, bytes));
                    demands.extend(demand.clone().filter(|demand| !demands.contains(demand)));
                    demand.is_some() && demands.len() <= MOST_GUARDS
                });
                if is_guarded {
                    guarded.push(Guarded { group, pattern, demands });
                }
            }
        }
        guarded
    }
}

/// A regex that must match in any buffer in which `pattern` is of use to the rule.
fn demand_of(compiled: &CompiledRule, input: Input, pattern: &[u8]) -> Option<Demand> {
    let holds_pattern = |check: &Check| {
        matches!(check, Check::Content(content) if !content.negated
            && content.bytes.windows(pattern.len()).any(|window| window.eq_ignore_ascii_case(pattern)))
    };
    // Such a rule's raw section may be checked on other bytes than those searched.
    let sections = compiled.rule.sections.iter().filter(|_| !compiled.is_found_by_payload);
    sections
        .filter(|section| section.input == input && section.transforms.is_empty())
        .filter(|section| {
            is_own_and_required(&compiled.rule, section) && section.checks.iter().any(holds_pattern)
        })
        .flat_map(demands_of)
        .find(Demand::is_promising)
}

fn demands_of(section: &Section) -> impl Iterator<Item = Demand> {
    section.checks.iter().enumerate().filter_map(|(at, check)| {
        let Check::Regex { source, relative, negated: false } = check else { return None };
        let origin =
            match section.checks[..at].iter().rfind(|check| check.moves_cursor()).filter(|_| *relative) {
                None => Origin::Start,
                Some(Check::Content(content)) => Origin::after(content),
                Some(_) => Origin::Anywhere,
            };
        Some(Demand { source: source.clone(), origin })
    })
}

fn add_regexes(checks: &[Check], all: &mut HashSet<Demand>) {
    for check in checks {
        match check {
            Check::Regex { source, .. } => {
                all.insert(Demand { source: source.clone(), origin: Origin::Start });
            }
            Check::Base64 { then, .. } => add_regexes(then, all),
            _ => {}
        }
    }
}

/// Leaves out those whose DFA is too large. A few cost a thousand times the rest, so threads take one at a time.
fn build_all(demands: &[&Demand]) -> HashMap<Demand, Guard> {
    let next = AtomicUsize::new(0);
    let work = || -> Vec<_> {
        let taken = std::iter::from_fn(|| demands.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.filter_map(|&demand| Some((demand.clone(), demand.to_guard()?))).collect()
    };
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from).min(demands.len());
        let others: Vec<_> =
            (1..cores).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let own = work();
        others
            .into_iter()
            .flat_map(|other| other.join().expect("building doesn't panic"))
            .chain(own)
            .collect()
    })
}
