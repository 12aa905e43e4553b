//! Finds, starts and ends flows.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use nidsd_detect::{Jobs, Order, Place, Ruleset, reported_buffers};
use nidsd_packet::{Checksum, Packet, Transport, Tunnels};
use nidsd_protocols::common::Extract;
use nidsd_protocols::{Config, Expectation, FileService};
use nidsd_reassembly::{FlowTable, OverlapPolicy, Slot};
use nidsd_rules::RangeSet;
use nidsd_types::{
    Address, Counter, Counters, DropReason, EndReason, FlowKey, Frame, PacketEvents, Timestamp, Tunnel,
    ip_protocol,
};

use super::anomalies::AnomalyWatch;
use super::drop_context::socket;
use super::expectations::Expectations;
use super::flow::{Flow, is_syn_ack};
use super::flow_context::FlowContext;
use super::hash::{mix, scope_of};
use super::limits::LimitWatch;
use super::network::Network;
use super::normalizer::{Layer, Normalizer};
use super::planner::Planner;
use super::prefetcher::FlowPrefetcher;
use super::recorder::Recorder;
use super::tenants::{Segment, Tenants};
use crate::inline::{PacketAction, Scope};
use crate::intake::copy_of;
use crate::{Admitted, Allowances, Checksums, PacketMeta, Settings};

pub(crate) struct Tracker {
    pub(super) planner: Planner,
    pub settings: Settings,
    pub allowances: Allowances,
    pub parsing: Config,
    pub tunnels: Tunnels,
    /// `None` unless anomalies are logged.
    limit_watch: Option<Box<LimitWatch>>,
    /// `None` unless a log needs to hear of every packet.
    pub(super) recorder: Option<Box<Recorder>>,
    /// `None` unless a rule or a log wants the anomalies of packets.
    pub(super) anomaly_watch: Option<AnomalyWatch>,
    /// `None` unless it is inline.
    pub normalizer: Option<Box<Normalizer>>,
    /// By input, the packets that were dropped for their checksums.
    pub bad_checksums: Vec<u64>,
    /// Its queue is filling up, so it gives up the deep bytes of long flows.
    pub is_behind: bool,
    pub(super) flows: FlowTable<Flow>,
    tenants: Tenants,
    pub(super) last_slot: Option<Slot>,
    prefetcher: FlowPrefetcher,
    expectations: Expectations,
    announced: Vec<Expectation>,
    /// Flows with stream bytes that rules may not have settled, by when to look at them again.
    unsettled: VecDeque<(Timestamp, FlowKey)>,
    pub(super) stream_memory: usize,
    /// Heap bytes that flows hold, `stream_memory` included.
    pub(super) memory: usize,
    pub jobs: Jobs,
    pub counters: Counters,
}

fn parsing(rules: &Ruleset, settings: &Settings, allowances: &Allowances, files: FileService) -> Config {
    let mut config = Config::new(|id| {
        let read = rules.wanted_buffers(id);
        read.union(reported_buffers(&settings.reporting, id, read)).union(files.buffers(id, read))
    });
    config.want_frames(|frame_type| rules.wants_frame(frame_type, &settings.reporting));
    config.want_events(|event| rules.wants_event(event, &settings.reporting));
    config.body_limit = if settings.body_limit == 0 { usize::MAX } else { settings.body_limit };
    (config.large_batch, config.limits) = (allowances.large_batch.clone(), settings.protocol_limits);
    config.files = files;
    config.files.skips_scripts = !rules.reads_extract(Extract::Scripts);
    config.files.skips_macros = !rules.reads_extract(Extract::Macros);
    config.set_parsers(&settings.parsers);
    config
}

fn pair_scope(a: Address, b: Address) -> u32 {
    mix(mix(0, a.min(b).0), a.max(b).0) as u32 | 1
}

/// Where a layer of a packet stands among its tunnels.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u8,
    /// If it is a tunnel, a hash of the addresses inside.
    tunnel: u32,
    /// A hash of the VNIs around it.
    overlay: u32,
    /// The frame's bytes that belong to the tunnels around it.
    outer_bytes: u32,
}

impl Tracker {
    pub fn new(
        rules: Arc<Ruleset>,
        home_net: RangeSet<u128>,
        mut settings: Settings,
        allowances: Allowances,
    ) -> Self {
        if settings.stream_depth == 0 {
            settings.stream_depth = u64::MAX;
        }
        if settings.inline.is_some() {
            // No later copy that differs reaches the receiver.
            (settings.overlap_policy, settings.host_policies) = (OverlapPolicy::First, Vec::new());
        }
        Self {
            is_behind: false,
            tenants: Tenants::default(),
            last_slot: None,
            parsing: parsing(&rules, &settings, &allowances, settings.file_service()),
            tunnels: Tunnels::new(&settings.tunnel_ports),
            limit_watch: settings.reporting.logs.contains("anomaly").then(Box::default),
            recorder: Recorder::new(&settings, &rules),
            anomaly_watch: AnomalyWatch::is_wanted(&rules, &settings.reporting).then(AnomalyWatch::default),
            normalizer: Normalizer::new(&settings),
            bad_checksums: Vec::new(),
            planner: Planner {
                rules,
                home_net,
                generation: 0,
                follows_every_stream: settings.follows_every_stream(),
            },
            allowances,
            memory: 0,
            settings,
            flows: FlowTable::default(),
            prefetcher: FlowPrefetcher::default(),
            expectations: Expectations::default(),
            announced: Vec::new(),
            unsettled: VecDeque::new(),
            stream_memory: 0,
            jobs: Jobs::default(),
            counters: Counters::default(),
        }
    }

    /// Goes on with other rules. No job may be waiting.
    pub fn reload(&mut self, rules: Arc<Ruleset>, home_net: RangeSet<u128>) {
        self.parsing = parsing(&rules, &self.settings, &self.allowances, self.parsing.files.clone());
        self.recorder = self.recorder.take().or_else(|| Recorder::new(&self.settings, &rules));
        self.anomaly_watch = AnomalyWatch::is_wanted(&rules, &self.settings.reporting)
            .then(|| self.anomaly_watch.take().unwrap_or_default());
        self.planner =
            Planner { rules, home_net, generation: self.planner.generation.wrapping_add(1), ..self.planner };
    }

    /// Forgets what outlives flows, and returns the counters.
    pub fn reset(&mut self) -> Counters {
        self.expectations = Expectations::default();
        self.parsing.files.reset();
        let counters = std::mem::take(&mut self.counters);
        self.skip_counted_limits();
        counters
    }

    /// Call it when the counters have changed outside tracking.
    pub fn skip_counted_limits(&mut self) {
        self.limit_watch.iter_mut().for_each(|watch| watch.skip_to(&self.counters));
    }

    #[inline(always)]
    fn context(&mut self, slot: Slot) -> FlowContext<'_> {
        let (key, flow) = self.flows.get_mut(slot);
        self.planner.update(key, flow);
        FlowContext {
            key,
            slot,
            flow,
            planner: &self.planner,
            rules: &self.planner.rules,
            memory: &mut self.memory,
            settings: &self.settings,
            parsing: &self.parsing,
            is_behind: self.is_behind,
            expectations: &mut self.expectations,
            announced: &mut self.announced,
            stream_memory: &mut self.stream_memory,
            jobs: &mut self.jobs,
            counters: &mut self.counters,
            events: PacketEvents::default(),
        }
    }

    /// Hints that this frame is coming.
    #[inline(always)]
    pub fn anticipate(&mut self, frame: Option<Frame<'_>>) {
        self.prefetcher.advance(frame, &self.flows, &self.settings);
    }

    #[inline(always)]
    pub fn track<const IS_INLINE: bool>(&mut self, admitted: &Admitted<'_>) {
        match admitted.tunnel_addresses {
            None => self.track_layer::<IS_INLINE>(
                &admitted.packet,
                admitted.bytes,
                &admitted.meta,
                Nesting::default(),
            ),
            Some(addresses) => self.track_tunnel::<IS_INLINE>(
                copy_of(&admitted.packet),
                admitted.bytes,
                copy_of(&admitted.meta),
                addresses,
            ),
        }
    }

    #[inline(never)]
    fn track_tunnel<const IS_INLINE: bool>(
        &mut self,
        outer: Packet<'_>,
        frame: &[u8],
        outer_meta: PacketMeta,
        (a, b): (Address, Address),
    ) {
        if outer_meta.is_undecoded {
            return self.track_undecoded(frame, outer_meta);
        }
        let outer_scope = pair_scope(a, b);
        let deepest = outer_meta.tunnels;
        let (protocol, (source, destination)) = (outer.ip.protocol, outer.endpoints());
        let (source, destination) = (socket(source, &outer), socket(destination, &outer));
        let (mut next, mut overlay, mut outer_bytes) = (Some(outer), 0, 0);
        for depth in 0..=deepest {
            let Some(packet) = next else { break };
            next = packet.inner(&self.tunnels);
            self.jobs.current_tunnel = (depth > 0).then_some(Tunnel { protocol, source, destination, depth });
            let mut meta = outer_meta;
            if !meta.is_rebuilt() {
                meta.stamp.vlans = packet.vlans;
            }
            let tunnel = if depth < deepest { outer_scope } else { 0 };
            self.track_layer::<IS_INLINE>(
                &packet,
                frame,
                &meta,
                Nesting { depth, tunnel, overlay, outer_bytes },
            );
            if let Some(length) = packet.inner_length(&self.tunnels) {
                outer_bytes = meta.wire_length.saturating_sub(length as u32);
            }
            overlay =
                packet.network_id(&self.tunnels).map_or(overlay, |id| mix(overlay.into(), id.into()) as u32);
        }
        self.jobs.current_tunnel = None;
        if let Some(slot) = self
            .last_slot
            .filter(|&slot| next.is_some() && self.limit_watch.is_some() && self.flows.peek(slot).is_some())
        {
            self.jobs.add_limit(Counter::TunnelTooDeep.place_among_flow_limits());
            self.log_limits(slot, outer_meta.order(deepest));
        }
    }

    /// The compiler makes a short copy of this for the commonest packets, but only while no call that isn't inlined
    /// gets a reference into `packet` or `meta`. Such calls take a [`copy_of`] them.
    #[inline(always)]
    fn track_layer<const IS_INLINE: bool>(
        &mut self,
        packet: &Packet<'_>,
        frame: &[u8],
        meta: &PacketMeta,
        nesting: Nesting,
    ) {
        let Nesting { depth, tunnel, overlay, outer_bytes } = nesting;
        let ((source, destination), quoted) = (packet.endpoints(), packet.quoted());
        // A router's error goes to the worker of the flow that it quotes, so each such pair has an ICMP flow of its own.
        let by_router = quoted.filter(|(_, _, server)| server.address != source.address);
        let tunnel =
            by_router.map_or(tunnel, |(_, client, server)| pair_scope(client.address, server.address));
        // Each of ESP's security associations is a flow of its own.
        let (tunnel, vlans) = (tunnel ^ packet.spi().unwrap_or(0), meta.stamp.vlans);
        let tunnel = if IS_INLINE { tunnel ^ self.normalizer().scope_of(packet, depth) } else { tunnel };
        let scope = scope_of(&self.settings, tunnel, vlans.ids(), packet.ip.is_v6());
        let (key, side) = FlowKey::new(packet.ip.protocol, source, destination, scope);
        let order = meta.order(depth);
        let likely = self.prefetcher.likely_slot().filter(|&slot| self.flows.holds(slot, &key));
        let first = if likely.is_some() { likely } else { self.flows.find(&key) };
        let network = Network::new(&vlans, overlay);
        let (mut found, mut new_key, mut is_in_doubt) = (first, key, false);
        if let Transport::Tcp(tcp) = packet.transport
            && self.tenants.is_in_doubt(first.and_then(|slot| self.flows.peek(slot)), &tcp, side, network)
        {
            let segment = Segment { tcp, side, network, hop_limit: packet.ip.hop_limit() };
            let outcome = self.tenants.find(&self.flows, key, first, segment);
            (found, new_key, is_in_doubt) = (outcome.ok(), outcome.err().unwrap_or(key), true);
        }

        let flow = found.map(|slot| self.flows.get_mut(slot).1);
        let checksum = match self.settings.checksums {
            Checksums::Ignore | Checksums::Inspect => Checksum::Unknown,
            _ if flow.as_ref().is_some_and(|flow| flow.is_encrypted) => Checksum::Unknown,
            _ => copy_of(packet).checksum(),
        };
        let is_corrupt = match checksum {
            Checksum::Right | Checksum::Unknown => false,
            _ if self.settings.checksums == Checksums::Verify => true,
            _ => {
                checksum == Checksum::Wrong
                    && flow.as_ref().is_some_and(|flow| flow.sides[side].had_right_checksum)
            }
        };
        let layer = || Layer { packet, frame, meta, side, order };
        if is_corrupt {
            if IS_INLINE {
                self.add_note(
                    &layer(),
                    found,
                    0..0,
                    Some(PacketAction::new(DropReason::Checksum, Scope::Frame)),
                );
            }
            return self.count_bad_checksum(meta.stamp.input.into());
        }
        if let (Some(flow), Transport::Tcp(tcp)) = (flow, packet.transport)
            && (flow.is_replaced_by(tcp, side)
                || (IS_INLINE
                    && self
                        .normalizer
                        .as_ref()
                        .is_some_and(|normalizer| normalizer.reopens(flow, tcp, side))))
            && let Some(slot) = found.take()
        {
            if IS_INLINE && let Some(normalizer) = &mut self.normalizer {
                normalizer.is_successor = flow.sides[1 - side].packets > 0;
            }
            new_key = *self.flows.get_mut(slot).0;
            self.end_flow(slot, order, EndReason::Reused);
        }

        if let (Some(slot), Transport::Udp(_)) = (found, packet.transport)
            && self.flows.get_mut(slot).1.had_false_reply(
                &self.parsing,
                destination.port,
                packet.payload,
                side,
            )
        {
            found = None;
            self.end_flow(slot, order, EndReason::Reused);
        }

        let of_depth = if IS_INLINE { self.normalizer().scope_at(depth) } else { 0 };
        let key_of = |settings: &Settings, (protocol, client, server)| {
            FlowKey::new(
                protocol,
                client,
                server,
                scope_of(settings, of_depth, vlans.ids(), packet.ip.is_v6()),
            )
            .0
        };
        if IS_INLINE
            && let Some(key) = quoted.map(|quoted| key_of(&self.settings, quoted))
            && self.drops_with(&layer(), &key)
        {
            return;
        }
        let slot = match found {
            Some(slot) => slot,
            None if IS_INLINE && self.refuses_new_flow(&layer()) => return,
            None => {
                let is_answer = matches!(&packet.transport, Transport::Tcp(tcp) if is_syn_ack(tcp));
                let slot = self.start_flow(
                    new_key,
                    side ^ usize::from(is_answer),
                    packet.ip.is_v6(),
                    copy_of(meta),
                    order,
                );
                if let Transport::Icmp(icmp) = packet.transport {
                    self.flows.get_mut(slot).1.first_icmp = Some((icmp.kind(), icmp.code()));
                }
                if is_in_doubt {
                    self.add_tenant(key, slot);
                }
                slot
            }
        };
        self.last_slot = Some(slot);
        if IS_INLINE && !self.before_packet(&layer(), slot) {
            let flow = self.flows.get_mut(slot).1;
            flow.note_packet(packet, meta, side, network, order, outer_bytes);
            let timeout = flow.timeout(key.protocol(), &self.settings.timeouts);
            return self.flows.set_deadline(slot, meta.stamp.clock.seconds() + 1 + u64::from(timeout));
        }
        if let Some(quoted) = quoted {
            let quoted = self.flows.find(&key_of(&self.settings, quoted));
            quoted.into_iter().for_each(|quoted| self.jobs.add_quote(quoted.index()));
        }
        let events = match self.anomaly_watch {
            None => PacketEvents::default(),
            Some(_) => self.find_anomalies(copy_of(packet), frame, copy_of(meta), depth, slot, side),
        };
        let (own_key, flow) = self.flows.get_mut(slot);
        self.planner.update(own_key, flow);
        flow.sides[side].had_right_checksum |= checksum == Checksum::Right;
        let place = if packet.payload.is_empty() { Place::Alone } else { Place::Hidden };
        let is_only_counted = matches!(&packet.transport, Transport::Tcp(tcp) if flow.only_counts(packet, tcp, side))
            && events.is_empty()
            && !self.planner.rules.inspects(flow.plan, packet, flow.direction_of(side), place, false);
        flow.note_packet(packet, meta, side, network, order, outer_bytes);
        match packet.transport {
            Transport::Tcp(tcp) if is_only_counted && place == Place::Hidden => {
                flow.sides[side].stream.start_at(tcp.sequence());
                flow.sides[side].stream.skip_to(tcp.sequence().wrapping_add(packet.payload.len() as u32));
                self.counters[Counter::EncryptedBytes] += packet.payload.len() as u64;
            }
            _ if is_only_counted => {}
            _ => FlowContext { events, ..self.context(slot) }.packet(packet, frame, meta, side, order),
        }
        let (own_key, flow) = self.flows.get_mut(slot);
        let deadline =
            meta.stamp.clock.seconds() + 1 + u64::from(flow.timeout(key.protocol(), &self.settings.timeouts));
        if let Some(pause) = self.settings.settle_after
            && key.protocol() == ip_protocol::TCP
            && !packet.payload.is_empty()
            && !is_only_counted
            && !std::mem::replace(&mut flow.is_unsettled, true)
        {
            self.unsettled.push_back((meta.stamp.clock.after(pause), *own_key));
        }
        self.flows.set_deadline(slot, deadline);
        if self.recorder.is_some() {
            self.record(copy_of(packet), frame, copy_of(meta), slot, side, order);
        }
        if IS_INLINE {
            self.after_packet(&layer(), slot);
        }
    }

    #[cold]
    fn count_bad_checksum(&mut self, input: usize) {
        self.counters[Counter::BadChecksum] += 1;
        self.bad_checksums.resize(self.bad_checksums.len().max(input + 1), 0);
        self.bad_checksums[input] += 1;
    }

    /// Gives the steps that no job has taken, and those of the limits that were just reached, a job of their own.
    pub(super) fn log_limits(&mut self, slot: Slot, order: Order) {
        self.limit_watch.iter_mut().for_each(|watch| watch.add_steps(&self.counters, &mut self.jobs));
        if self.jobs.has_loose_steps() {
            let (key, flow) = self.flows.get_mut(slot);
            self.jobs.push(|| flow.job(key, slot, order));
        }
    }

    /// `key` is that of the new flow's endpoints, with no tag in it.
    #[cold]
    fn add_tenant(&mut self, key: FlowKey, slot: Slot) {
        let (own_key, flow) = self.flows.get_mut(slot);
        let is_separated = *own_key != key;
        flow.shares_endpoints = self.tenants.add(key, slot, is_separated);
        if is_separated {
            // Both may have begun at the same instant.
            flow.id ^= u64::from(own_key.scope());
            self.counters[Counter::FlowsSeparated] += 1;
            if let Some(first) = self.flows.find(&key) {
                self.flows.get_mut(first).1.shares_endpoints = true;
            }
        }
    }

    /// Whether several tenants have a connection between these endpoints.
    pub fn shares_endpoints(&self, ends: [SocketAddr; 2]) -> bool {
        self.tenants.has_family(ends)
    }

    /// Whether the flow with this id is still in its slot.
    pub fn has_flow(&self, id: u64, slot: Slot) -> bool {
        self.flows.peek(slot).is_some_and(|flow| flow.id == id)
    }

    pub fn take_last_flow_id(&mut self) -> Option<u64> {
        Some(self.flows.peek(self.last_slot.take()?)?.id)
    }

    #[inline(never)]
    fn start_flow(
        &mut self,
        key: FlowKey,
        client_side: usize,
        is_ipv6: bool,
        meta: PacketMeta,
        order: Order,
    ) -> Slot {
        if !self.has_room_for_a_flow()
            && let Some((nearest_its_end, _)) = self.flows.first_due(u64::MAX, Flow::prefetch)
        {
            self.counters[Counter::FlowsEvicted] += 1;
            self.end_flow(nearest_its_end, order, EndReason::Evicted);
        }
        self.counters[Counter::Flows] += 1;
        let is_at_home = u64::from(self.planner.is_at_home(&key));
        self.counters[Counter::FlowsInHomeNet] += is_at_home;
        // Every link has link-local and multicast flows, so only those between global addresses tell of $HOME_NET.
        let is_global = |side| key.endpoint(side).address.0 >> 125 == 1;
        let family = match is_ipv6 {
            false => Some([Counter::FlowsIpv4, Counter::FlowsIpv4InHomeNet]),
            true => {
                (is_global(0) && is_global(1)).then_some([Counter::FlowsIpv6, Counter::FlowsIpv6InHomeNet])
            }
        };
        if let Some([all, at_home]) = family {
            self.counters[all] += 1;
            self.counters[at_home] += is_at_home;
        }
        let mut flow = Flow::new(&key, client_side, &meta, &self.planner);
        flow.is_ipv6 = is_ipv6;
        let timeout = flow.timeout(key.protocol(), &self.settings.timeouts);
        self.flows.insert(key, meta.stamp.clock.seconds() + 1 + u64::from(timeout), flow)
    }

    pub(super) fn end_flow(&mut self, slot: Slot, order: Order, reason: EndReason) {
        self.summarise(slot);
        if self.normalizer.is_some() {
            self.release(slot, reason);
        }
        let mut limit_watch = self.limit_watch.take();
        let mut context = self.context(slot);
        context.end(order, reason, limit_watch.as_deref_mut());
        if context.flow.shares_endpoints {
            self.tenants.remove(slot);
        }
        self.limit_watch = limit_watch;
        self.flows.remove(slot);
    }

    pub fn may_end_flows(&self, now: Timestamp) -> bool {
        self.flows.may_have_due(now.seconds())
    }

    #[inline(always)]
    pub fn may_have_timers(&self, now: Timestamp) -> bool {
        self.flows.may_have_due(now.seconds())
            || now == Timestamp::MAX
            || self.unsettled.front().is_some_and(|(due, _)| *due <= now)
    }

    /// Ends one flow that has timed out by `now`, or settles one that has gone quiet. False if there is none.
    #[inline]
    pub fn handle_next_timer(&mut self, now: Timestamp) -> bool {
        if let Some((slot, second)) =
            self.flows.first_due(if now == Timestamp::MAX { u64::MAX } else { now.seconds() }, Flow::prefetch)
        {
            let tie_break = self.flows.get_mut(slot).1.last_packet;
            let reason = if now == Timestamp::MAX { EndReason::Shutdown } else { EndReason::Timeout };
            self.end_flow(
                slot,
                Order { time: Timestamp::from_seconds(second), packet: 0, tie_break },
                reason,
            );
            return true;
        }
        let Some((due, key)) = self.unsettled.pop_front_if(|(due, _)| *due <= now) else { return false };
        if let Some(slot) = self.flows.find(&key) {
            let mut context = self.context(slot);
            let latest = context.flow.last_seen().after(context.settings.settle_after.unwrap_or_default());
            if now < latest {
                self.unsettled.push_back((latest, key));
            } else if std::mem::take(&mut context.flow.is_unsettled) {
                let order = Order { time: due, packet: 0, tie_break: context.flow.last_packet };
                context.settle(order);
                self.log_limits(slot, order);
            }
        }
        true
    }
}
