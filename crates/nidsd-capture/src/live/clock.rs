//! The time of day, and its relation to the monotonic clock by which the XDP program stamps frames.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use nidsd_types::Timestamp;

use super::sys::monotonic_nanos;

/// One for all threads, or their frames could not be put in order.
static OFFSET: AtomicU64 = AtomicU64::new(0);
const TOLERANCE_NANOS: u64 = 10_000;

/// The time of day, as frames carry it.
pub fn now() -> Timestamp {
    Timestamp::default().after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// The time of day, and the same moment on a clock that nobody can set.
pub fn steady_now() -> (Timestamp, Timestamp) {
    let clock = Clock::read();
    (clock.now, Timestamp::from_nanos(clock.monotonic(clock.now)))
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub now: Timestamp,
    offset: u64,
}

impl Clock {
    pub fn read() -> Self {
        let (before, now, after) = (monotonic_nanos(), now(), monotonic_nanos());
        let mut offset = OFFSET.load(Ordering::Relaxed);
        // The two clocks run alike, so the offset changes only when the time of day is set.
        let lateness = now.nanos().wrapping_sub(offset).wrapping_sub(before);
        if lateness.wrapping_add(TOLERANCE_NANOS) > after - before + 2 * TOLERANCE_NANOS {
            offset = now.nanos().wrapping_sub(before.midpoint(after));
            OFFSET.store(offset, Ordering::Relaxed);
        }
        Self { now, offset }
    }

    #[inline]
    pub fn time_of_day(self, monotonic: u64) -> Timestamp {
        Timestamp::from_nanos(monotonic.wrapping_add(self.offset))
    }

    pub fn monotonic(self, time: Timestamp) -> u64 {
        time.nanos().wrapping_sub(self.offset)
    }
}
