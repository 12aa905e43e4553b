//! Notices which flow has made a limit's counter grow, for the `anomaly` log.

use nidsd_detect::Jobs;
use nidsd_types::{Counter, Counters};

/// The counters of [`Counter::OF_FLOW_LIMITS`] as they stood after the last flow.
#[derive(Default)]
pub(super) struct LimitWatch([u64; Counter::OF_FLOW_LIMITS.len()]);

impl LimitWatch {
    /// Takes the counters as they are, for growth that was logged elsewhere.
    pub fn skip_to(&mut self, counters: &Counters) {
        self.0 = Counter::OF_FLOW_LIMITS.map(|counter| counters[counter]);
    }

    /// Adds a step for each counter that has grown.
    pub fn add_steps(&mut self, counters: &Counters, jobs: &mut Jobs) {
        for (place, (seen, counter)) in self.0.iter_mut().zip(Counter::OF_FLOW_LIMITS).enumerate() {
            if std::mem::replace(seen, counters[counter]) < *seen {
                jobs.add_limit(place);
            }
        }
    }
}
