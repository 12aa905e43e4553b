//! One worker's share of the flows, which any thread may lock.

use std::sync::{Mutex, MutexGuard};

use nidsd_capture::live::steady_now;
use nidsd_engine::{DetectEngine, Intake, Order, Settings, Worker};
use nidsd_types::{Counter, Counters, Frame, Timestamp, Verdict};

use crate::stats::{RunStats, Snapshot};
use crate::worker::{Sink, Turn, WorkerLoop, look_ahead};

pub(super) struct Inspector {
    index: usize,
    state: Mutex<State>,
}

struct State {
    intake: Intake,
    worker: Worker,
    clock_steps: Counters,
}

/// A frame, and whether the filter keeps it.
pub(super) type Filtered<'a> = (Frame<'a>, bool);

impl Inspector {
    /// `settings` are one worker's share.
    pub fn new(index: usize, worker: Worker, settings: &Settings) -> Self {
        let state = State { intake: Intake::new(settings), worker, clock_steps: Counters::default() };
        Self { index, state: Mutex::new(state) }
    }

    /// Adds a verdict for each frame to `verdicts`. Call [`Self::end_turn`] once the frames have left.
    pub fn inspect(&self, frames: &[Filtered<'_>], verdicts: &mut Vec<Verdict>) {
        let state = &mut *self.lock();
        self.keep_time(state);
        let State { intake, worker, .. } = state;
        look_ahead(
            worker,
            frames.len(),
            |at| frames[at].0,
            |worker, at| match (frames[at], worker.is_inline()) {
                ((frame, true), true) => worker.inspect_inline(intake, frame),
                ((frame, false), true) => worker.skip_inline(intake, frame),
                ((frame, true), false) => intake.admit(frame, |packet| worker.inspect(packet)),
                ((frame, false), false) => intake.skip(frame, |_| {}),
            },
        );
        match worker.is_inline() {
            true => verdicts.extend(worker.verdicts()),
            false => verdicts.extend(frames.iter().map(|_| Verdict::default())),
        }
    }

    /// Hands the events over.
    pub fn end_turn(&self, backlog: f32, sink: &dyn Sink) {
        let State { intake, worker, .. } = &mut *self.lock();
        let turn = Turn { position: intake.position(), must_flush: false, backlog: Some(backlog) };
        WorkerLoop::new(self.index, worker, sink).end_turn(turn);
    }

    /// Ends the flows that have timed out, though no frame has come.
    pub fn tick(&self, sink: &dyn Sink) {
        let state = &mut *self.lock();
        let now = self.keep_time(state);
        let position = Order { time: state.intake.clock_at(now), ..state.intake.position() };
        WorkerLoop::new(self.index, &mut state.worker, sink).end_turn(Turn {
            position,
            must_flush: true,
            backlog: None,
        });
    }

    pub fn reload(&self, detect_engine: DetectEngine) {
        self.lock().worker.reload(detect_engine);
    }

    pub fn add_counts(&self, snapshot: &mut Snapshot) {
        let (state, forwarded) = (self.lock(), snapshot.counters[Counter::Accepted]);
        snapshot.add_worker(&state.worker);
        snapshot.counters += state.intake.counters();
        snapshot.counters += &state.clock_steps;
        // The engine counts verdicts, but only the thread that sends a frame knows whether it left.
        snapshot.counters[Counter::Accepted] = forwarded;
    }

    /// Ends every flow, and returns what was counted, as [`Self::add_counts`] does.
    pub fn finish(&self, sink: &dyn Sink) -> RunStats {
        let State { intake, worker, clock_steps } = &mut *self.lock();
        let mut stats = WorkerLoop::new(self.index, worker, sink).finish();
        stats.counters += &intake.finish();
        stats.counters += &*clock_steps;
        stats.counters[Counter::Accepted] = 0;
        RunStats { undecoded: intake.take_undecoded(), ..stats }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("another worker has panicked")
    }

    fn keep_time(&self, state: &mut State) -> Timestamp {
        let (time_of_day, steady) = steady_now();
        // Every worker sees the same step.
        if let Some(step) = state.intake.keep_to(time_of_day, steady).filter(|_| self.index == 0) {
            state.clock_steps[step] += 1;
        }
        time_of_day
    }
}
