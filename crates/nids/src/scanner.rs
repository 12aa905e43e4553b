use nidsd_engine::{Intake, Merger, Order, OrderedStage, Worker};

use crate::{Alert, Counters, Frame, NearMiss, Profile, Settings};

/// Follows the flows in a sequence of frames, and raises their alerts.
///
/// Frames are inspected in batches, so an alert may come some frames after its cause.
pub struct Scanner {
    intake: Intake,
    worker: Worker,
    merger: Merger,
    ordered: OrderedStage,
    ready: Vec<Alert>,
}

impl Scanner {
    pub(crate) fn new(settings: &Settings, worker: Worker, ordered: OrderedStage) -> Self {
        Self { intake: Intake::new(settings), worker, merger: Merger::new(1), ordered, ready: Vec::new() }
    }

    /// Takes the next frame. Any bytes are safe: what can't be decoded is counted.
    #[inline]
    pub fn push(&mut self, frame: Frame<'_>) {
        self.intake.admit(frame, |packet| self.worker.inspect(packet));
    }

    /// Inspects the frames so far, without waiting for a full batch.
    pub fn flush(&mut self) {
        self.intake.flush(|packet| self.worker.inspect(packet));
        self.worker.advance(self.intake.position().time);
        self.worker.flush();
    }

    /// Ends every flow, and returns the input's counters. Its last alerts are then ready, and the next frame
    /// starts a new, unrelated input.
    pub fn finish(&mut self) -> Counters {
        self.intake.flush(|packet| self.worker.inspect(packet));
        let mut counters = self.intake.finish();
        counters += &self.worker.finish();
        self.decide_up_to(Order::END);
        self.merger = Merger::new(1);
        counters += &self.ordered.finish();
        counters
    }

    /// Removes and returns the alerts that are ready, in order.
    pub fn alerts(&mut self) -> impl Iterator<Item = Alert> {
        self.worker.advance(self.intake.position().time);
        self.decide_up_to(self.worker.watermark(self.intake.position()));
        self.ready.drain(..)
    }

    /// With [`EngineBuilder::explain`](crate::EngineBuilder::explain), the flows that came nearest to
    /// matching, nearest first. Call it after [`Self::finish`].
    pub fn near_misses(&mut self) -> Vec<NearMiss> {
        self.worker.take_near_misses()
    }

    /// With [`EngineBuilder::profile`](crate::EngineBuilder::profile), where the time went since the last call.
    pub fn profile(&mut self) -> Profile {
        self.worker.take_profile()
    }

    fn decide_up_to(&mut self, watermark: Order) {
        let findings = self.merger.add(0, self.worker.take_findings(), watermark);
        self.ready.extend(findings.filter_map(|finding| self.ordered.decide(finding)?.into_alert()));
    }
}
