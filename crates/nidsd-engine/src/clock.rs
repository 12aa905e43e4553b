//! The engine's own time, by which flows, fragments, thresholds and host bits expire.
//!
//! It runs as the frames' times do, but never goes back, and one wrong time doesn't move it. A frame whose
//! time jumps waits for a few more. If most of those follow it, the clock does too.

use std::time::Duration;

use nidsd_types::{Counter, Counters, Timestamp};

/// Times this close to the latest are taken as they are.
const TOLERANCE: Duration = Duration::from_secs(5);
/// How many later frames decide on a jump.
pub(crate) const DECIDING_FRAMES: usize = 8;
/// With no majority, as at the end of the input, a jump is believed up to this length.
const PLAUSIBLE_JUMP: Duration = Duration::from_secs(24 * 3600);
/// A shorter jump forward is only a quiet link, and is not counted.
const STEP_FORWARD: Duration = Duration::from_secs(600);
/// Longer than any state lives. It keeps many steps from overflowing the clock.
const LONGEST_ADVANCE: Duration = Duration::from_secs(40 * 24 * 3600);
/// How much further than the clock a second source's time may have run.
const RETURN_SLACK: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct PacketClock {
    pub now: Timestamp,
    /// The frames' time that `now` stands for.
    latest: Timestamp,
    /// `latest` and `now` before the last step back. Two sources with different clocks take turns, and going
    /// back to the later one is no passing of time.
    before_step: Option<(Timestamp, Timestamp)>,
    /// Live, the host's time of day, and its steady time at the same moment.
    host: Option<(Timestamp, Timestamp)>,
}

fn distance(a: Timestamp, b: Timestamp) -> Duration {
    Duration::from_nanos(a.nanos().abs_diff(b.nanos()))
}

impl PacketClock {
    /// Takes a frame's time, unless it jumps.
    #[inline(always)]
    pub fn follow(&mut self, time: Timestamp) -> bool {
        const SPAN: u64 = TOLERANCE.as_nanos() as u64;
        let is_near = time.nanos().wrapping_sub(self.latest.nanos()).wrapping_add(SPAN) <= 2 * SPAN;
        if is_near {
            let ahead = time.nanos().saturating_sub(self.latest.nanos());
            self.now = Timestamp::from_nanos(self.now.nanos().saturating_add(ahead));
            self.latest = self.latest.max(time);
        }
        is_near
    }

    /// Takes a time that jumps, where that needs no later frames: for frame `number` 1, and live.
    pub fn follow_at_once(&mut self, time: Timestamp, number: u64) -> bool {
        match self.host {
            Some((time_of_day, _)) => self.advance(time.min(time_of_day)),
            None if number == 1 => self.advance(time),
            None => return false,
        }
        true
    }

    /// Decides on the time of frame `number`, which jumps, by the `later` ones.
    pub fn decide_jump(
        &mut self,
        time: Timestamp,
        number: u64,
        later: impl Iterator<Item = Timestamp>,
        counters: &mut Counters,
    ) {
        let jump = distance(time, self.latest);
        // A longer step back says nothing about a jump forward before it.
        let majority: i32 = later
            .filter(|&later| time < self.latest || self.latest.since(later) <= jump)
            .map(|later| if distance(later, time) < distance(later, self.latest) { 1 } else { -1 })
            .sum();
        if majority < 0 || (majority == 0 && jump > PLAUSIBLE_JUMP) {
            counters[Counter::StrayTimes] += 1;
        } else if number == 2 && jump > PLAUSIBLE_JUMP {
            // Nothing bore the first frame out.
            counters[Counter::StrayTimes] += 1;
            self.latest = time;
        } else if time < self.latest {
            counters[Counter::StepsBack] += 1;
            (self.before_step, self.latest) = (Some((self.latest, self.now)), time);
        } else {
            counters[Counter::StepsForward] += u64::from(jump > STEP_FORWARD);
            let is_resumed = |&mut (left, then): &mut (Timestamp, Timestamp)| {
                left < time && time <= left.after(self.now.since(then) + RETURN_SLACK)
            };
            match self.before_step.take_if(is_resumed) {
                Some(_) => self.latest = time,
                None => self.advance(time),
            }
        }
    }

    fn advance(&mut self, time: Timestamp) {
        // The very last time means that the input has ended.
        let end = Timestamp::from_nanos(u64::MAX / 2);
        self.now = self.now.after(time.since(self.latest).min(LONGEST_ADVANCE)).min(end).max(self.now);
        self.latest = self.latest.max(time);
    }

    /// Live, the host's steady clock shows how much time has passed, whatever is done to its time of day.
    /// Returns the counter of the step that it finds.
    pub fn keep_to(&mut self, time_of_day: Timestamp, steady: Timestamp) -> Option<Counter> {
        let expected =
            self.host.replace((time_of_day, steady)).map(|(old, then)| old.after(steady.since(then)));
        if expected.is_some_and(|expected| distance(expected, time_of_day) < Duration::from_secs(1)) {
            return None;
        }
        self.latest = Timestamp::from_nanos(
            time_of_day.nanos().saturating_sub(steady.since(self.now).as_nanos() as u64),
        );
        expected
            .map(|expected| if time_of_day < expected { Counter::StepsBack } else { Counter::StepsForward })
    }

    /// The clock when the frames' time is `time`.
    pub fn at(&self, time: Timestamp) -> Timestamp {
        self.now.after(time.since(self.latest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_it_runs_on_as_the_steady_clock_does_when_the_time_of_day_is_set() {
        let (mut clock, second) = (PacketClock::default(), Timestamp::from_seconds);
        let mut turn = |time_of_day, steady, frame| {
            let step = clock.keep_to(second(time_of_day), second(steady));
            assert!(clock.follow(second(frame)) || clock.follow_at_once(second(frame), 9));
            (step, clock.now.seconds())
        };
        assert_eq!(turn(50_000, 100, 50_000), (None, 100));
        assert_eq!(turn(50_060, 160, 50_059), (None, 159));
        // A frame from before the step is still waiting.
        assert_eq!(turn(10_001, 161, 50_060), (Some(Counter::StepsBack), 161));
        assert_eq!(turn(10_031, 191, 10_030), (None, 190));
        assert_eq!(turn(90_000, 192, 10_031), (Some(Counter::StepsForward), 190));
        assert_eq!(turn(90_001, 193, 90_001), (None, 193));
    }
}
