use std::fmt;
use std::sync::Arc;

use nidsd_detect::{NearMiss, Ruleset};
use nidsd_engine::{Budget, FinishedFlow, Intake, Merger, Order, OrderedStage, Profile, Worker};
use nidsd_types::{Alert, Counters, Event, Frame, Timestamp, Verdict};

use crate::engine::Engine;
use crate::error::Error;

/// Follows the flows in a sequence of frames, and raises their alerts and log events.
///
/// Frames are inspected in batches, so an event may come some frames after its cause.
pub struct Scanner {
    rules: Arc<Ruleset>,
    intake: Intake,
    worker: Worker,
    merger: Merger,
    ordered: OrderedStage,
    ready: Vec<Event>,
}

impl Engine {
    /// A scanner with flows of its own, for one thread. None of the present back ends can fail here.
    pub fn scanner(&self) -> Result<Scanner, Error> {
        let settings = self.settings();
        let budget = Budget::new(settings).share(1);
        let worker = Worker::new(self.detect_engine(), settings, budget, self.profile_clock());
        Ok(Scanner {
            rules: self.rules.clone(),
            intake: Intake::new(settings),
            merger: Merger::new(1),
            ordered: OrderedStage::new(settings).sharing_with(&worker),
            worker,
            ready: Vec::new(),
        })
    }
}

impl Scanner {
    /// Takes the next frame. Any bytes are safe: what can't be decoded is counted.
    #[inline]
    pub fn push(&mut self, frame: Frame<'_>) {
        match self.worker.is_inline() {
            true => _ = self.verdict(frame),
            false => self.intake.admit(frame, |packet| self.worker.inspect(packet)),
        }
    }

    /// Takes the next frame, and says what is to become of it. Without [`Settings::inline`](crate::Settings::inline),
    /// every frame is forwarded.
    ///
    /// ```
    /// # use nids::{Engine, Frame, Inline, LinkType, RulesBuilder, Settings, Timestamp};
    /// # use nidsd_testkit::{traffic::end, wire::udp};
    /// let rules = RulesBuilder::new().text("mine.rules", r#"drop udp any any -> any 69 (content:"passwd"; sid:1;)"#);
    /// let mut settings = Settings::default();
    /// settings.inline = Some(Inline::default());
    /// let mut scanner = Engine::builder().settings(settings).build(rules.load()?)?.scanner()?;
    /// let packet = udp(end("10.0.0.1:1024"), end("10.0.0.2:69"), b"/etc/passwd");
    /// assert!(!scanner.verdict(Frame::new(LinkType::RAW, Timestamp::default(), &packet)).forwards());
    /// # Ok::<(), nids::Error>(())
    /// ```
    pub fn verdict(&mut self, frame: Frame<'_>) -> Verdict {
        self.verdicts([frame]).next().unwrap_or_default()
    }

    /// As [`Self::verdict`] for each frame in turn, but faster.
    pub fn verdicts<'a, F: IntoIterator<Item = Frame<'a>>>(
        &mut self,
        frames: F,
    ) -> impl Iterator<Item = Verdict> + use<'_, F> {
        let mut passive = 0;
        for frame in frames {
            if self.worker.is_inline() {
                self.worker.inspect_inline(&mut self.intake, frame);
            } else {
                self.push(frame);
                passive += 1;
            }
        }
        let verdicts = self.worker.is_inline().then(|| self.worker.verdicts());
        verdicts.into_iter().flatten().chain(std::iter::repeat_n(Verdict::default(), passive))
    }

    /// Inspects the frames so far, without waiting for a full batch.
    pub fn flush(&mut self) {
        self.intake.flush(|packet| self.worker.inspect(packet));
        self.worker.advance(self.intake.position().time);
        self.worker.flush();
    }

    /// Moves time on to `now` while no frames come, and [flushes](Self::flush). Flows that have timed out by then
    /// end, and their events are ready. Later frames should be no older than `now`.
    pub fn advance(&mut self, now: Timestamp) {
        self.flush();
        // The engine's clock starts with the first frame.
        if self.intake.last_number() > 0 {
            self.worker.advance(self.intake.clock_at(now));
            self.worker.flush();
            self.decide_all();
        }
    }

    /// Goes on with the rules of `engine`, which must be the [successor](Engine::successor) of the engine in force.
    /// Flows, flow bits, thresholds and host bits all carry over.
    ///
    /// ```
    /// # use nids::{Engine, RulesBuilder};
    /// let rules = |sid| RulesBuilder::new().text("mine.rules", format!("alert ip any any -> any any (sid:{sid};)"));
    /// let first = Engine::builder().live().build(rules(1).load()?)?;
    /// let mut scanner = first.scanner()?;
    /// let second = first.successor(rules(2).load()?)?;
    /// scanner.reload(&second)?;
    /// assert!(scanner.reload(&first).is_err());
    /// # Ok::<(), nids::Error>(())
    /// ```
    pub fn reload(&mut self, engine: &Engine) -> Result<(), Error> {
        if !engine.succeeds(&self.rules) {
            return Err(Error::NotSuccessor);
        }
        self.worker.reload(engine.detect_engine());
        self.rules = engine.rules.clone();
        Ok(())
    }

    /// For live traffic, says how full your queue of frames is, from 0 to 1. Call it once for each batch that you
    /// take from there. [`Backend::Auto`](crate::Backend::Auto) uses a GPU only under load, and a part-filled
    /// batch that has waited long enough is sent off.
    pub fn set_backlog(&mut self, fraction: f32) {
        self.worker.advance(self.intake.position().time);
        self.worker.set_backlog(fraction);
    }

    /// The TCP flows that no rule can alert on any more, since the last call. The first call starts the watch. A
    /// capture layer may drop their plain data segments until the next reload.
    pub fn finished_flows(&mut self) -> Vec<FinishedFlow> {
        self.worker.take_finished_flows()
    }

    /// What has been counted of this input so far.
    pub fn counters(&self) -> Counters {
        let mut counters = self.worker.counters();
        counters += self.intake.counters();
        counters += &self.ordered.counters();
        counters
    }

    /// Ends every flow, and returns the input's counters. Its last events are then ready, and the next frame
    /// starts a new, unrelated input.
    pub fn finish(&mut self) -> Counters {
        self.intake.flush(|packet| self.worker.inspect(packet));
        let mut counters = self.intake.finish();
        counters += &self.worker.finish();
        self.decide_all();
        counters += &self.ordered.finish();
        counters
    }

    /// Removes the events that are ready, and returns the alerts among them, in order.
    pub fn alerts(&mut self) -> impl Iterator<Item = Alert> {
        self.events().filter_map(Event::into_alert)
    }

    /// Removes and returns the events that are ready, in order: alerts, and the logs that
    /// [`Reporting::logs`](crate::Reporting::logs) asks for. A [`Formatter`](crate::output::Formatter) writes them
    /// as EVE.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        self.worker.advance(self.intake.position().time);
        self.decide_up_to(self.worker.watermark(self.intake.position()));
        self.ready.drain(..)
    }

    /// With [`EngineBuilder::explain`](crate::EngineBuilder::explain), the flows that came nearest to
    /// matching, nearest first. Call it after [`Self::finish`].
    pub fn near_misses(&mut self) -> Vec<NearMiss> {
        self.worker.take_near_misses()
    }

    /// The datasets that rules have changed, for the [folder](crate::RulesBuilder::dataset_folder) that was given.
    pub fn datasets_to_save(&self) -> Vec<crate::SavedDataset> {
        self.ordered.datasets_to_save()
    }

    /// With [`EngineBuilder::profile`](crate::EngineBuilder::profile), where the time went since the last call.
    pub fn profile(&mut self) -> Profile {
        self.worker.take_profile()
    }

    /// For when no batch is waiting, so that every finding so far has its final place.
    fn decide_all(&mut self) {
        self.decide_up_to(Order::END);
        self.merger = Merger::new(1);
    }

    fn decide_up_to(&mut self, watermark: Order) {
        let findings = self.merger.add(0, self.worker.take_findings(), watermark);
        self.ready.extend(findings.filter_map(|finding| self.ordered.decide(finding)));
    }
}

impl fmt::Debug for Scanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Scanner");
        fields
            .field("frames", &self.intake.last_number())
            .field("ready", &self.ready.len())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use nidsd_engine::{Logs, Settings};
    use nidsd_testkit::traffic::end;
    use nidsd_testkit::wire;
    use nidsd_types::{Counter, LinkType};

    use super::*;
    use crate::rules::{Rules, RulesBuilder};

    fn rules() -> Rules {
        RulesBuilder::new()
            .text("test", r#"alert udp any any -> any any (content:"x"; sid:1;)"#)
            .load()
            .unwrap()
    }

    #[test]
    fn time_that_is_moved_on_ends_flows_and_later_frames_still_alert() {
        let mut settings = Settings::default();
        settings.reporting.logs = Logs::default().with("flow").unwrap();
        let timeout = Duration::from_secs(settings.timeouts.unanswered.into());
        let mut scanner = Engine::builder().settings(settings).build(rules()).unwrap().scanner().unwrap();
        let packet = wire::udp(end("10.0.0.1:1024"), end("10.0.0.2:9"), b"x");
        let mut now = Timestamp::from_seconds(1_700_000_000);
        scanner.advance(now);
        for _ in 0..2 {
            scanner.push(Frame::new(LinkType::RAW, now, &packet));
            scanner.advance(now.after(timeout / 2));
            assert!(matches!(Vec::from_iter(scanner.events())[..], [Event::Alert(_)]));
            assert_eq!(scanner.counters()[Counter::FlowsActive], 1);

            now = now.after(2 * timeout);
            scanner.advance(now);
            assert!(matches!(Vec::from_iter(scanner.events())[..], [Event::Flow(..)]));
            assert_eq!(scanner.counters()[Counter::FlowsActive], 0);
        }
    }

    #[test]
    fn only_the_successor_of_a_live_engine_is_taken() {
        assert!(matches!(Engine::builder().build(rules()).unwrap().successor(rules()), Err(Error::NotLive)));
        let first = Engine::builder().live().build(rules()).unwrap();
        let second = first.successor(rules()).unwrap();
        let (third, mut scanner) = (second.successor(rules()).unwrap(), first.scanner().unwrap());
        let outcomes =
            [&first, &third, &second, &second, &third].map(|engine| scanner.reload(engine).is_ok());
        assert_eq!(outcomes, [false, false, true, false, true]);
    }
}
