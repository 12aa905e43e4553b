//! Finds a packet's anomalies, while a rule or a log wants them, and takes the frames that have no packet.

use nidsd_detect::{Job, Reporting, Ruleset};
use nidsd_packet::{Packet, Tcp, Transport, Vlans, link_anomalies};
use nidsd_protocols::{Config, ProtocolId, ProtocolSet, Session};
use nidsd_reassembly::{Slot, TcpMonitor};
use nidsd_types::{Direction, EndReason, Endpoint, FlowKey, PacketEvent, PacketEvents, reserve_slots};

use super::flow::Flow;
use super::flow_context::FlowContext;
use super::tracker::Tracker;
use crate::PacketMeta;

/// Fewer bytes may be too few to show a protocol.
const SHORTEST_OPENING: usize = 16;

/// It lies apart from the flows, so that they are no larger while no one asks.
#[derive(Default)]
pub(super) struct AnomalyWatch {
    /// By slot.
    connections: Vec<Connection>,
}

#[derive(Clone, Copy, Default)]
struct Connection {
    flow_id: u64,
    monitor: TcpMonitor,
    /// By side, once it has sent its first bytes, the protocol that they show.
    openings: [Option<Option<ProtocolId>>; 2],
    has_checked_upgrade: bool,
}

impl AnomalyWatch {
    pub fn is_wanted(rules: &Ruleset, reporting: &Reporting) -> bool {
        rules.tests_events() || ["anomaly", "flow"].iter().any(|kind| reporting.logs.contains(kind))
    }

    /// The protocol that the server began in, if neither the client nor the flow has that.
    pub fn other_protocol_of_server(&self, slot: Slot, flow: &Flow) -> Option<ProtocolId> {
        let connection = self.connections.get(slot.index()).filter(|it| it.flow_id == flow.id)?;
        let (client, server) =
            (connection.openings[flow.client_side()]??, connection.openings[1 - flow.client_side()]??);
        (server != client && Some(server) != flow.session.protocol()).then_some(server)
    }

    /// Otherwise only those of the application layer are wanted, which take one look at each direction.
    fn wants_all(rules: &Ruleset, reporting: &Reporting) -> bool {
        rules.tests_events() || reporting.logs_packet_anomalies()
    }

    fn connection(&mut self, slot: Slot, flow: &Flow) -> &mut Connection {
        if slot.index() >= self.connections.len() {
            reserve_slots(&mut self.connections, slot.index() + 1);
            self.connections.resize(slot.index() + 1, Connection::default());
        }
        let connection = &mut self.connections[slot.index()];
        if connection.flow_id != flow.id || flow.sides.iter().all(|side| side.packets == 0) {
            *connection = Connection { flow_id: flow.id, ..Connection::default() };
        }
        connection
    }
}

fn is_one_of(protocol: ProtocolId, names: &[&str]) -> bool {
    names.iter().any(|name| ProtocolSet::named(name).is_some_and(|it| it.contains(protocol)))
}

impl Connection {
    /// What is wrong with the client's first bytes after its protocol has handed the flow over.
    fn check_upgrade(
        &mut self,
        parsing: &Config,
        packet: &Packet<'_>,
        before: ProtocolId,
    ) -> Option<PacketEvent> {
        // HTTP's CONNECT may lead to any protocol.
        if std::mem::replace(&mut self.has_checked_upgrade, true) || is_one_of(before, &["http1"]) {
            return None;
        }
        match Session::protocol_of(
            parsing,
            nidsd_protocols::Transport::Tcp,
            packet.transport.ports(),
            packet.payload,
        ) {
            Some(next) => (!is_one_of(next, &["tls"])).then_some(PacketEvent::OtherProtocolAfterStartTls),
            // A hello may be cut anywhere.
            None => {
                (!matches!(packet.payload, [0x16] | [0x16, 3, ..])).then_some(PacketEvent::NoTlsAfterStartTls)
            }
        }
    }

    /// What is wrong with the protocol that a side's first bytes show.
    fn check_opening(
        &mut self,
        parsing: &Config,
        packet: &Packet<'_>,
        tcp: Tcp<'_>,
        flow: &Flow,
        side: usize,
    ) -> Option<PacketEvent> {
        if self.openings[side].is_some() {
            return None;
        }
        let (transport, ports) = (nidsd_protocols::Transport::Tcp, packet.transport.ports());
        let Some(protocol) =
            *self.openings[side].insert(Session::protocol_of(parsing, transport, ports, packet.payload))
        else {
            // Only in these is each side's start unmistakable.
            let is_due = is_one_of(self.openings[1 - side]??, &["http1", "tls", "ssh"]);
            return (is_due && packet.payload.len() >= SHORTEST_OPENING)
                .then_some(PacketEvent::OneSideUnrecognised);
        };
        match self.openings[1 - side] {
            // One greeting may fit several protocols, so the parser that the flow ended up with counts too.
            Some(other) => (other? != protocol
                && flow.session.protocol()? != protocol
                && flow.direction_of(side) == Direction::ToClient)
                .then_some(PacketEvent::ProtocolsDiffer),
            None => {
                let has_client_spoken = flow.sides[1 - side].stream.ahead_by(tcp.acknowledgement()) != 0;
                (is_one_of(protocol, &["http1", "tls"])
                    && !has_client_spoken
                    && !flow.has_payload
                    && flow.direction_of(side) == Direction::ToClient)
                    .then_some(PacketEvent::ServerSpeaksFirst)
            }
        }
    }
}

fn of_headers(packet: &Packet<'_>, frame: &[u8], meta: &PacketMeta, depth: u8) -> PacketEvents {
    let mut events = if depth == 0 { link_anomalies(meta.link, frame) } else { PacketEvents::default() };
    packet.add_anomalies(meta.is_rebuilt(), &mut events);
    let overlap =
        if packet.ip.is_v6() { PacketEvent::Ipv6FragmentOverlap } else { PacketEvent::Ipv4FragmentOverlap };
    events.insert_if(meta.overlaps && depth == meta.tunnels, overlap);
    events
}

impl Tracker {
    /// Call it before the packet goes through its flow. `depth` is its place among the frame's tunnels.
    #[inline(never)]
    pub(super) fn find_anomalies(
        &mut self,
        packet: Packet<'_>,
        frame: &[u8],
        meta: PacketMeta,
        depth: u8,
        slot: Slot,
        side: usize,
    ) -> PacketEvents {
        let wants_all = AnomalyWatch::wants_all(&self.planner.rules, &self.settings.reporting);
        let mut events =
            if wants_all { of_headers(&packet, frame, &meta, depth) } else { PacketEvents::default() };
        let (Transport::Tcp(tcp), Some(watch)) = (packet.transport, &mut self.anomaly_watch) else {
            return events;
        };
        let flow = &*self.flows.get_mut(slot).1;
        if wants_all {
            let payload = if flow.is_encrypted { &[] } else { packet.payload };
            watch.connection(slot, flow).monitor.observe(
                tcp,
                payload,
                packet.payload_size(),
                side,
                &mut events,
            );
        }
        if flow.saw_handshake
            && !packet.payload.is_empty()
            && flow.sides[side].stream.origin() == Some(tcp.sequence())
        {
            events.extend(watch.connection(slot, flow).check_opening(
                &self.parsing,
                &packet,
                tcp,
                flow,
                side,
            ));
        }
        if let Some(before) = flow.session.protocol().filter(|_| flow.session.is_undecided())
            && side == flow.client_side()
            && !packet.payload.is_empty()
            && flow.sides[side].stream.ahead_by(tcp.sequence()) == 0
        {
            events.extend(watch.connection(slot, flow).check_upgrade(&self.parsing, &packet, before));
        }
        events
    }

    /// Leaves a job for a frame that has no IP packet, if a rule or a log could use it.
    #[cold]
    pub(super) fn track_undecoded(&mut self, frame: &[u8], mut meta: PacketMeta) {
        let reporting = &self.settings.reporting;
        let events = if AnomalyWatch::wants_all(&self.planner.rules, reporting) {
            link_anomalies(meta.link, frame)
        } else {
            PacketEvents::default()
        };
        self.last_slot = None;
        if events.is_empty() && !reporting.logs.contains("arp") {
            return;
        }
        meta.stamp.vlans = Vlans::of_frame(meta.link, frame);
        // It borrows a slot, for the bits that its rules may set.
        let key = FlowKey::new(0, Endpoint::default(), Endpoint::default(), u32::MAX).0;
        let slot =
            self.flows.insert(key, meta.stamp.clock.seconds() + 1, Flow::new(&key, 0, &meta, &self.planner));
        let flow = self.flows.get_mut(slot).1;
        flow.plan = flow.plan.without_addresses();
        let packet = self.jobs.add_flowless(meta.link, frame, events);
        if !events.is_empty() && reporting.logs_packet_anomalies() {
            self.jobs.add_anomalies();
        }
        self.jobs.add_flow_end(flow.stage(), EndReason::Timeout);
        self.jobs.push(|| Job { packet: Some(packet), ..flow.job(&key, slot, meta.order(0)) });
        self.flows.remove(slot);
    }
}

impl FlowContext<'_> {
    /// Has the packet's anomalies logged if that is asked for, and says whether a rule may want them.
    #[cold]
    pub(super) fn report_anomalies(&mut self) -> bool {
        if self.settings.reporting.logs.contains("anomaly") {
            self.jobs.add_anomalies();
        }
        self.rules.tests_events()
    }
}
