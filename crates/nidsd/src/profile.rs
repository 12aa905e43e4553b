//! `--profile-rules`: the time in each stage, and the costliest rules.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nids::Profile;
use nids::sensor::grouped;

use crate::console;

const MOST_RULES_SHOWN: usize = 30;

pub fn clock() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

pub fn print(mut profile: Profile) {
    let [track, search, verify] =
        [profile.track, profile.search, profile.verify].map(|time| time.as_secs_f64());
    console::say(format_args!(
        "time in all workers: track {track:.3} s, search {search:.3} s, verify {verify:.3} s"
    ));
    console::say(format_args!("{:>10} {:>12} {:>10}  rule", "ms", "checks", "matches"));
    profile.rules.sort_by_key(|cost| std::cmp::Reverse(cost.time));
    for cost in profile.rules.iter().take(MOST_RULES_SHOWN) {
        let (rule, millis) = (&cost.signature, cost.time.as_secs_f64() * 1e3);
        let (checks, matches) = (grouped(cost.checks), grouped(cost.matches));
        console::say(format_args!(
            "{millis:>10.2} {checks:>12} {matches:>10}  [{}:{}] {}",
            rule.gid, rule.sid, rule.message
        ));
    }
}
