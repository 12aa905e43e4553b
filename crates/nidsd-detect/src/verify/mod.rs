//! The third step of the pipeline: in job order, checks each candidate in full and updates flow state.

mod batch_candidates;
mod body;
mod body_host;
mod candidates;
mod evaluator;
mod evidence;
mod explain;
mod facts;
mod field_places;
mod history;
mod matcher;
mod parts;
mod profile;
mod stream;
mod transaction;
mod transaction_check;
mod tx_log;
mod window;

use std::net::SocketAddr;
use std::sync::Arc;

use nidsd_automaton::Match;
use nidsd_rules::{Rule, Scope};
use nidsd_types::{Counter, Counters, Direction, Event, Timestamp, ip_protocol, prefetch, reserve_slots};

use crate::check::Checker;
use crate::compile::Route;
use crate::jobs::Step;
use crate::{Job, Jobs, Logs, Order, PacketJob, Place, Reporting, RuleId, Ruleset};
use batch_candidates::BatchCandidates;
use candidates::{Candidate, Candidates};
use evaluator::{FlowDetectState, MatchContext, RuleEvaluator};
use evidence::MatchRecorder;
use explain::Explainer;
pub use explain::NearMiss;
use profile::Profiler;
pub use profile::{Clock, RuleCost};
use transaction::{SpareTransactions, Transaction};
use tx_log::{ReportingPlan, TxLog};
use window::Windows;

/// Jobs by which fetching a flow's memory runs ahead of using it.
const LOOK_AHEAD: usize = 2;

/// Bounds on the work that one rule can cause on one buffer.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub regex_match_limit: u32,
    pub retry_limit: u32,
}

/// An event on its way to the ordered stage, where an alert still has to pass the tests that span flows.
pub struct Finding {
    pub order: Order,
    pub event: Event,
    /// The engine's time at the event's packet, by which thresholds and host bits expire.
    pub clock: Timestamp,
    /// For a match on the raw bytes of a stream, the offset of its last byte.
    stream_offset: Option<u64>,
    /// For an alert. It holds its own generation of rules, since workers reload one after another.
    rule: Option<(Arc<Ruleset>, RuleId)>,
}

impl Finding {
    /// The rule, if the alert has any test left to pass.
    pub fn conditional_rule(&self) -> Option<&Rule> {
        let (rules, id) = self.rule.as_ref()?;
        let compiled = &rules.rules[*id as usize];
        compiled.is_conditional.then_some(&compiled.rule)
    }

    fn rule(&self) -> Option<&Rule> {
        self.rule.as_ref().map(|(rules, id)| rules.rule(*id))
    }
}

/// A TCP flow outside any tunnel. Until the next reload, none of its segments with only ACK and PSH set can
/// alert or change a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FinishedFlow {
    pub ends: [SocketAddr; 2],
    /// The time of the packet that finished it.
    pub time: Timestamp,
}

/// What verification remembers of a flow.
#[derive(Default)]
#[repr(align(64))]
struct FlowMemory {
    detect_state: FlowDetectState,
    /// A turn has ended, or has gone on for long.
    is_past_opening: bool,
    transactions: Vec<Transaction>,
    windows: Windows,
    tx_log: TxLog,
    /// Its part of the verifier's `memory`.
    charged: u32,
    /// Of that, what `transactions` and `tx_log` hold.
    in_transactions: u32,
    is_reported_finished: bool,
}

const _: () = assert!(size_of::<FlowMemory>() <= 192, "it should fit three cache lines");

impl FlowMemory {
    /// Transactions lie far apart in memory, so they are measured only after the steps that make them grow.
    #[inline]
    fn measure(&mut self, steps: &[Step]) -> u32 {
        if steps
            .iter()
            .any(|step| matches!(step, Step::Part { .. } | Step::Frame { .. } | Step::Break { .. }))
        {
            let transactions = self.transactions.capacity() * size_of::<Transaction>()
                + self.transactions.iter().map(Transaction::memory).sum::<usize>();
            self.in_transactions = (transactions + self.tx_log.memory()) as u32;
        }
        (self.detect_state.state.memory() + self.windows.memory()) as u32 + self.in_transactions
    }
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
    /// Heap bytes that flows hold.
    memory: usize,
    /// `None` unless they are asked for.
    finished_flows: Option<Vec<FinishedFlow>>,
}

/// A job, with its steps.
struct Task<'a> {
    job: &'a Job,
    steps: &'a [Step],
    first_step: usize,
    /// The candidates of its packet, if that continues no stream.
    on_lone_packet: &'a [Candidate],
}

/// The verification of one job.
struct DetectContext<'a, 'b> {
    evaluator: &'b mut RuleEvaluator<'a>,
    candidates: &'b mut Candidates,
    spare: &'b mut SpareTransactions,
    reporting_plan: &'a ReportingPlan,
    batch_candidates: &'a BatchCandidates,
    jobs: &'a Jobs,
    job: &'a Job,
    /// Rules on transactions whose fast patterns are in this job's lone packet.
    found_in_packet: Vec<RuleId>,
    /// Where in the batch the bytes are that the stream last went on with.
    latest_bytes: Option<(Direction, std::ops::Range<u32>)>,
    flow: &'b mut FlowMemory,
}

impl Verifier {
    /// What each slot takes, even while it is free.
    pub const SLOT_BYTES: usize = size_of::<FlowMemory>();

    pub fn new(rules: Arc<Ruleset>, limits: Limits, reporting: Reporting, clock: Option<Clock>) -> Self {
        Self {
            limits,
            reporting,
            reporting_plan: ReportingPlan::new(&reporting),
            memory: 0,
            finished_flows: None,
            flows: Vec::new(),
            checker: Checker::new(limits.regex_match_limit, limits.retry_limit),
            candidates: Candidates::new(rules.rules.len()),
            batch_candidates: BatchCandidates::new(rules.rules.len()),
            spare: SpareTransactions::default(),
            explainer: Explainer::default(),
            profiler: clock.map(|clock| Profiler::new(clock, &rules)),
            rules,
        }
    }

    /// Verifies a batch, given its back end's matches.
    pub fn verify(
        &mut self,
        jobs: &Jobs,
        matches: &[Match],
        findings: &mut Vec<Finding>,
        counters: &mut Counters,
    ) {
        self.batch_candidates.draw_up(&self.rules, jobs, matches);
        let mut evaluator = RuleEvaluator::new(
            &self.rules,
            MatchRecorder::new(self.reporting),
            &mut self.checker,
            &mut self.explainer,
            self.profiler.as_mut(),
            findings,
            counters,
        );
        let tasks = tasks(jobs, &self.batch_candidates, self.finished_flows.is_some());
        for (at, task @ Task { job, steps, .. }) in tasks.iter().enumerate() {
            prefetch_for(&self.flows, &tasks[at..]);
            let slot = job.slot as usize;
            if slot >= self.flows.len() {
                reserve_slots(&mut self.flows, slot + 1);
                self.flows.resize_with(slot + 1, FlowMemory::default);
            }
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
            self.memory -= flow.charged as usize;
            match steps.last() {
                Some(Step::EndFlow(_)) => *flow = FlowMemory::default(),
                _ => flow.charged = flow.measure(steps),
            }
            self.memory += flow.charged as usize;
        }
        counters[Counter::RegexLimit] += self.checker.regex_limits_reached;
        counters[Counter::RetryLimit] += self.checker.retry_limits_reached();
        self.checker.clear_counts();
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
        self.checker = Checker::new(self.limits.regex_match_limit, self.limits.retry_limit);
        self.candidates = Candidates::new(rules.rules.len());
        self.batch_candidates = BatchCandidates::new(rules.rules.len());
        self.profiler = self.profiler.take().map(|profiler| Profiler::new(profiler.clock, &rules));
        self.finished_flows.iter_mut().for_each(Vec::clear);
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

    /// For the watched rule, how near each flow came to matching.
    pub fn take_near_misses(&mut self) -> Vec<NearMiss> {
        self.explainer.take()
    }
}

/// The jobs that can raise or change anything.
fn tasks<'a>(jobs: &'a Jobs, batch_candidates: &'a BatchCandidates, wants_all: bool) -> Vec<Task<'a>> {
    let (mut tasks, mut first_step) = (Vec::with_capacity(jobs.len()), 0);
    for (number, job) in jobs.jobs.iter().enumerate() {
        let (steps, on_lone_packet) =
            (&jobs.steps[first_step..job.steps_end as usize], batch_candidates.of_lone_packet(number));
        if wants_all || !steps.is_empty() || !on_lone_packet.is_empty() {
            tasks.push(Task { job, steps, first_step, on_lone_packet });
        }
        first_step = job.steps_end as usize;
    }
    tasks
}

/// Starts loading what the next jobs need. Each stage follows a pointer that the one before has fetched.
#[inline]
fn prefetch_for(flows: &[FlowMemory], tasks: &[Task<'_>]) {
    let flow_at =
        |ahead: usize| tasks.get(ahead).and_then(|task| Some((task.job, flows.get(task.job.slot as usize)?)));
    if let Some((_, flow)) = flow_at(3 * LOOK_AHEAD) {
        prefetch(flow, size_of::<FlowMemory>());
    }
    if let Some((_, flow)) = flow_at(2 * LOOK_AHEAD) {
        flow.windows.prefetch();
        prefetch(flow.transactions.as_ptr(), flow.transactions.len().min(1) * size_of::<Transaction>());
    }
    if let Some((Job { packet: Some(packet), .. }, flow)) = flow_at(LOOK_AHEAD)
        && let Some(window) = flow.windows.get(packet.direction)
    {
        window.prefetch(packet.size as usize);
    }
}

impl<'a> DetectContext<'a, '_> {
    fn run(&mut self, &Task { steps, first_step, on_lone_packet, .. }: &Task<'_>) {
        self.evaluator.begin_packet();
        let first_finding = self.evaluator.findings.len();
        if let Some(packet) = self
            .job
            .packet
            .as_ref()
            .filter(|_| !on_lone_packet.is_empty() && !self.flow.detect_state.is_passed)
        {
            self.lone_packet(packet, on_lone_packet);
            if matches!(packet.place, Place::Stream(_)) {
                self.evaluator.begin_stream();
            }
        }
        for (number, step) in (first_step..).zip(steps) {
            match step {
                Step::EndFlow(_) => {
                    Direction::BOTH.into_iter().for_each(|direction| self.end_turn(direction))
                }
                Step::Frame { .. } => {}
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
                    self.settle_bodies();
                }
            }
        }
        self.report(steps, first_finding);
    }

    fn newly_finished(&mut self) -> Option<FinishedFlow> {
        let (job, logs) = (self.job, self.reporting_plan.logs);
        let is_finished = (self.flow.detect_state.is_passed && logs == Logs::default())
            || (job.facts.is_encrypted && !logs.flow && self.evaluator.rules.ignores_ciphertext(job.plan));
        let is_plain =
            job.protocol == ip_protocol::TCP && job.packet.is_some() && job.order.packet as u8 == 0;
        (is_finished && is_plain && !std::mem::replace(&mut self.flow.is_reported_finished, true)).then(
            || FinishedFlow {
                ends: job.senders.map(|end| self.context(Direction::ToServer).socket(end)),
                time: job.stamp.time,
            },
        )
    }

    #[inline(always)]
    fn context(&self, direction: Direction) -> MatchContext<'a> {
        let packet = self.job.packet.as_ref().filter(|packet| packet.direction == direction);
        MatchContext {
            jobs: self.jobs,
            job: self.job,
            direction,
            route: Route::new(self.job, direction),
            facts: &self.job.facts,
            stamp: &self.job.stamp,
            packet,
            is_opening: !self.flow.is_past_opening,
            is_window: false,
        }
    }

    /// A packet whose payload doesn't continue a stream.
    fn lone_packet(&mut self, packet: &PacketJob, candidates: &[Candidate]) {
        for id in candidates.iter().map(|candidate| candidate.rule()) {
            if self.evaluator.rules.rules[id as usize].is_found_by_payload {
                self.found_in_packet.push(id);
            }
            self.check_packet(id, packet);
        }
    }

    fn check_packet(&mut self, id: RuleId, packet: &PacketJob) {
        let compiled = &self.evaluator.rules.rules[id as usize];
        if compiled.is_found_by_payload {
            return;
        }
        let offset = match packet.place {
            Place::Stream(offset) if compiled.reads_payload && compiled.scope != Scope::Packet => {
                Some(offset)
            }
            _ => None,
        };
        let is_blocked_reply = self.flow.detect_state.listed_as_blocked == Some(packet.direction.reverse());
        if (offset.is_some() && compiled.scope == Scope::Stream)
            || (is_blocked_reply && compiled.scope == Scope::FlowStart)
        {
            return;
        }
        // A segment that is sent again is no new occurrence.
        if offset.zip(self.flow.windows.get(packet.direction)).is_some_and(|(offset, window)| {
            window.notes.get(id).is_some_and(|note| note.alerted_after == offset + 1)
        }) {
            return;
        }
        let context = self.context(packet.direction);
        if self.evaluator.attempt(id, &context, &self.flow.detect_state, |evaluator| {
            evaluator.packet_sections(compiled, &context)
        }) {
            let is_about_flow = !compiled.reads_payload || offset.is_some() || compiled.rule.apps.is_some();
            if let Place::Stream(start) = packet.place {
                self.evaluator.place_match(start);
            }
            self.evaluator.fire(
                id,
                &context,
                None,
                is_about_flow,
                context.payload(),
                &mut self.flow.detect_state,
            );
            if let Some(offset) = offset {
                let note = self.flow.windows.get_mut(packet.direction).notes.entry(id);
                note.alerted_after = note.alerted_after.max(offset + 1);
                note.quiet_until = note
                    .quiet_until
                    .max(offset + u64::from(packet.size) + stream::QUIET[packet.direction.index()]);
            }
        }
    }
}
