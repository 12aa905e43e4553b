//! When to use the device, by Kargus's three thresholds on a worker's queue.
//! A step up is taken at once, since frames are about to be lost. A step down waits for a calm spell, because
//! the device itself empties the queue. If load comes straight back, the next spell has to be twice as long.

use std::time::Duration;

/// Below this share of the queue, the device is let go.
const ALPHA: f32 = 1.0 / 32.0;
/// Above this it is brought in, and below this it stops taking everything.
const BETA: f32 = 1.0 / 8.0;
/// Above this it takes everything.
const GAMMA: f32 = 1.0 / 2.0;

const SHORTEST_CALM: Duration = Duration::from_secs(1);
const LONGEST_CALM: Duration = Duration::from_secs(64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    /// Small batches on the CPU, for the least delay and power.
    Cpu,
    /// While the device has a batch, the CPU takes the next.
    Shared,
    /// The device takes every batch.
    AllIn,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub mode: Mode,
    /// The last change of mode, or the last backlog too large for a step down.
    calm_since: Duration,
    calm_needed: Duration,
    stepped_down_at: Option<Duration>,
}

impl Policy {
    pub const START: Self = Self {
        mode: Mode::Cpu,
        calm_since: Duration::ZERO,
        calm_needed: SHORTEST_CALM,
        stepped_down_at: None,
    };

    /// The policy after seeing `backlog`, from 0 to 1. `now` counts from any fixed moment.
    pub fn next(self, backlog: f32, now: Duration) -> Self {
        let needed =
            [(GAMMA, Mode::AllIn), (BETA, Mode::Shared)].into_iter().find(|&(limit, _)| backlog > limit);
        if let Some((_, mode)) = needed.filter(|&(_, mode)| mode > self.mode) {
            let calm_needed = match self.stepped_down_at {
                Some(then) if now.saturating_sub(then) < self.calm_needed => {
                    LONGEST_CALM.min(2 * self.calm_needed)
                }
                Some(_) => SHORTEST_CALM,
                None => self.calm_needed,
            };
            return Self { mode, calm_since: now, calm_needed, stepped_down_at: None };
        }
        let (limit, lower) = match self.mode {
            Mode::Cpu => return self,
            Mode::Shared => (ALPHA, Mode::Cpu),
            Mode::AllIn => (BETA, Mode::Shared),
        };
        if backlog >= limit {
            Self { calm_since: now, ..self }
        } else if now.saturating_sub(self.calm_since) >= self.calm_needed {
            Self { mode: lower, calm_since: now, stepped_down_at: Some(now), ..self }
        } else {
            self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A worker whose queue holds 100 ms of what the CPU can do, in steps of a millisecond.
    struct Simulation {
        policy: Policy,
        backlog: f32,
        now: Duration,
        random: fastrand::Rng,
    }

    #[derive(Debug, Default)]
    struct Outcome {
        switches: usize,
        /// By mode.
        milliseconds: [u64; 3],
        has_overflowed: bool,
    }

    impl Simulation {
        fn new() -> Self {
            Self {
                policy: Policy::START,
                backlog: 0.0,
                now: Duration::ZERO,
                random: fastrand::Rng::with_seed(1),
            }
        }

        /// `load` is a multiple of what the CPU can do. Each step brings from none to twice that.
        fn run(&mut self, load: f32, seconds: u64) -> Outcome {
            let mut outcome = Outcome::default();
            for _ in 0..1000 * seconds {
                let before = self.policy.mode;
                self.backlog += 2.0 * self.random.f32() * load / 100.0;
                outcome.has_overflowed |= self.backlog > 1.0;
                self.now += Duration::from_millis(1);
                self.policy = self.policy.next(self.backlog.min(1.0), self.now);
                let rate = [1.0, 1.6, 3.0][self.policy.mode as usize];
                self.backlog = (self.backlog - rate / 100.0).clamp(0.0, 1.0);
                outcome.switches += usize::from(self.policy.mode != before);
                outcome.milliseconds[self.policy.mode as usize] += 1;
            }
            outcome
        }
    }

    #[test]
    fn light_load_stays_on_the_cpu() {
        for load in [0.0, 0.1, 0.5, 0.75] {
            assert_eq!(Simulation::new().run(load, 600).switches, 0, "{load}");
        }
    }

    #[test]
    fn no_steady_load_flaps_or_overflows() {
        for load in (8..=26).map(|tenths| tenths as f32 / 10.0) {
            let mut simulation = Simulation::new();
            let (settling, settled) = (simulation.run(load, 120), simulation.run(load, 640));
            assert!(!settling.has_overflowed && !settled.has_overflowed, "{load}");
            assert!(settled.switches <= 22, "more than a try a minute at {load}: {settled:?}");
        }
    }

    #[test]
    fn the_mode_follows_the_load_up_and_down() {
        let mut simulation = Simulation::new();
        for (load, mode) in [(1.1, Mode::Shared), (2.5, Mode::AllIn), (1.2, Mode::Shared), (0.3, Mode::Cpu)] {
            simulation.run(load, 140);
            let outcome = simulation.run(load, 100);
            assert!(outcome.milliseconds[mode as usize] > 98_000, "{load}: {outcome:?}");
        }
    }

    #[test]
    fn between_two_thresholds_the_mode_depends_on_the_past() {
        let backlogs = [0.1, 0.2, 0.4, 0.1, 0.6, 0.4, 0.2, 0.1, 0.1, 0.01];
        let mut policy = Policy::START;
        let modes = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map(|minute| {
            policy = policy.next(backlogs[minute - 1], Duration::from_secs(60 * minute as u64));
            policy.mode as usize
        });
        assert_eq!(modes, [0, 1, 1, 1, 2, 2, 2, 1, 1, 0]);
    }
}
