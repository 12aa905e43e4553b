//! What is left of a run, or of one thread's part in it, besides its alerts.

use nids::{Counters, NearMiss, Profile};
use nidsd_engine::Worker;

use crate::failure::Failure;

#[derive(Default)]
pub struct RunStats {
    pub counters: Counters,
    pub profile: Profile,
    pub near_misses: Vec<NearMiss>,
    /// The first thing that went wrong.
    pub failure: Option<Failure>,
}

/// What to tell the user, if the worker's back end has failed since the last call.
pub fn backend_warning(worker: &mut Worker) -> Option<String> {
    worker.take_backend_failure().map(|error| format!("{error}; the CPU takes over, and nothing is lost"))
}

impl RunStats {
    /// Ends the worker's flows. Its last findings are still to be taken.
    pub fn of_worker(worker: &mut Worker) -> Self {
        let counters = worker.finish();
        Self {
            counters,
            profile: worker.take_profile(),
            near_misses: worker.take_near_misses(),
            failure: None,
        }
    }

    pub fn add(&mut self, mut other: Self) {
        self.counters += &other.counters;
        self.profile.add(other.profile);
        self.near_misses.append(&mut other.near_misses);
        self.failure = self.failure.take().or(other.failure);
    }
}
