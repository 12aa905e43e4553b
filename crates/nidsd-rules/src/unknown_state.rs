//! Finds the rules that would take a bit for clear only because its setters were skipped.
//!
//! A flowbit, host bit or `flowint` is *unknown* when a skipped rule sets it and no working rule does.

use foldhash::{HashMap, HashSet};

use crate::rule::{BitChange, Bits, FlowTest, FlowUpdate, HostBitOperation, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    FlowBit,
    HostBit,
    FlowInt,
}

type Name<'a> = (Kind, &'a str);

/// What skipped rules set.
#[derive(Default)]
pub(crate) struct SkippedSetters(Vec<(Kind, Box<str>)>);

impl SkippedSetters {
    /// Reads the text loosely, since it may have been skipped for its syntax.
    pub fn add(&mut self, rule: &str) {
        for (before, value) in rule.split(';').filter_map(|option| option.rsplit_once(':')) {
            let keyword = before.trim_end().rsplit(['(', '"', ' ', '\t', '\n']).next().unwrap_or_default();
            let words: Vec<_> = value.split([',', ')']).map(str::trim).take(2).collect();
            let (kind, names) = match (&*keyword.to_ascii_lowercase(), &words[..]) {
                ("flowbits", &["set" | "setx" | "toggle", names]) => (Kind::FlowBit, names),
                ("xbits" | "hostbits", &["set" | "toggle", name]) => (Kind::HostBit, name),
                ("flowint", &[name, "=" | "+" | "-"]) => (Kind::FlowInt, name),
                _ => continue,
            };
            self.0.extend(names.split(['|', '&']).map(|name| (kind, name.trim().into())));
        }
    }

    /// The index of each rule that would alert falsely, with the reason. In a test such as
    /// `flowbits:isnotset,a|b`, the unknown bits are removed instead, and the rule stays.
    pub fn find_unreliable(&self, rules: &mut [Rule]) -> Vec<(usize, String)> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let unknown = self.unknown(rules);
        let reason = |(at, rule): (usize, &Rule)| {
            let test = tests(rule).find(|test| test.wants_clear && test.is_unknown(&unknown))?;
            let &(kind, name) = test.names.iter().find(|name| unknown.contains(name))?;
            let kind = ["flowbit", "host bit", "flowint"][kind as usize];
            Some((
                at,
                format!("it needs the {kind} `{name}` to be unset, and no rule that sets it is in force"),
            ))
        };
        let unreliable = rules.iter().enumerate().filter_map(reason).collect();
        let bits = unknown.iter().filter(|(kind, _)| *kind == Kind::FlowBit);
        let bits: HashSet<Box<str>> = bits.map(|&(_, name)| name.into()).collect();
        for test in rules.iter_mut().flat_map(|rule| &mut rule.flow_tests) {
            if let FlowTest::Bits { bits: Bits::Named(names), set: false, any: true } = test {
                names.retain(|name| !bits.contains(name));
            }
        }
        unreliable
    }

    /// A rule that tests an unknown name never matches, so what it sets may be unknown in turn.
    fn unknown<'a>(&'a self, rules: &'a [Rule]) -> HashSet<Name<'a>> {
        let (mut setters, mut testers) = (HashMap::<_, usize>::default(), HashMap::<_, Vec<_>>::default());
        for (at, rule) in rules.iter().enumerate() {
            names_set(rule).for_each(|name| *setters.entry(name).or_default() += 1);
            tests(rule)
                .flat_map(|test| test.names)
                .for_each(|name| testers.entry(name).or_default().push(at));
        }
        let skipped = self.0.iter().map(|(kind, name)| (*kind, &**name));
        let mut found: Vec<_> = skipped.filter(|name| !setters.contains_key(name)).collect();
        let (mut unknown, mut stopped) = (HashSet::default(), HashSet::default());
        while let Some(name) = found.pop() {
            unknown.insert(name);
            for at in testers.remove(&name).unwrap_or_default() {
                if tests(&rules[at]).any(|test| test.is_unknown(&unknown)) && stopped.insert(at) {
                    found.extend(names_set(&rules[at]).filter(|name| {
                        let left = setters.entry(*name).or_default();
                        *left -= 1;
                        *left == 0
                    }));
                }
            }
        }
        unknown
    }
}

struct Test<'a> {
    names: Vec<Name<'a>>,
    wants_clear: bool,
    /// One name is enough to pass it.
    any: bool,
}

impl<'a> Test<'a> {
    fn is_unknown(&self, unknown: &HashSet<Name<'a>>) -> bool {
        let mut are_unknown = self.names.iter().map(|name| unknown.contains(name));
        if self.any { are_unknown.all(|is| is) } else { are_unknown.any(|is| is) }
    }
}

fn tests(rule: &Rule) -> impl Iterator<Item = Test<'_>> {
    let of_one = |kind, name, wants_clear| Test { names: vec![(kind, name)], wants_clear, any: false };
    let on_flow = rule.flow_tests.iter().filter_map(move |test| match test {
        FlowTest::Bits { bits: Bits::Named(names), set, any } => Some(Test {
            names: names.iter().map(|name| (Kind::FlowBit, &**name)).collect(),
            wants_clear: !set,
            any: *any,
        }),
        FlowTest::Bits { .. } => None,
        FlowTest::IntIsSet { name, set } => Some(of_one(Kind::FlowInt, &**name, !set)),
        FlowTest::Int { name, .. } => Some(of_one(Kind::FlowInt, &**name, false)),
    });
    on_flow.chain(rule.host_bits.iter().filter_map(move |bit| match bit.operation {
        HostBitOperation::Test { set } => Some(of_one(Kind::HostBit, &*bit.name, !set)),
        HostBitOperation::Change(_) => None,
    }))
}

fn names_set(rule: &Rule) -> impl Iterator<Item = Name<'_>> {
    let flow_bits = rule.flow_bits_set().map(|name| (Kind::FlowBit, name));
    let flow_ints = rule.flow_updates.iter().filter_map(|update| match update {
        FlowUpdate::Int { name, .. } => Some((Kind::FlowInt, &**name)),
        FlowUpdate::Bits { .. } => None,
    });
    let host_bits = rule
        .host_bits
        .iter()
        .filter(|bit| matches!(bit.operation, HostBitOperation::Change(BitChange::Set | BitChange::Toggle)));
    flow_bits.chain(flow_ints).chain(host_bits.map(|bit| (Kind::HostBit, &*bit.name)))
}
