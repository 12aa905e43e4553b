//! One worker's pipeline: track a batch, have it searched, verify it.

mod verdicts;

use std::collections::VecDeque;
use std::sync::Arc;

use nidsd_automaton::{Backend, BackendError, Match};
use nidsd_detect::{Clock, Finding, FinishedFlow, Jobs, NearMiss, Order, Ruleset, Verifier};
use nidsd_packet::Packet;
use nidsd_rules::RangeSet;
use nidsd_types::{Counter, Counters, Frame, Timestamp};

use crate::budget::LARGEST_BATCH;
use crate::ordered::SharedConditions;
use crate::profile::Stopwatch;
use crate::track::Tracker;
use crate::{Admitted, Allowances, PacketMeta, Profile, Settings};
use verdicts::InlineWork;

/// A job that carries no bytes still takes room.
const JOB_BYTES: usize = 256;
/// A batch with this much room to spare gives its memory back.
const SPARE_BATCH_BYTES: usize = 4 << 20;
/// Room past a batch's limit for what its last packet releases from reassembly.
const OVERFILL_BYTES: usize = 64 << 20;

/// With its queue this full a worker is behind, until the queue has drained to the second figure.
const BEHIND: f32 = 0.5;
const CAUGHT_UP: f32 = 0.1;

pub struct Worker {
    tracker: Tracker,
    verifier: Verifier,
    backend: Box<dyn Backend>,
    /// Takes over if `backend` fails.
    fallback: Option<Box<dyn Backend>>,
    failure: Option<BackendError>,
    batch_bytes: usize,
    /// For a back end that searches on this thread, unless the settings give a size.
    least_batch_bytes: usize,
    now: Timestamp,
    /// Submitted and not yet verified, oldest first.
    in_flight: VecDeque<Jobs>,
    spare: Vec<Jobs>,
    matches: Vec<Match>,
    findings: Vec<Finding>,
    stopwatch: Stopwatch,
    /// `None` unless it is inline.
    inline: Option<Box<InlineWork>>,
}

/// All of a worker that comes from its rules, and so is replaced at a reload.
pub struct DetectEngine {
    pub rules: Arc<Ruleset>,
    pub home_net: RangeSet<u128>,
    pub backend: Box<dyn Backend>,
    /// This, or `backend` if there is none, must be a back end that can't fail.
    pub fallback: Option<Box<dyn Backend>>,
}

impl Worker {
    pub fn new(
        detect_engine: DetectEngine,
        settings: &Settings,
        allowances: Allowances,
        clock: Option<Clock>,
    ) -> Self {
        let DetectEngine { rules, home_net, backend, fallback } = detect_engine;
        let mut worker = Self {
            tracker: Tracker::new(rules.clone(), home_net, settings.clone(), allowances),
            verifier: Verifier::new(rules, settings.check_limits(), settings.reporting, clock)
                .inline(settings.inline.is_some()),
            stopwatch: Stopwatch { clock, profile: Profile::default() },
            batch_bytes: 0,
            least_batch_bytes: 0,
            backend,
            fallback,
            failure: None,
            now: Timestamp::default(),
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            matches: Vec::new(),
            findings: Vec::new(),
            inline: None,
        };
        worker.start_inline();
        worker.size_batches();
        worker
    }

    /// Has it gather at least this much in a batch, where no one waits for its alerts. Each stage then finds its
    /// code and tables still in the cache for longer.
    #[must_use]
    pub fn with_batches_of(mut self, bytes: usize) -> Self {
        self.least_batch_bytes = bytes;
        self.size_batches();
        self
    }

    /// Follows the back end's wishes, which change with its load.
    fn size_batches(&mut self) {
        let Tracker { settings, parsing, .. } = &mut self.tracker;
        let least = if self.backend.in_flight_limit() == 1 { self.least_batch_bytes } else { 0 };
        let preferred = self.backend.preferred_batch_bytes().max(least);
        self.batch_bytes = settings.batch_bytes.unwrap_or(preferred).clamp(1, LARGEST_BATCH);
        let (usual, most) = settings.decompression_room();
        (parsing.usual_arena, parsing.arena_limit) = (self.batch_bytes + usual, self.batch_bytes + most);
    }

    /// How many frames [`Self::anticipate`] should run ahead of [`Self::inspect`].
    pub const ANTICIPATED: usize = crate::track::ANTICIPATED;

    /// Hints that this frame is coming, so that its flow is in the cache by then. Past the last, give `None`.
    #[inline(always)]
    pub fn anticipate(&mut self, frame: Option<Frame<'_>>) {
        self.tracker.anticipate(frame);
    }

    #[inline(always)]
    pub fn inspect(&mut self, packet: &Admitted<'_>) {
        self.inspect_as::<false>(packet);
    }

    #[inline(always)]
    fn inspect_as<const IS_INLINE: bool>(&mut self, packet: &Admitted<'_>) {
        self.advance(packet.meta.stamp.clock);
        if self.tracker.is_over_budget(&self.verifier) {
            self.shed(packet.meta.order(0));
        }
        self.stopwatch.time(
            |profile| &mut profile.track,
            #[inline(always)]
            || self.tracker.track::<IS_INLINE>(packet),
        );
        self.submit_if_full();
    }

    /// Decodes a packet that an [`Intake`](crate::Intake) has admitted elsewhere, and inspects it.
    #[inline(always)]
    pub fn inspect_bytes(&mut self, meta: PacketMeta, bytes: &[u8]) {
        match Packet::parse_common(meta.link, bytes) {
            Some(packet) => self.inspect(&Admitted { meta, bytes, packet, tunnel_addresses: None }),
            None => self.inspect_uncommon_bytes(meta, bytes),
        }
    }

    #[inline(never)]
    fn inspect_uncommon_bytes(&mut self, meta: PacketMeta, bytes: &[u8]) {
        self.inspect(&meta.decode_again(bytes, &self.tracker.tunnels));
    }

    #[cold]
    fn shed(&mut self, order: Order) {
        self.verify_all();
        for slot in self.tracker.least_valuable(&self.verifier, order.time) {
            self.tracker.shed(slot, order);
            self.submit_if_full();
        }
        self.verify_all();
    }

    /// Goes on with rules that were compiled to replace the present ones. Every flow stays.
    pub fn reload(&mut self, DetectEngine { rules, home_net, backend, fallback }: DetectEngine) {
        self.flush();
        self.tracker.reload(rules.clone(), home_net);
        self.verifier.reload(rules);
        (self.backend, self.fallback) = (backend, fallback);
        self.size_batches();
    }

    pub(crate) fn shared_conditions(&self) -> Option<SharedConditions> {
        self.tracker.allowances.conditions.clone()
    }

    /// What has been counted so far, with the present levels.
    pub fn counters(&self) -> Counters {
        self.tracker.snapshot(&self.verifier)
    }

    /// The flows that were finished with since the last call. The first call starts the watch.
    pub fn take_finished_flows(&mut self) -> Vec<FinishedFlow> {
        let mut flows = self.verifier.take_finished_flows();
        flows.retain(|flow| !self.tracker.shares_endpoints(flow.ends));
        flows
    }

    /// The id of the flow that the last packet's innermost layer was in, if it had one.
    pub fn last_flow_id(&mut self) -> Option<u64> {
        self.tracker.take_last_flow_id()
    }

    /// Ends the flows that have timed out by `now`.
    #[inline(always)]
    pub fn advance(&mut self, now: Timestamp) {
        self.now = now;
        if self.tracker.may_have_timers(now) {
            self.handle_timers();
        }
    }

    #[inline(never)]
    fn handle_timers(&mut self) {
        while self.tracker.handle_next_timer(self.now) {
            self.submit_if_full();
        }
    }

    /// Verifies everything that has been tracked, without waiting for a full batch.
    pub fn flush(&mut self) {
        self.verify_all();
        if self.is_inline() {
            self.decide_waiting();
        }
    }

    fn verify_all(&mut self) {
        self.submit();
        while !self.in_flight.is_empty() {
            self.verify_oldest();
        }
    }

    /// Ends every flow, and returns what was counted. The worker is then ready for a new input.
    pub fn finish(&mut self) -> Counters {
        self.advance(Timestamp::MAX);
        self.flush();
        if self.is_inline() {
            self.forget_blocked_flows();
        }
        self.tracker.reset()
    }

    pub fn take_findings(&mut self) -> Vec<Finding> {
        if self.is_inline() {
            self.decide_findings();
        }
        // Findings are large, so the next ones get room for as many again.
        let room = Vec::with_capacity(2 * self.findings.len());
        std::mem::replace(&mut self.findings, room)
    }

    /// No finding still to come is before this, given that no packet still to come is before `position`.
    pub fn watermark(&self, position: Order) -> Order {
        let oldest = self.in_flight.front().unwrap_or(&self.tracker.jobs).first_order();
        // Flows that time out in the same second end in no particular order.
        oldest.map_or(position, |order| Order { tie_break: 0, ..order })
    }

    /// For live traffic, once a turn: how full the queue is, from 0 to 1. From half full it gives up the deep
    /// bytes of long flows. It also sends off a part-filled batch
    /// that has waited for as long as the back end allows.
    pub fn set_backlog(&mut self, fraction: f32) {
        let may_give_up = self.tracker.settings.inline.is_none_or(|inline| !inline.overload.drops());
        self.tracker.is_behind =
            may_give_up && fraction > if self.tracker.is_behind { CAUGHT_UP } else { BEHIND };
        self.backend.set_backlog(fraction);
        let Some(wait) = self.backend.longest_wait() else { return };
        let is_overdue =
            |jobs: &Jobs| jobs.first_order().is_some_and(|first| first.time.after(wait) <= self.now);
        if is_overdue(&self.tracker.jobs) {
            self.submit();
        } else if self.tracker.jobs.is_empty() && self.in_flight.front().is_some_and(is_overdue) {
            self.flush();
        }
    }

    /// Why the back end was replaced by its fallback.
    pub fn take_backend_failure(&mut self) -> Option<BackendError> {
        self.failure.take()
    }

    /// By input, how many packets were dropped for their checksums.
    pub fn bad_checksums(&self) -> &[u64] {
        &self.tracker.bad_checksums
    }

    pub fn take_profile(&mut self) -> Profile {
        Profile { rules: self.verifier.take_rule_costs(), ..std::mem::take(&mut self.stopwatch.profile) }
    }

    pub fn take_near_misses(&mut self) -> Vec<NearMiss> {
        self.verifier.take_near_misses()
    }

    pub fn take_matched_flows(&mut self) -> u64 {
        self.verifier.take_matched_flows()
    }

    #[inline]
    fn submit_if_full(&mut self) {
        let jobs = &self.tracker.jobs;
        if jobs.batch.bytes().len() + jobs.len() * JOB_BYTES >= self.batch_bytes {
            self.submit();
        }
    }

    /// Starts the current batch's search. With room for two in flight, it runs while the batch before it is
    /// verified and the one after it is tracked.
    fn submit(&mut self) {
        if self.tracker.jobs.is_empty() {
            return;
        }
        let jobs = std::mem::replace(&mut self.tracker.jobs, self.spare.pop().unwrap_or_default());
        let submitted =
            self.stopwatch.time(|profile| &mut profile.search, || self.backend.submit(&jobs.batch));
        self.in_flight.push_back(jobs);
        if let Err(error) = submitted {
            return self.fall_back(error);
        }
        self.size_batches();
        // Other workers may be waiting for a large batch's memory.
        let is_large = self.tracker.allowances.large_batch.is_held();
        while self.in_flight.len() >= if is_large { 1 } else { self.backend.in_flight_limit() } {
            self.verify_oldest();
        }
        if is_large {
            (self.tracker.jobs, self.spare, self.matches) = Default::default();
            self.tracker.allowances.large_batch.release();
        }
    }

    fn verify_oldest(&mut self) {
        let collect = || self.backend.collect(&self.in_flight[0].batch, &mut self.matches);
        if let Err(error) = self.stopwatch.time(|profile| &mut profile.search, collect) {
            return self.fall_back(error);
        }
        let mut jobs = self.in_flight.pop_front().expect("it was just collected");
        let (tally, searched) = (self.backend.tally(), self.tracker.counters[Counter::SearchedBytes]);
        let (look_ups, counters) = (self.backend.look_ups(), &mut self.tracker.counters);
        let verify = || self.verifier.verify(&jobs, &self.matches, look_ups, &mut self.findings, counters);
        self.stopwatch.time(|profile| &mut profile.verify, verify);
        let counters = &mut self.tracker.counters;
        counters[Counter::CpuSearchedBytes] +=
            counters[Counter::SearchedBytes] - searched - tally.searched_bytes;
        counters[Counter::GpuSearchedBytes] += tally.searched_bytes;
        counters[Counter::GpuRegexFiltered] += tally.dropped_matches;
        self.tracker.return_spare_memory(&self.verifier);
        self.tracker.skip_counted_limits();
        let used = jobs.batch.bytes().len();
        jobs.clear();
        // Most of a pinned batch's capacity is only addresses.
        let is_oversized = match jobs.batch.pinned() {
            Some(_) => used > 2 * self.batch_bytes + SPARE_BATCH_BYTES,
            None => jobs.batch.bytes_mut().capacity() > 2 * used.max(self.batch_bytes) + SPARE_BATCH_BYTES,
        };
        if is_oversized {
            (jobs, self.matches) = Default::default();
        }
        self.backend.prepare(&mut jobs.batch, self.tracker.parsing.arena_limit + OVERFILL_BYTES);
        if self.tracker.jobs.is_empty() {
            // This one's memory is still in the cache.
            std::mem::swap(&mut self.tracker.jobs, &mut jobs);
        }
        self.spare.push(jobs);
    }

    /// Searches the batches in flight again, on the fallback.
    fn fall_back(&mut self, error: BackendError) {
        self.backend = self
            .fallback
            .take()
            .unwrap_or_else(|| panic!("a back end with no fallback refused a batch: {error}"));
        self.size_batches();
        self.tracker.counters[Counter::BackendFailures] += 1;
        // Only the first worker to lose a device reports why.
        self.failure = Some(error).filter(|error| !matches!(error, BackendError::DeviceLost));
        let current = std::mem::take(&mut self.tracker.jobs);
        for jobs in std::mem::take(&mut self.in_flight) {
            self.tracker.jobs = jobs;
            self.submit();
        }
        self.tracker.jobs = current;
    }
}

#[cfg(test)]
mod tests;
