//! Rules over buffers that come with no packet or flow.

use std::sync::Arc;

use nidsd_automaton::{Batch, Match};
use nidsd_protocols::Buffer;
use nidsd_rules::{Condition, Fact, Header, Input, RangeSet, Rule, Side};
use nidsd_types::{Counter, Counters, Direction, Endpoint, Signature, ip_protocol};

use crate::check::{Bounds, Checker, Routine};
use crate::compile::{CompiledRule, HAS_PAYLOAD, Index};
use crate::{Limits, Plan, RuleId, Ruleset};

/// Sorts out the rules that buffers alone can settle, and frees them of their addresses, ports and protocols.
/// Also returns the others.
pub fn rules_for_buffers(rules: Vec<Rule>) -> (Vec<Rule>, Vec<Arc<Signature>>) {
    let any = Side {
        addresses: RangeSet::all().into(),
        ports: RangeSet::all().into(),
        addresses_as_written: "any".into(),
    };
    let ip_protocols = RangeSet::one(ip_protocol::TCP.into());
    let header = Arc::new(Header { ip_protocols, source: any.clone(), destination: any, either_way: false });
    let (fit, unfit): (Vec<_>, Vec<_>) = rules.into_iter().partition(needs_only_buffers);
    let free = |rule| Rule { header: header.clone(), services: None, ..rule };
    (fit.into_iter().map(free).collect(), unfit.into_iter().map(|rule| rule.signature).collect())
}

fn needs_only_buffers(rule: &Rule) -> bool {
    let is_known = |condition: &Condition| match condition.fact {
        Fact::Established => condition.values.contains(1),
        fact => fact == Fact::PayloadSize && rule.reads_payload(),
    };
    rule.alerts
        && !rule.sections.is_empty()
        && rule.sections.iter().all(|section| matches!(section.input, Input::Payload | Input::Buffer(_)))
        && rule.conditions.iter().all(is_known)
        && rule.flow_tests.is_empty()
        && rule.host_bits.is_empty()
        && !rule.tests_changing_dataset()
}

/// The input, and Snort's forms of it, which a caller has no way to tell apart.
fn with_twins(input: Input) -> impl Iterator<Item = Input> {
    input.buffer().into_iter().flat_map(Buffer::snort_forms).map(Input::Buffer).chain([input])
}

/// One thread's state for checking messages: [`Self::begin`], [`Self::add`] each buffer, have
/// [`Self::batch`] searched, then [`Self::verify`].
pub struct BufferVerifier {
    rules: Arc<Ruleset>,
    plan: Plan,
    checker: Checker,
    limits: Limits,
    direction: Direction,
    batch: Batch,
    values: Vec<(Input, std::ops::Range<usize>)>,
    /// For each search of the batch, its place in `values`.
    searched: Vec<usize>,
    candidates: Vec<RuleId>,
}

fn index_of(rules: &Ruleset, plan: Plan, input: Input, direction: Direction) -> &Index {
    match input {
        Input::Buffer(buffer) => &rules.buffer_groups.of_buffer(buffer, direction).index,
        _ => &rules.packet_group(plan, direction).index,
    }
}

impl BufferVerifier {
    /// `rules` must come from [`rules_for_buffers`].
    pub fn new(rules: Arc<Ruleset>, limits: Limits) -> Self {
        Self {
            plan: rules.plan(ip_protocol::TCP, Endpoint::default(), Endpoint::default()),
            rules,
            checker: Checker::new(limits),
            limits,
            direction: Direction::ToServer,
            batch: Batch::default(),
            values: Vec::new(),
            searched: Vec::new(),
            candidates: Vec::new(),
        }
    }

    pub fn begin(&mut self, direction: Direction) {
        self.direction = direction;
        self.batch.clear();
        self.values.clear();
        self.searched.clear();
    }

    pub fn add(&mut self, input: Input, bytes: &[u8]) {
        let start = self.batch.bytes().len();
        let range = start..start + bytes.len();
        self.batch.bytes_mut().extend_from_slice(bytes);
        for input in with_twins(input).filter(|&input| input != Input::Payload || !bytes.is_empty()) {
            if let Some(group) = index_of(&self.rules, self.plan, input, self.direction).search_group {
                self.batch.add_search(group, range.clone());
                self.searched.push(self.values.len());
            }
            self.values.push((input, range.clone()));
        }
    }

    pub fn batch(&self) -> &Batch {
        &self.batch
    }

    /// The rules that match, in the order in which rules are checked.
    pub fn verify(&mut self, matches: &[Match]) -> impl Iterator<Item = &Arc<Signature>> {
        self.gather(matches);
        *self.checker.spare_work() = self.limits.spare_work(self.batch.bytes().len());
        let Self { rules, checker, values, batch, candidates, .. } = self;
        let values_of =
            |input| values.iter().filter(move |value| value.0 == input).map(|value| value.1.clone());
        let mut passes = |section: Routine<'_>| {
            let mut own = values_of(section.head.input).peekable();
            (section.head.passes_if_absent && own.peek().is_none())
                || own
                    .any(|range| checker.section(section, &batch.bytes()[range], Bounds::default()).is_some())
        };
        let has_size = |condition: &Condition| {
            condition.fact != Fact::PayloadSize
                || values_of(Input::Payload).any(|range| condition.values.contains(range.len() as u64))
        };
        candidates.retain(|&id| {
            let CompiledRule { rule, program, .. } = &rules.rules[id as usize];
            rule.conditions.iter().all(has_size) && program.routines().all(&mut passes)
        });
        candidates.iter().map(|&id| &rules.rules[id as usize].signature)
    }

    fn gather(&mut self, matches: &[Match]) {
        let (rules, direction, candidates) = (&*self.rules, self.direction, &mut self.candidates);
        let index = |input| index_of(rules, self.plan, input, direction);
        candidates.clone_from(&rules.buffer_groups.on_every_part[direction.index()]);
        for found in matches {
            let (input, _) = self.values[self.searched[found.search as usize]];
            candidates.extend(index(input).rules_of_pattern(found.pattern));
            // A pattern that occurs all over a long buffer must not grow the list without end.
            if candidates.len() > 2 * rules.rules.len() {
                candidates.sort_unstable();
                candidates.dedup();
            }
        }
        for (input, range) in &self.values {
            index(*input).look_up(&self.batch.bytes()[range.clone()], |found| candidates.extend(found));
            if let Input::Buffer(buffer) = input {
                candidates.extend(&rules.buffer_groups.of_buffer(*buffer, direction).unfiltered);
            } else {
                let group = rules.packet_group(self.plan, direction);
                candidates.extend(&group.on_every_window);
                candidates.extend(group.unfiltered(HAS_PAYLOAD, range.len().try_into().unwrap_or(u32::MAX)));
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
    }

    /// The checks that were stopped at a limit so far.
    pub fn counters(&self) -> Counters {
        let mut counters = Counters::default();
        counters[Counter::RegexLimit] = self.checker.regex_limits_reached;
        counters[Counter::RetryLimit] = self.checker.retry_limits_reached();
        counters
    }
}
