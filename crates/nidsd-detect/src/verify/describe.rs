//! Gives a job's events what they say of their transaction, their packet and their flow.

use nidsd_protocols::{FrameNote, Part, is_frame};
use nidsd_types::{AppProtocol, Direction, Event, FlowVariable, LinkType, VariableValue};

use super::detect_context::DetectContext;
use super::inline::Mode;
use super::packet_log::FrameBytes;
use crate::jobs::Step;

impl<'a> DetectContext<'a, '_> {
    #[inline(never)]
    pub(super) fn describe_alerts(&mut self, steps: &[Step], first_finding: usize, frame: FrameBytes<'_>) {
        let reporting = &self.reporting_plan.reporting;
        let frame = frame.filter(|_| reporting.packet).map(|(link, bytes)| (link, bytes.to_vec()));
        let mut findings = std::mem::take(self.evaluator.findings);
        for finding in &mut findings[first_finding..] {
            self.flow.history.is_tagged |=
                reporting.logs.packet && finding.conditional_rule().is_some_and(|rule| !rule.tags.is_empty());
            let Event::Alert(alert) = &mut finding.event else { continue };
            alert.is_passed = self.flow.detect_state.is_passed;
            if let Some(frame) = alert.transaction.filter(|&id| is_frame(id)) {
                let note = self.frame_note(steps, frame);
                alert.context.transaction = note.and_then(|note| note.transaction);
                alert.evidence.get_or_insert_default().frame = note.map(|note| note.record());
            }
            // Inline, a rule that forbids a whole flow matches bare acknowledgements, which are in no transaction.
            let is_bare = self.evaluator.mode != Mode::Passive
                && !alert.is_reassembled
                && alert.transaction.is_none()
                && self.job.packet.as_ref().is_some_and(|packet| packet.size == 0);
            if reporting.context && !is_bare {
                let fits = |part: &Part| {
                    part.direction == alert.direction
                        && alert.transaction.is_none_or(|id| id == part.transaction)
                };
                let span = self.job.facts.app.and_then(|app| Some(app.spec().record?.span));
                let message = self.messages(steps, fits).next().map(|(_, record)| record);
                alert.context.record =
                    message.or_else(|| self.flow.tx_log.record_for(alert, span, finding.stream_offset));
            }
            let own = frame.as_ref().filter(|_| alert.packet_number == self.job.stamp.packet_number);
            let last =
                self.flow.tx_log.last_packets.as_ref().map(|packets| &packets[alert.direction.index()]);
            if let Some(packet) = own.or_else(|| last?.frame.as_ref()).cloned() {
                alert.evidence.get_or_insert_default().packet = Some(packet);
            }
        }
        *self.evaluator.findings = findings;
        if let Some(packet) = self.job.packet.as_ref().filter(|packet| packet.size > 0 && frame.is_some()) {
            self.flow.tx_log.last_packets.get_or_insert_default()[packet.direction.index()].frame = frame;
        }
    }

    /// The latest that a job says of a frame.
    #[cold]
    fn frame_note(&self, steps: &[Step], frame: u64) -> Option<FrameNote<'a>> {
        let jobs = self.jobs;
        steps.iter().rev().find_map(|step| {
            let Step::Part { part, .. } = step else { return None };
            let part = Some(&jobs.parts[*part as usize]).filter(|part| part.transaction == frame)?;
            FrameNote::among(jobs.fields_of(part), jobs.batch.bytes())
        })
    }

    pub(super) fn note_vlans(&mut self) {
        if let Some(packet) = &self.job.packet {
            self.flow.tx_log.last_packets.get_or_insert_default()[packet.direction.index()].vlans =
                self.job.stamp.vlans;
        }
    }

    #[cold]
    pub(super) fn note_ether(&mut self, link: LinkType, frame: &[u8]) {
        if let Some(packet) = self.job.packet.as_ref().filter(|_| link == LinkType::ETHERNET) {
            let packets = self.flow.tx_log.last_packets.get_or_insert_default();
            packets[packet.direction.index()].ether = frame.first_chunk().copied();
        }
    }

    /// Gives the events from `first_finding` on what all of them say of their flow.
    #[inline(never)]
    pub(super) fn describe_flow(&mut self, first_finding: usize, has_flow: bool, of_packet: &[FlowVariable]) {
        let (flow, rules) = (&*self.flow, self.evaluator.rules);
        let first = flow.history.first_protocol.map(AppProtocol::from);
        for finding in &mut self.evaluator.findings[first_finding..] {
            let spans_directions = matches!(finding.event, Event::Transaction(_) | Event::File(..));
            let context = finding.event.context_mut();
            context.has_flow = has_flow;
            context.original_protocol = first.filter(|&first| Some(first) != context.app_protocol);
            if !flow.detect_state.state.is_empty() || flow.tx_log.texts.is_some() || !of_packet.is_empty() {
                let mut variables = flow.detect_state.state.describe(self.reporting_plan.flow_names(rules));
                variables
                    .extend(flow.tx_log.texts.iter().flat_map(|texts| &texts.0).chain(of_packet).cloned());
                context.variables = variables.into();
            }
            if let Some(packets) = &flow.tx_log.last_packets {
                let [own, other] =
                    [context.direction, context.direction.reverse()].map(|way| &packets[way.index()]);
                // Some taps tag only one direction.
                if spans_directions && context.vlan.is_empty() {
                    context.vlan = if own.vlans.layers() > 0 { own } else { other }.vlans.ids().to_vec();
                }
                context.tunnel = own.tunnel.map(Box::new);
                context.ether = context.ether.take().or_else(|| own.ether(other));
            }
        }
    }

    /// Keeps what the job's rules have captured for the flow, and returns what they have for the packet.
    #[cold]
    pub(super) fn take_captures(&mut self) -> Vec<FlowVariable> {
        let captured = self.evaluator.recorder.iter_mut().flat_map(|recorder| recorder.captured.drain(..));
        let (of_flow, of_packet): (Vec<_>, Vec<_>) =
            captured.partition(|it| matches!(it.value, VariableValue::Text(_)));
        of_flow.into_iter().for_each(|variable| self.flow.tx_log.texts.get_or_insert_default().set(variable));
        if !of_packet.is_empty() && self.reporting_plan.logs.metadata {
            let direction = self.job.packet.as_ref().map_or(Direction::ToServer, |packet| packet.direction);
            self.log(Event::Metadata(self.context(direction).context(None)));
        }
        of_packet
    }
}
