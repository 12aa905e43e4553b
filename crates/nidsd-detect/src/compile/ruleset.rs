//! The compiled rules, and the order in which their tables are built.

use std::sync::Arc;

use foldhash::HashMap;
use nidsd_automaton::{CompileError, Layout, PatternSet};
use nidsd_packet::Packet;
use nidsd_protocols::common::Extract;
use nidsd_protocols::{BufferSet, ProtocolId, common};
use nidsd_rules::{Action, Fact, Rule, Scope, Section};
use nidsd_types::{Direction, Endpoint, prefetch};

use super::addresses::{ListedRules, Lists};
use super::buffer_groups::BufferGroups;
use super::compiled_rule::CompiledRule;
use super::fast_pattern::{self, FastPattern};
use super::gate::{Gate, Zones};
use super::packet_groups::{PacketGroup, PacketGroups, packet_class};
use super::rule_id_map::{self, RuleIdMap};
use super::watch::{Watch, Watched};
use super::{flow_state, order, rarity};
use crate::reporting::WordsRead;
use crate::{Place, Plan, RuleId};

/// With more rules than this behind one fast pattern, their addresses tell them apart better.
const CROWD: usize = 16;

/// Compiled rules. Immutable, and shared by all workers.
pub struct Ruleset {
    pub(crate) rules: Vec<CompiledRule>,
    pub(crate) gates: Vec<Gate>,
    zones: Zones,
    pub(super) patterns: Arc<PatternSet>,
    pub(super) packet_groups: PacketGroups,
    pub(crate) listed: ListedRules,
    /// Some of those read reassembled bytes.
    has_listed_stream_rules: bool,
    pub(crate) buffer_groups: BufferGroups,
    pub(crate) has_mixed_rules: bool,

    tests_checksums: bool,
    tests_elephants: bool,
    extracts: Vec<Extract>,
    /// The types of frame that rules read.
    pub(crate) frame_types: WordsRead,
    pub(crate) protocol_events: WordsRead,
    tests_events: bool,
    pub(crate) watched: Option<Box<Watched>>,
    /// Kept for a reload: flows remember which were seen, so an unchanged rule must keep its own.
    pub(super) fast_patterns: Vec<Option<FastPattern>>,
    pub(crate) id_map: RuleIdMap,
}

impl Ruleset {
    /// `previous` is the set that this one will replace in running workers.
    pub fn compile(
        rules: Vec<Rule>,
        layout: Layout,
        watch: Option<&Watch>,
        previous: Option<&Self>,
    ) -> Result<Self, CompileError> {
        let rules = order::sorted(rules);
        let programs = flow_state::compile(&rules);
        let watched = watch.map(|watch| Watched::new(watch, &rules));
        let is_watched = |id| watched.as_ref().is_some_and(|watched| watched.has(id));
        let model = rarity::Model::learn(&rules);
        let old_rules = previous.map_or(&[][..], |previous| &previous.rules);
        let old_ids = rule_id_map::old_ids(&rules, old_rules);
        let choose = |(id, rule): (RuleId, _)| match previous.zip(old_ids[id as usize]) {
            _ if is_watched(id) => None,
            Some((previous, old_id)) => previous.fast_patterns[old_id as usize].clone(),
            None => fast_pattern::choose(rule, &model),
        };
        let mut fast_patterns: Vec<_> = (0..).zip(&rules).map(choose).collect();
        let (zones, mut lists) = (Zones::new(rules.iter()), Lists::default());
        let list_of = |(id, rule)| Some((id, lists.of(rule, |side| zones.is_busy(side))?));
        let mut listed =
            Vec::from_iter((0..).zip(&rules).filter(|&(id, _)| !is_watched(id)).filter_map(list_of));
        drop_crowded_patterns(listed.iter().map(|&(id, _)| id), &mut fast_patterns, &old_ids);
        listed.retain(|&(id, _)| fast_patterns[id as usize].is_none());
        let is_listed = |id| listed.binary_search_by_key(&id, |&(id, _)| id).is_ok() || is_watched(id);
        let compile = |(((rule, flow), pattern), id): ((_, &Option<FastPattern>), RuleId)| {
            CompiledRule::new(rule, flow, pattern.as_ref(), &model, is_watched(id), watched.is_some())
        };
        let mut rules =
            Vec::from_iter(rules.into_iter().zip(programs).zip(&fast_patterns).zip(0..).map(compile));
        let passing = || rules.iter().take_while(|rule| rule.action <= Action::PassPacket);
        let in_stream = passing().any(|rule| rule.reads_payload && rule.scope != Scope::Packet);
        let in_body = passing().any(|rule| rule.body.is_some());
        if in_stream || in_body {
            rules.iter_mut().for_each(|rule| rule.yield_to_pass_rules(in_stream, in_body));
        }
        let gate = |(id, compiled): (RuleId, &CompiledRule)| {
            if is_watched(id) { Gate::OPEN } else { Gate::new(&compiled.rule, &zones) }
        };
        let gates: Vec<_> = (0..).zip(&rules).map(gate).collect();

        let mut searches = Vec::new();
        let has_mixed_rules = rules.iter().any(|rule| rule.reads_payload && rule.reads_transactions);
        let on_packets = (0..)
            .zip(&rules)
            .zip(&fast_patterns)
            .map(|((id, compiled), pattern)| (id, compiled, pattern.as_ref()));
        let on_packets = Vec::from_iter(on_packets.filter(|&(id, rule, pattern)| {
            (!rule.reads_transactions || rule.is_found_by_payload) && (pattern.is_some() || !is_listed(id))
        }));
        let packet_groups = PacketGroups::new(&on_packets, &gates, zones.halves(), &mut searches);
        let buffer_groups = BufferGroups::new(&rules, &fast_patterns, is_listed, &mut searches);

        let facts =
            || rules.iter().flat_map(|compiled| &compiled.rule.conditions).map(|condition| condition.fact);
        Ok(Self {
            patterns: Arc::new(PatternSet::compile(&searches, layout)?),
            packet_groups,
            has_listed_stream_rules: (listed.iter().map(|&(id, _)| &rules[id as usize]))
                .any(|rule| rule.reads_payload && rule.scope != Scope::Packet),
            listed: ListedRules::new(listed),
            buffer_groups,
            gates,
            zones,
            has_mixed_rules,
            tests_events: facts().any(|fact| matches!(fact, Fact::Event(_))),
            frame_types: WordsRead::new(&rules, common::FRAME_TYPE),
            protocol_events: WordsRead::new(&rules, common::EVENT),
            tests_elephants: facts().any(|fact| matches!(fact, Fact::IsElephant(_))),
            extracts: rules.iter().flat_map(|it| &it.rule.sections).filter_map(Section::extract).collect(),
            tests_checksums: facts()
                .any(|fact| matches!(fact, Fact::IpChecksumIsRight | Fact::TransportChecksumIsRight)),
            watched,
            fast_patterns,
            id_map: RuleIdMap::new(&old_ids, old_rules.len()),
            rules,
        })
    }

    /// The fast patterns, for a back end to search.
    pub fn patterns(&self) -> &Arc<PatternSet> {
        &self.patterns
    }

    /// The buffers that some rule reads. No other need be built.
    pub fn wanted_buffers(&self, protocol: ProtocolId) -> BufferSet {
        let tapped = self.watched.as_ref().map(|watched| watched.tapped_buffers(protocol));
        self.buffer_groups.of_protocol(protocol).wanted.union(tapped.unwrap_or_default())
    }

    /// Whether some rule asks for an anomaly of a packet.
    pub fn tests_events(&self) -> bool {
        self.tests_events
    }

    /// Whether some rule reads what is extracted in this way.
    pub fn reads_extract(&self, kind: Extract) -> bool {
        self.extracts.contains(&kind)
    }

    pub fn tests_elephants(&self) -> bool {
        self.tests_elephants
    }

    pub fn tests_checksums(&self) -> bool {
        self.tests_checksums
    }

    pub(crate) fn rule(&self, id: RuleId) -> &Rule {
        &self.rules[id as usize].rule
    }

    /// The rule that is being explained on all traffic.
    pub fn watched_rule(&self) -> Option<&Rule> {
        self.watched.as_ref()?.everywhere.map(|id| self.rule(id))
    }

    #[inline]
    pub(crate) fn is_watched(&self, id: RuleId) -> bool {
        self.watched.as_ref().is_some_and(|watched| watched.has(id))
    }

    pub fn plan(&self, protocol: u8, client: Endpoint, server: Endpoint) -> Plan {
        let zones = [client, server].map(|end| self.zones.of(end.address));
        let groups = self.packet_groups.choose(protocol, client.port, server.port, zones);
        let is_watched =
            self.watched.as_ref().is_some_and(|watched| watched.covers(protocol, [client, server]));
        let is_listed = self.listed.has(client.address) || self.listed.has(server.address) || is_watched;
        Plan {
            groups,
            zones,
            reads_stream: self.has_mixed_rules
                || is_watched
                || (is_listed && self.has_listed_stream_rules)
                || groups.iter().any(|&group| self.packet_groups.get(group).reads_stream),
            is_listed,
        }
    }

    /// Whether any rule could match this packet by itself. Most bare ACKs end here.
    #[inline(always)]
    pub fn inspects(
        &self,
        plan: Plan,
        packet: &Packet<'_>,
        direction: Direction,
        place: Place,
        is_first: bool,
    ) -> bool {
        plan.is_listed
            || self.packet_group(plan, direction).inspects(
                packet_class(packet, place),
                packet.payload_size(),
                is_first,
            )
    }

    /// Whether no rule can match the bare or pushed ACKs of an encrypted flow.
    pub(crate) fn ignores_ciphertext(&self, plan: Plan) -> bool {
        !plan.is_listed
            && Direction::BOTH
                .iter()
                .all(|&direction| self.packet_group(plan, direction).ignores_ciphertext())
    }

    /// Starts loading these rules. The second pass follows pointers that the first has fetched.
    #[inline(never)]
    pub(crate) fn prefetch(&self, ids: impl ExactSizeIterator<Item = RuleId>) {
        // A rule that comes up often is in the cache already.
        let (mut recent, mut rules) = ([RuleId::MAX; 64], Vec::with_capacity(ids.len()));
        for id in ids.filter(|&id| std::mem::replace(&mut recent[id as usize % 64], id) != id) {
            let compiled = &self.rules[id as usize];
            prefetch(compiled, size_of::<CompiledRule>());
            rules.push((compiled, &self.gates[id as usize]));
        }
        for (compiled, gate) in &rules {
            compiled.prefetch_parts();
            if !(gate.settles_header && gate.settles_conditions) {
                prefetch(&raw const *compiled.rule, size_of::<Rule>());
            }
        }
    }

    #[inline]
    pub(crate) fn packet_group(&self, plan: Plan, direction: Direction) -> &PacketGroup {
        self.packet_groups.get(plan.groups[direction.index()])
    }
}

/// Takes the fast patterns of those `listed` rules that share theirs with a crowd. A rule that a reload leaves
/// unchanged keeps its own.
fn drop_crowded_patterns(
    listed: impl Iterator<Item = RuleId>,
    fast_patterns: &mut [Option<FastPattern>],
    old_ids: &[Option<RuleId>],
) {
    let mut sharers = HashMap::<_, Vec<usize>>::default();
    for at in listed.map(|id| id as usize) {
        if let Some(pattern) = &fast_patterns[at] {
            sharers.entry(pattern.bytes.clone()).or_default().push(at);
        }
    }
    let crowded = sharers.into_values().filter(|rules| rules.len() > CROWD).flatten();
    crowded.filter(|&at| old_ids[at].is_none()).for_each(|at| fast_patterns[at] = None);
}
