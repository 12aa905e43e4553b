//! Takes a batch's jobs in order, each with its flow's state.

use std::net::SocketAddr;
use std::sync::Arc;

use nidsd_automaton::Match;
use nidsd_automaton::parts::LookUps;
use nidsd_types::{Counter, Counters, Direction, Timestamp, ip_protocol, prefetch, reserve_slots};

use super::batch_candidates::BatchCandidates;
use super::candidates::{Candidate, Candidates};
use super::detect_context::{DetectContext, FlowMemory};
use super::evaluator::RuleEvaluator;
use super::evidence::MatchRecorder;
use super::explain::Explainer;
use super::finding::Finding;
use super::inline::Mode;
use super::matcher::Phase;
use super::near_miss::NearMiss;
use super::profile::{Clock, Profiler, RuleCost};
use super::reporting_plan::ReportingPlan;
use super::transaction::{SpareTransactions, Transaction};
use crate::check::{Checker, Limits};
use crate::jobs::Step;
use crate::{Job, Jobs, Logs, Place, Reporting, Ruleset};

/// Jobs by which fetching a flow's memory runs ahead of using it.
const LOOK_AHEAD: usize = 2;

/// A TCP flow outside any tunnel. Until the next reload, none of its segments with only ACK and PSH set can
/// alert or change a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FinishedFlow {
    pub ends: [SocketAddr; 2],
    /// The time of the packet that finished it.
    pub time: Timestamp,
}

/// One worker's detection state.
pub struct Verifier {
    rules: Arc<Ruleset>,
    flows: Vec<FlowMemory>,
    limits: Limits,
    checker: Checker,
    candidates: Candidates,
    batch_candidates: BatchCandidates,
    spare: SpareTransactions,
    explainer: Explainer,
    profiler: Option<Profiler>,
    reporting: Reporting,
    reporting_plan: ReportingPlan,
    mode: Mode,
    /// Heap bytes that flows hold.
    memory: usize,
    /// `None` unless they are asked for.
    finished_flows: Option<Vec<FinishedFlow>>,
}

/// A job, with its steps.
struct Task<'a> {
    job: &'a Job,
    /// The job's, copied so that its flow can be fetched while the job is.
    slot: u32,
    steps: &'a [Step],
    first_step: usize,
    /// The candidates of its packet, if that continues no stream.
    on_lone_packet: &'a [Candidate],
}

impl Verifier {
    /// What each slot takes, even while it is free.
    pub const SLOT_BYTES: usize = size_of::<FlowMemory>();

    pub fn new(rules: Arc<Ruleset>, limits: Limits, reporting: Reporting, clock: Option<Clock>) -> Self {
        Self {
            limits,
            reporting,
            reporting_plan: ReportingPlan::new(&reporting),
            mode: Mode::Passive,
            memory: 0,
            finished_flows: None,
            flows: Vec::new(),
            checker: Checker::new(limits),
            candidates: Candidates::new(rules.rules.len()),
            batch_candidates: BatchCandidates::new(rules.rules.len()),
            spare: SpareTransactions::default(),
            explainer: Explainer::default(),
            profiler: clock.map(|clock| Profiler::new(clock, &rules)),
            rules,
        }
    }

    /// If `is_inline`, a match is found on the packet that completes it, and each that has an action is a finding.
    #[must_use]
    pub fn inline(self, is_inline: bool) -> Self {
        Self { mode: Mode::new(is_inline, &self.rules), ..self }
    }

    /// Whether it is inline, with a rule that can drop.
    pub fn can_drop(&self) -> bool {
        self.mode == Mode::Blocking
    }

    /// Checks no more rules on the flow in this slot.
    pub fn pass_flow(&mut self, slot: usize) {
        make_room(&mut self.flows, slot);
        self.flows[slot].detect_state.is_passed = true;
    }

    /// Verifies a batch, given its back end's matches, and what a device has looked up.
    pub fn verify(
        &mut self,
        jobs: &Jobs,
        matches: &[Match],
        look_ups: Option<&LookUps>,
        findings: &mut Vec<Finding>,
        counters: &mut Counters,
    ) {
        self.explainer.observe(&self.rules, jobs);
        self.batch_candidates.collect(&self.rules, jobs, matches, look_ups);
        let mut evaluator = RuleEvaluator::new(
            &self.rules,
            MatchRecorder::new(self.reporting, self.reporting_plan.has_captures(&self.rules)),
            &mut self.checker,
            &mut self.explainer,
            self.profiler.as_mut(),
            findings,
            counters,
        );
        (evaluator.logs_anomalies, evaluator.mode) = (self.reporting.logs.anomaly, self.mode);
        let logs_ends = self.reporting.logs != Logs::default();
        let tasks = tasks(jobs, &self.batch_candidates, self.finished_flows.is_some());
        for (at, task @ Task { job, steps, .. }) in tasks.iter().enumerate() {
            prefetch_for(&self.flows, &tasks[at..]);
            let slot = job.slot as usize;
            make_room(&mut self.flows, slot);
            if let [.., Step::EndFlow(_)] = steps
                && self.flows[slot].has_nothing_open()
                && !logs_ends
                && steps.iter().all(|step| matches!(step, Step::Break { .. } | Step::EndFlow(_)))
            {
                self.memory -= std::mem::take(&mut self.flows[slot]).charged as usize;
                continue;
            }
            if let [Step::Bytes { direction, span, .. }] = steps
                && task.on_lone_packet.is_empty()
                && self.batch_candidates.of_step(task.first_step).is_empty()
                && let flow = &mut self.flows[slot]
                && flow.only_keeps(job, *direction, jobs.bytes(&span.bytes), &self.rules)
            {
                flow.charge(&[], &mut self.memory);
                continue;
            }
            let quoted = if let [Step::Quote(quoted), ..] = steps { Some(*quoted as usize) } else { None };
            quoted.inspect(|&quoted| swap_state(&mut self.flows, slot, quoted));
            let earned = self.limits.spare_work((job.facts.bytes[0] + job.facts.bytes[1]) as usize);
            let spare_work = earned.saturating_sub(self.flows[slot].extra_work as usize);
            *evaluator.checker.spare_work() = spare_work;
            let mut detect = DetectContext {
                evaluator: &mut evaluator,
                candidates: &mut self.candidates,
                spare: &mut self.spare,
                reporting_plan: &self.reporting_plan,
                batch_candidates: &self.batch_candidates,
                jobs,
                job,
                found_in_packet: Vec::new(),
                latest_bytes: None,
                flow: &mut self.flows[slot],
            };
            detect.run(task);
            if let Some(finished) = &mut self.finished_flows {
                finished.extend(detect.newly_finished());
            }
            let flow = detect.flow;
            let extra_work = spare_work - *detect.evaluator.checker.spare_work();
            flow.extra_work = flow.extra_work.saturating_add(extra_work.try_into().unwrap_or(u32::MAX));
            match steps.last() {
                Some(Step::EndFlow(_)) => self.memory -= std::mem::take(flow).charged as usize,
                _ => flow.charge(steps, &mut self.memory),
            }
            quoted.inspect(|&quoted| swap_state(&mut self.flows, slot, quoted));
        }
        counters[Counter::SearchedBytes] +=
            jobs.batch.searches().iter().map(|search| search.range.len() as u64).sum::<u64>();
    }

    /// Goes on with `rules`, which were compiled to replace the present ones. Flows keep their bits, their
    /// bytes, and what they have shown of each unchanged rule.
    pub fn reload(&mut self, rules: Arc<Ruleset>) {
        for flow in &mut self.flows {
            flow.windows.renumber(&rules.id_map);
            flow.transactions.iter_mut().for_each(|transaction| transaction.renumber(&rules.id_map));
            flow.is_reported_finished = false;
        }
        self.checker = Checker::new(self.limits);
        self.candidates = Candidates::new(rules.rules.len());
        self.batch_candidates = BatchCandidates::new(rules.rules.len());
        self.profiler.iter_mut().for_each(|profiler| profiler.reload(&rules));
        self.finished_flows.iter_mut().for_each(Vec::clear);
        self.reporting_plan = ReportingPlan::new(&self.reporting);
        self.mode = Mode::new(self.mode != Mode::Passive, &rules);
        self.rules = rules;
    }

    /// Heap bytes that all flows hold.
    #[inline]
    pub fn memory(&self) -> usize {
        self.memory
    }

    pub fn memory_of(&self, slot: usize) -> usize {
        self.flows.get(slot).map_or(0, |flow| flow.charged as usize)
    }

    /// The flows that were finished with since the last call. The first call starts the watch.
    pub fn take_finished_flows(&mut self) -> Vec<FinishedFlow> {
        self.finished_flows.replace(Vec::new()).unwrap_or_default()
    }

    pub fn take_rule_costs(&mut self) -> Vec<RuleCost> {
        self.profiler.as_mut().map(Profiler::take).unwrap_or_default()
    }

    /// For the watched rules, how near each flow came to matching.
    pub fn take_near_misses(&mut self) -> Vec<NearMiss> {
        self.explainer.take()
    }

    /// How many flows the watched rule has matched on since the last call.
    pub fn take_matched_flows(&mut self) -> u64 {
        std::mem::take(&mut self.explainer.matched_flows)
    }
}

#[inline(always)]
fn make_room(flows: &mut Vec<FlowMemory>, slot: usize) {
    if slot >= flows.len() {
        reserve_slots(flows, slot + 1);
        flows.resize_with(slot + 1, FlowMemory::default);
    }
}

/// Exchanges two flows' bits and numbers. A `pass` is not among them, so an ICMP error can't silence a flow.
#[cold]
fn swap_state(flows: &mut Vec<FlowMemory>, slot: usize, other: usize) {
    make_room(flows, other);
    if let Ok([a, b]) = flows.get_disjoint_mut([slot, other]) {
        std::mem::swap(&mut a.detect_state.state, &mut b.detect_state.state);
    }
}

/// The jobs that can raise or change anything.
fn tasks<'a>(jobs: &'a Jobs, batch_candidates: &'a BatchCandidates, wants_all: bool) -> Vec<Task<'a>> {
    let (mut tasks, mut first_step) = (Vec::with_capacity(jobs.len()), 0);
    for (number, job) in jobs.jobs.iter().enumerate() {
        let (steps, on_lone_packet) =
            (&jobs.steps[first_step..job.steps_end as usize], batch_candidates.of_lone_packet(number));
        if wants_all || !steps.is_empty() || !on_lone_packet.is_empty() {
            tasks.push(Task { job, slot: job.slot, steps, first_step, on_lone_packet });
        }
        first_step = job.steps_end as usize;
    }
    tasks
}

/// Starts loading what the next jobs need. Each stage follows a pointer that the one before has fetched.
#[inline]
fn prefetch_for(flows: &[FlowMemory], tasks: &[Task<'_>]) {
    let flow_at =
        |ahead: usize| tasks.get(ahead).and_then(|task| Some((task.job, flows.get(task.slot as usize)?)));
    if let Some((job, flow)) = flow_at(3 * LOOK_AHEAD) {
        // A large batch has left the cache by now.
        prefetch(job, size_of::<Job>());
        prefetch(flow, size_of::<FlowMemory>());
    }
    if let Some((_, flow)) = flow_at(2 * LOOK_AHEAD) {
        flow.windows.prefetch();
        prefetch(flow.transactions.as_ptr(), flow.transactions.len().min(1) * size_of::<Transaction>());
        flow.tx_log.entries.last().inspect(|&entry| prefetch(entry, size_of_val(entry)));
    }
    if let Some((Job { packet: Some(packet), .. }, flow)) = flow_at(LOOK_AHEAD)
        && let Some(window) = flow.windows.get(packet.direction)
    {
        window.prefetch(packet.size as usize);
    }
}

impl DetectContext<'_, '_> {
    fn run(&mut self, &Task { steps, first_step, on_lone_packet, .. }: &Task<'_>) {
        self.evaluator.begin_packet();
        let first_finding = self.evaluator.findings.len();
        if let Some(packet) = self
            .job
            .packet
            .as_ref()
            .filter(|_| !on_lone_packet.is_empty() && !self.flow.detect_state.is_passed)
        {
            match steps {
                [Step::Stretch] => self.stretch(packet, on_lone_packet),
                _ => self.lone_packet(packet, on_lone_packet),
            }
            if matches!(packet.place, Place::Stream(_)) {
                self.evaluator.begin_stream();
            }
        }
        for (number, step) in (first_step..).zip(steps) {
            match step {
                Step::EndFlow(_) => {
                    Direction::BOTH.into_iter().for_each(|direction| self.end_turn(direction))
                }
                Step::Frame { .. }
                | Step::Tunnel { .. }
                | Step::Quote(_)
                | Step::Limit(_)
                | Step::Stretch => {}
                Step::Anomalies | Step::Flowless | Step::MayBeTagged(_) | Step::Summary(_) => {}
                Step::SwapEnds => self.flow.windows.swap_ends(),
                _ if self.flow.detect_state.is_passed => {}
                Step::Bytes { direction, span, is_payload } => {
                    let packet = self.job.packet.as_ref().filter(|_| *is_payload);
                    self.stream_bytes(*direction, span, packet, self.batch_candidates.of_step(number));
                }
                Step::Cut(direction) => self.flow.windows.cut(*direction),
                Step::Break { direction, gap } => self.stream_break(*direction, *gap),
                Step::Part { part, .. } => {
                    self.part(&self.jobs.parts[*part as usize], self.batch_candidates.of_step(number))
                }
                Step::Settle => {
                    Direction::BOTH.into_iter().for_each(|direction| self.check_pending(direction, |_| true));
                    self.settle_bodies(Phase::Paused);
                }
            }
        }
        if self.evaluator.mode == Mode::Blocking {
            self.check_urgent_rules();
        }
        self.report(steps, first_finding);
    }

    fn newly_finished(&mut self) -> Option<FinishedFlow> {
        let (job, logs) = (self.job, self.reporting_plan.logs);
        let is_finished = (self.flow.detect_state.is_passed && logs == Logs::default())
            || (job.facts.is_encrypted
                && !logs.counts_every_packet()
                && self.evaluator.rules.ignores_ciphertext(job.plan));
        let is_plain =
            job.protocol == ip_protocol::TCP && job.packet.is_some() && job.order.packet as u8 == 0;
        (is_finished && is_plain && !std::mem::replace(&mut self.flow.is_reported_finished, true)).then(
            || FinishedFlow {
                ends: job.senders.map(|end| self.context(Direction::ToServer).socket(end)),
                time: job.stamp.time,
            },
        )
    }
}
