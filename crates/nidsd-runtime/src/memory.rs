//! Fits a sensor into a budget for its whole process.

use nidsd_engine::Settings;

use crate::error::SensorError;

pub(crate) const MIB: usize = 1 << 20;
/// A worker's batches, its stack, and the frames on their way to it.
const WORKER_BYTES: usize = 6 * MIB;
/// The least that is left for flows and all else that traffic grows.
const LEAST_FOR_TRAFFIC: usize = 32 * MIB;
const LEAST_FOR_REGEXES: usize = 2 * MIB;

/// A limit on the process's memory, with what it held before the sensor was opened.
#[derive(Clone, Copy)]
pub(crate) struct ProcessBudget {
    limit: usize,
    /// Mostly the rules. It is rounded up, so that the shares are the same from run to run.
    pub held: usize,
}

impl ProcessBudget {
    pub fn new(limit: usize) -> Result<Self, SensorError> {
        let blame = |reason: String| SensorError::Io(format!("--memory needs /proc/self/status: {reason}"));
        let status =
            std::fs::read_to_string("/proc/self/status").map_err(|error| blame(error.to_string()))?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        let kibibytes: usize = peak.ok_or_else(|| blame("it has no VmHWM".into()))?;
        Ok(Self { limit, held: (kibibytes << 10).next_multiple_of(8 * MIB) })
    }

    /// How many workers it has room for, with `other` bytes of rings and queues.
    pub fn most_workers(self, other: usize) -> usize {
        self.limit.saturating_sub(self.held + other + LEAST_FOR_TRAFFIC) / (WORKER_BYTES + LEAST_FOR_REGEXES)
    }

    /// Leaves traffic what is left after the workers and `other` bytes.
    pub fn fit(self, settings: &mut Settings, workers: usize, other: usize) -> Result<(), SensorError> {
        let per_worker = WORKER_BYTES + LEAST_FOR_REGEXES + 4 * settings.batch_bytes.unwrap_or(0);
        let fixed = self.held + other + workers * per_worker;
        let Some(rest) = self.limit.checked_sub(fixed).filter(|&rest| rest >= LEAST_FOR_TRAFFIC) else {
            let [limit, rules, workers, other, needed] =
                [self.limit, self.held, workers * per_worker, other, fixed + LEAST_FOR_TRAFFIC + 8 * MIB]
                    .map(|it| it.div_ceil(MIB));
            return Err(SensorError::Settings(format!(
                "--memory {limit}MiB is too small: the rules take {rules} MiB, the workers {workers}, and rings and queues \
                 {other}; --memory {needed}MiB would do"
            )));
        };
        settings.regex_memory = settings.regex_memory.min(LEAST_FOR_REGEXES + rest / 8 / workers.max(1));
        settings.memory = rest - rest / 8;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figure_in_a_refusal_would_do() {
        let (budget, mut settings) =
            (ProcessBudget { limit: 128 * MIB, held: 112 * MIB }, Settings::default());
        let refusal = budget.fit(&mut settings, 4, 32 * MIB).unwrap_err().to_string();
        assert!(refusal.ends_with("--memory 216MiB would do"), "{refusal}");
        ProcessBudget { limit: 216 * MIB, ..budget }.fit(&mut settings, 4, 32 * MIB).unwrap();
        assert!(settings.memory + 4 * (settings.regex_memory + WORKER_BYTES) <= (216 - 112 - 32) * MIB);
    }
}
