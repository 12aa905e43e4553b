//! Decides whether one rule matches in one context, and acts on it if so.

use std::net::IpAddr;
use std::sync::Arc;

use nidsd_packet::Transport;
use nidsd_packet::tcp_flag::SYN;
use nidsd_protocols::ValueInfo;
use nidsd_rules::{Action, Input, Rule, Scope};
use nidsd_types::{Alert, Anomaly, Counter, Counters, Direction, Endpoint, Event, ip_protocol};

use super::evidence::MatchRecorder;
use super::explain::{Explainer, Outcome};
use super::facts;
use super::finding::Finding;
use super::inline::Mode;
use super::match_context::{MatchContext, Mismatch};
use super::matcher::Attempt;
use super::profile::Profiler;
use crate::check::{Bounds, Checker, Routine, Unfinished};
use crate::compile::{CompiledRule, FlowState, Gate};
use crate::{Job, RuleId, Ruleset};

/// In a raw stream toward the client. Far enough into a download, a content turns up by chance with none of the
/// negated text near it. Suricata's chunks, which rules are tested against, end at about this size.
const REACH_PAST_NEGATIONS: i64 = 4096;

/// What matches so far have done to a flow.
#[derive(Default)]
pub(super) struct FlowDetectState {
    pub state: FlowState,
    pub is_passed: bool,
    /// The rule that is being explained has matched.
    has_matched_watched: bool,
    /// The direction in which an address-only `drop` rule matched. As in Suricata, the reply then raises no
    /// address-only alerts.
    pub listed_as_blocked: Option<Direction>,
}

pub(super) struct RuleEvaluator<'a> {
    pub rules: &'a Ruleset,
    /// The same, for findings to keep through a reload.
    shared_rules: &'a Arc<Ruleset>,
    pub recorder: Option<MatchRecorder>,
    pub counters: &'a mut Counters,
    pub checker: &'a mut Checker,
    pub logs_anomalies: bool,
    pub mode: Mode,
    explainer: &'a mut Explainer,
    profiler: Option<&'a mut Profiler>,
    pub findings: &'a mut Vec<Finding>,
    /// Where the current packet's findings start.
    packet_start: usize,
    /// Where those on its stream and transactions start.
    stream_start: usize,
    packet_is_passed: bool,
    /// The rule at hand, if it is watched.
    explained: Option<RuleId>,
    /// How far into its bytes the last section that passed reached.
    reach: usize,
    /// The last section that was checked.
    section: usize,
    /// For [`Finding::stream_offset`].
    stream_offset: Option<u64>,
}

#[inline]
fn fits_header(rule: &Rule, job: &Job, direction: Direction, check_ports: bool) -> bool {
    let has_ports = matches!(job.protocol, ip_protocol::TCP | ip_protocol::UDP | ip_protocol::SCTP);
    rule.header.admits(job.senders[direction.index()], job.senders[direction.reverse().index()], check_ports)
        && rule.header.ip_protocols.contains(job.protocol.into())
        && (has_ports || !rule.header.names_ports())
}

impl<'a> RuleEvaluator<'a> {
    pub fn new(
        rules: &'a Arc<Ruleset>,
        recorder: Option<MatchRecorder>,
        checker: &'a mut Checker,
        explainer: &'a mut Explainer,
        profiler: Option<&'a mut Profiler>,
        findings: &'a mut Vec<Finding>,
        counters: &'a mut Counters,
    ) -> Self {
        Self {
            rules,
            shared_rules: rules,
            recorder,
            counters,
            checker,
            logs_anomalies: false,
            mode: Mode::Passive,
            explainer,
            profiler,
            findings,
            packet_start: 0,
            stream_start: 0,
            packet_is_passed: false,
            explained: None,
            reach: 0,
            section: 0,
            stream_offset: None,
        }
    }

    /// Starts the reach of a `pass` rule anew.
    #[inline]
    pub fn begin_packet(&mut self) {
        (self.packet_start, self.packet_is_passed) = (self.findings.len(), false);
        self.stream_start = self.packet_start;
    }

    /// Suricata sees a segment before the stream that it adds to, so a `pass` on that comes too late for it.
    #[inline]
    pub fn begin_stream(&mut self) {
        self.stream_start = self.findings.len();
    }

    /// Whether a rule that passed its gate could ever match in this direction of the flow, and so is worth remembering.
    #[inline]
    pub fn concerns(&self, id: RuleId, job: &Job, direction: Direction) -> bool {
        let rule = self.rules.rule(id);
        self.rules.gates[id as usize].settles_header
            || fits_header(rule, job, direction, rule.services.is_none())
            || self.rules.is_watched(id)
    }

    #[inline]
    fn mismatch(
        compiled: &CompiledRule,
        gate: &Gate,
        context: &MatchContext<'_>,
        detect_state: &FlowDetectState,
    ) -> Option<Mismatch> {
        let is_settled =
            gate.settles_header && matches!(context.job.protocol, ip_protocol::TCP | ip_protocol::UDP);
        if !is_settled && let Some(mismatch) = Self::header_mismatch(compiled, context) {
            return Some(mismatch);
        }
        let conditions = if gate.settles_conditions { &[][..] } else { &compiled.rule.conditions };
        let failed_condition = || conditions.iter().position(|condition| !facts::holds(condition, context));
        let failed_test = compiled.flow.failed_test(&detect_state.state);
        failed_test.map(Mismatch::FlowTest).or_else(|| failed_condition().map(Mismatch::Condition))
    }

    fn header_mismatch(compiled: &CompiledRule, context: &MatchContext<'_>) -> Option<Mismatch> {
        let (rule, app) = (&compiled.rule, context.facts.app);
        // Snort 3 checks a flow's first bytes before it knows the service too, and then the ports decide.
        let is_by_ports = || {
            context.is_opening
                && !compiled.reads_transactions
                && fits_header(rule, context.job, context.direction, true)
        };
        let by_service =
            rule.services.zip(app).map(|(services, app)| services.contains(app) || is_by_ports());
        if !fits_header(rule, context.job, context.direction, by_service.is_none()) {
            return Some(Mismatch::Header);
        }
        if !rule.directions.contains(context.direction) {
            return Some(Mismatch::Direction);
        }
        if by_service == Some(false)
            || rule.apps.is_some_and(|apps| !app.is_some_and(|app| apps.contains(app)))
        {
            return Some(Mismatch::App);
        }
        None
    }

    /// Whether a candidate matches. `sections` checks its buffers, and runs only if all else fits.
    #[inline]
    pub fn attempt(
        &mut self,
        id: RuleId,
        context: &MatchContext<'_>,
        detect_state: &FlowDetectState,
        sections: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        if !self.rules.gates[id as usize].admits(
            &context.route,
            context.facts,
            context.packet.map(|packet| packet.size),
        ) {
            return false;
        }
        let started = self.profiler.as_deref().map(Profiler::begin_check);
        let matches = self.decide(id, context, detect_state, sections);
        if let Some((profiler, started)) = self.profiler.as_mut().zip(started) {
            profiler.note_check(id, started, matches);
        }
        matches
    }

    #[inline]
    fn decide(
        &mut self,
        id: RuleId,
        context: &MatchContext<'_>,
        detect_state: &FlowDetectState,
        sections: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        let compiled = &self.rules.rules[id as usize];
        let mismatch = Self::mismatch(compiled, &self.rules.gates[id as usize], context, detect_state);
        self.explained = self.rules.is_watched(id).then_some(id);
        if (mismatch.is_some() && self.explained.is_none()) || self.packet_is_passed || detect_state.is_passed
        {
            return false;
        }
        self.counters[Counter::Candidates] += 1;
        (self.reach, self.stream_offset) = (0, None);
        (self.checker.sender, self.checker.receiver) =
            (context.source().address, context.destination().address);
        self.checker.now = context.stamp.time;
        let is_download = context.is_window && context.direction == Direction::ToClient;
        self.checker.reach_past_negations = if is_download { REACH_PAST_NEGATIONS } else { i64::MAX };
        self.recorder.iter_mut().for_each(|recorder| recorder.begin_rule(compiled.flow.captures()));
        self.checker.dataset_values.clear();
        self.checker.dataset_contexts.clear();
        let sections_pass = sections(self);
        self.checker.reach_past_negations = i64::MAX;
        if self.explained.is_some() {
            let was_stopped = self.checker.regex_limits_reached | self.checker.retry_limits_reached() != 0;
            self.explainer.note_attempt(
                self.rules,
                id,
                context,
                Outcome { mismatch, sections_pass, was_stopped },
            );
        }
        self.note_stops(id, context);
        sections_pass && mismatch.is_none()
    }

    /// Counts and logs the limits that the rule's checks have just reached.
    #[inline(always)]
    pub fn note_stops(&mut self, id: RuleId, context: &MatchContext<'_>) {
        if self.checker.regex_limits_reached | self.checker.retry_limits_reached() != 0 {
            self.report_stops(id, context);
        }
    }

    #[cold]
    fn report_stops(&mut self, id: RuleId, context: &MatchContext<'_>) {
        let counts = [self.checker.regex_limits_reached, self.checker.retry_limits_reached()];
        self.checker.clear_counts();
        for (counter, count) in [Counter::RegexLimit, Counter::RetryLimit].into_iter().zip(counts) {
            self.counters[counter] += count;
            let compiled = &self.rules.rules[id as usize];
            let is_stop = self.mode == Mode::Blocking && compiled.can_drop();
            if count > 0 && (self.logs_anomalies || is_stop) {
                let anomaly = Anomaly { counter, signature: Some(compiled.signature.clone()) };
                let finding = Finding::of_log(context.job, Event::Anomaly(context.context(None), anomaly));
                self.findings.push(Finding { is_raised: is_stop.then_some(self.logs_anomalies), ..finding });
            }
        }
    }

    /// If `bytes` pass the section, how far into them its matches reach.
    #[inline]
    pub fn section(&mut self, section: Routine<'_>, bytes: &[u8], bounds: Bounds) -> Option<usize> {
        let reach = self.checker.section(section, bytes, bounds);
        (self.reach, self.section) = (reach.unwrap_or(0), section.number);
        if let (Some(_), Some(recorder)) = (reach, &mut self.recorder) {
            recorder.note_section(section, bytes, self.checker);
        }
        if self.explained.is_some() && reach.is_none() {
            self.note_failed_section(section, bytes);
        }
        reach
    }

    /// Whether a stretch from the midst of a value holds something that the section negates to the value's end.
    pub fn finds_negated_to_end(&mut self, section: Routine<'_>, bytes: &[u8], is_end: bool) -> bool {
        self.checker.finds_negated_to_end(section, bytes, is_end)
    }

    /// Adds why the last section failed to what an earlier view of the same bytes showed.
    #[inline]
    pub fn add_failure(&self, failure: &mut Option<Attempt>) {
        let (section, mut unfinished, mut work) =
            (self.section, self.checker.unfinished, self.checker.work());
        if let Some(Attempt::Failed { section: earlier_section, unfinished: earlier, work: earlier_work }) =
            *failure
        {
            unfinished.add(if earlier_section == section { earlier } else { Unfinished::END });
            work += earlier_work;
        }
        *failure = Some(Attempt::Failed { section, unfinished, work });
    }

    /// Notes that the bytes which have just matched start at this offset of their stream.
    #[inline]
    pub fn place_match(&mut self, start: u64) {
        self.stream_offset = Some(start + (self.reach as u64).saturating_sub(1));
    }

    #[cold]
    fn note_failed_section(&mut self, section: Routine<'_>, bytes: &[u8]) {
        let Some(rule) = self.explained.map(|id| self.rules.rule(id)) else { return };
        let (at, furthest) = (section.number, self.checker.furthest);
        let seen = self.checker.transformed(section, bytes);
        self.explainer.note_failed_section(at, &rule.sections[at], furthest, (self.checker.skipped(), &seen));
    }

    #[cold]
    fn note_match(&mut self, id: RuleId, context: &MatchContext<'_>, detect_state: &mut FlowDetectState) {
        let (rules, compiled) = (self.rules, &self.rules.rules[id as usize]);
        if rules.watched.as_ref().is_some_and(|watched| watched.everywhere == Some(id)) {
            self.explainer.matched_flows +=
                u64::from(!std::mem::replace(&mut detect_state.has_matched_watched, true));
        }
        if rules.is_watched(id) {
            self.explainer.note_match(rules, id, context);
        } else if compiled.action <= Action::PassPacket {
            self.explainer.note_pass(rules, &compiled.signature, context);
        }
    }

    pub fn note_absent_buffer(&mut self, at: usize) {
        if self.explained.is_some() {
            self.explainer.note_absent_buffer(at);
        }
    }

    /// If `bytes` pass all the rule's sections on the payload, how far its matches reach.
    #[inline]
    pub fn payload_sections(
        &mut self,
        compiled: &CompiledRule,
        bytes: &[u8],
        bounds: Bounds,
    ) -> Option<usize> {
        let mut on_payload =
            compiled.program.routines().filter(|section| section.head.input == Input::Payload);
        on_payload
            .try_fold(0, |reach, section| Some(self.section(section, bytes, bounds)?.max(reach)))
            .filter(|_| !bytes.is_empty())
    }

    /// Whether the packet passes all the rule's sections.
    #[inline]
    pub fn packet_sections(&mut self, compiled: &CompiledRule, context: &MatchContext<'_>) -> bool {
        compiled.program.routines().all(|section| self.packet_section(section, context))
    }

    pub fn packet_section(&mut self, section: Routine<'_>, context: &MatchContext<'_>) -> bool {
        let address = |end: Endpoint| match context.socket(end).ip() {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        let bytes = match section.head.input {
            Input::Payload => context.payload(),
            Input::IpHeader => context.ip_header(),
            Input::TransportHeader => context.transport_header(),
            Input::SourceAddress => &address(context.source()),
            Input::DestinationAddress => &address(context.destination()),
            Input::Buffer(_) => &[],
        };
        let is_cut = match section.head.input {
            Input::Payload => context.packet.is_some_and(|packet| packet.is_cut),
            Input::TransportHeader => {
                matches!(context.transport(), Transport::Tcp(tcp) if tcp.missing() > 0)
            }
            _ => false,
        };
        !bytes.is_empty() && self.section(section, bytes, ValueInfo::cut_if(is_cut).into()).is_some()
    }

    /// Acts on a match. A `pass` reaches the whole flow only if the match `is_about_flow`. `payload` is what
    /// the alert may show.
    pub fn fire(
        &mut self,
        id: RuleId,
        context: &MatchContext<'_>,
        transaction: Option<u64>,
        is_about_flow: bool,
        payload: &[u8],
        detect_state: &mut FlowDetectState,
    ) {
        let &CompiledRule { ref flow, ref signature, action, scope, is_silent, .. } =
            &self.rules.rules[id as usize];
        flow.update(&mut detect_state.state);
        self.recorder.iter_mut().for_each(MatchRecorder::keep_captures);
        if self.rules.watched.is_some() {
            self.note_match(id, context, detect_state);
        }
        // Inline, the worker applies the actions of all of a packet's matches together.
        let is_inline = self.mode != Mode::Passive;
        if action <= Action::PassPacket && !is_inline {
            let early = if action == Action::PassFlow { self.stream_start } else { 0 };
            let mut undone = self.findings.split_off(self.packet_start);
            let stands = |at, rule: &Rule| at < early && (rule.apps.is_none() || context.is_window);
            let mut places = self.packet_start..;
            undone.retain(|finding| {
                places.next().is_some_and(|at| finding.rule().is_none_or(|rule| stands(at, rule)))
            });
            self.findings.extend(undone);
            self.stream_start = self.findings.len();
            self.packet_is_passed = true;
            detect_state.is_passed = action == Action::PassFlow && is_about_flow;
        }
        if (action, scope) == (Action::Block, Scope::FlowStart) {
            detect_state.listed_as_blocked = Some(context.direction);
        }
        let acts = || action != Action::Alert || self.rules.rule(id).mark.is_some();
        if is_silent && !(is_inline && acts()) {
            return;
        }
        // A server may discard what a SYN carries, so that says nothing of its connection.
        let is_in_syn = is_inline
            && self.rules.rules[id as usize].reads_payload
            && matches!(context.transport(), Transport::Tcp(tcp) if tcp.flags() & SYN != 0);
        let is_about_flow = is_about_flow && !is_in_syn;
        let mut alert = Alert::new(signature.clone(), context.context(transaction));
        alert.evidence = self.recorder.as_mut().map(|recorder| recorder.evidence(payload));
        if !self.checker.dataset_contexts.is_empty() {
            alert.evidence.get_or_insert_default().context =
                std::mem::take(&mut self.checker.dataset_contexts);
        }
        let dataset_values = std::mem::take(&mut self.checker.dataset_values).into();
        let rule = Some((self.shared_rules.clone(), id));
        let (order, clock, stream_offset) = (context.job.order, context.stamp.clock, self.stream_offset);
        self.findings.push(Finding {
            order,
            event: Event::Alert(alert),
            clock,
            stream_offset,
            rule,
            dataset_values,
            is_raised: None,
            is_about_flow,
        });
    }
}
