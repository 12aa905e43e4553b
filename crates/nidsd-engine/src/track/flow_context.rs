//! Takes a packet through its flow, and leaves a job if any rule or log could use it.

use nidsd_detect::{Job, Jobs, Order, Place, Ruleset};
use nidsd_packet::{Checksum, Packet, Transport};
use nidsd_protocols::{Config, Expectation, Output, Session};
use nidsd_reassembly::Slot;
use nidsd_types::{Counter, Counters, Direction, EndReason, FlowKey, PacketEvents, Timestamp, ip_protocol};

use super::expectations::Expectations;
use super::flow::Flow;
use super::limits::LimitWatch;
use super::planner::Planner;
use crate::intake::copy_of;
use crate::{Checksums, PacketMeta, Settings};

/// One flow, with all that working on it needs.
pub(super) struct FlowContext<'a> {
    pub key: &'a FlowKey,
    pub slot: Slot,
    pub flow: &'a mut Flow,
    pub planner: &'a Planner,
    pub rules: &'a Ruleset,
    pub settings: &'a Settings,
    pub parsing: &'a Config,
    pub is_behind: bool,
    pub expectations: &'a mut Expectations,
    pub announced: &'a mut Vec<Expectation>,
    pub stream_memory: &'a mut usize,
    pub memory: &'a mut usize,
    pub jobs: &'a mut Jobs,
    pub counters: &'a mut Counters,
    pub events: PacketEvents,
}

impl FlowContext<'_> {
    #[inline(always)]
    pub fn packet(
        &mut self,
        packet: &Packet<'_>,
        frame: &[u8],
        meta: &PacketMeta,
        side: usize,
        order: Order,
    ) {
        if !self.flow.has_payload
            && !packet.payload.is_empty()
            && match &packet.transport {
                Transport::Tcp(tcp) => packet.payload.len() > 1 || !self.may_be_keep_alive(tcp, side),
                transport => matches!(transport, Transport::Udp(_)),
            }
        {
            self.first_payload(packet.transport.ports(), packet.payload, side, meta.stamp.clock);
        }
        let mut payload_at = None;
        let place = match &packet.transport {
            Transport::Tcp(tcp) => {
                // Only the capture's own record shows that bytes were really sent. A header can claim any.
                let snapped = (meta.wire_length as usize).saturating_sub(frame.len());
                self.segment(tcp, packet.payload, packet.missing_payload().min(snapped), side)
            }
            transport => {
                self.flow.is_established = self.flow.sides.iter().all(|side| side.packets > 0);
                if matches!(transport, Transport::Udp(_)) && !packet.payload.is_empty() {
                    let ports = transport.ports();
                    if ports.0 == ports.1 {
                        self.follow_asker(ports, packet.payload, side);
                    }
                    let direction = self.flow.direction_of(side);
                    payload_at = self.flow.session.protocol().map(|_| self.jobs.add_datagram(packet.payload));
                    let (payload, missing) = (packet.payload, packet.missing_payload());
                    self.parse(payload_at, |session, out| match missing {
                        0 => session.feed(direction, payload, out),
                        _ => session.feed_cut_datagram(direction, payload, out),
                    });
                }
                if packet.ip.fragment.is_some() { Place::Hidden } else { Place::Alone }
            }
        };
        if !self.announced.is_empty() {
            self.expect_announced(meta.stamp.clock);
        }

        let has_anomalies = !self.events.is_empty() && self.report_anomalies();
        let has_steps = self.jobs.has_loose_steps();
        if has_steps || (place != Place::Hidden && !packet.payload.is_empty()) {
            *self.memory -= self.flow.charged as usize;
            self.flow.charged = self.flow.measure();
            *self.memory += self.flow.charged as usize;
        }

        let (direction, is_first) = (self.flow.direction_of(side), self.flow.sides[side].packets == 1);
        if has_steps
            || has_anomalies
            || self.rules.inspects(self.flow.plan, packet, direction, place, is_first)
        {
            let mut job =
                self.jobs.packet_job(self.rules, self.flow.plan, packet, direction, place, payload_at);
            (job.is_first, job.is_defragmented, job.events) = (is_first, meta.is_rebuilt(), self.events);
            // Offloading leaves only the outermost sums unfinished.
            if self.rules.tests_checksums()
                && (self.settings.checksums != Checksums::Ignore || self.jobs.current_tunnel.is_some())
            {
                let packet = copy_of(packet);
                job.checksums =
                    [packet.ip_checksum(), packet.transport_checksum()].map(|it| it != Checksum::Wrong);
            }
            if self.settings.reporting.needs_frames() {
                self.jobs.add_frame(meta.link, frame);
            }
            self.jobs.add_tunnel(direction);
            self.jobs.push(
                #[inline(always)]
                || Job { packet: Some(job), ..self.flow.job(self.key, self.slot, order) },
            );
        }
    }

    #[cold]
    fn expect_announced(&mut self, now: Timestamp) {
        self.announced.drain(..).for_each(|expectation| self.expectations.add(self.key, expectation, now));
    }

    /// `input_at` is where in the batch the bytes that `call` feeds are, if they are there.
    #[inline]
    pub fn parse(&mut self, input_at: Option<u32>, call: impl FnOnce(&mut Session, &mut Output<'_>)) {
        let Jobs { batch, fields, parts, files, .. } = &mut *self.jobs;
        let client = self.flow.client_side();
        let mut out = Output {
            config: self.parsing,
            flow: Some(self.key),
            stream_ends: [client, 1 - client].map(|side| self.flow.sides[side].stream.delivered()),
            input_at,
            bytes: batch.bytes_mut(),
            fields,
            parts,
            files,
            counters: self.counters,
            expectations: self.announced,
        };
        call(&mut self.flow.session, &mut out);
        self.flow.first_protocol = self.flow.first_protocol.or(self.flow.session.protocol());
        self.jobs.add_new_parts(self.rules);
    }

    pub fn settle(&mut self, order: Order) {
        self.release_early_reply();
        self.jobs.add_settling();
        self.jobs.push(|| self.flow.job(self.key, self.slot, order));
    }

    pub fn end(&mut self, order: Order, reason: EndReason, limit_watch: Option<&mut LimitWatch>) {
        match self.key.protocol() {
            ip_protocol::TCP => self.end_connection(reason),
            _ => Direction::BOTH
                .into_iter()
                .for_each(|direction| self.parse(None, |session, out| session.close(direction, true, out))),
        }
        let [first, second] = &self.flow.sides;
        self.counters[Counter::FlowsVlanMismatch] += u64::from(
            first.packets > 0 && second.packets > 0 && !first.network.has_outer_tag_of(second.network),
        );
        self.announced.clear();
        limit_watch.into_iter().for_each(|watch| watch.add_steps(self.counters, self.jobs));
        *self.memory -= self.flow.charged as usize;
        self.jobs.add_flow_end(self.flow.stage(), reason);
        self.jobs.push(|| self.flow.job(self.key, self.slot, order));
    }
}
