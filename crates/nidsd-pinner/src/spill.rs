//! Moves new address pairs off a worker that is falling behind, after Haetae's two thresholds.
//!
//! Only the worker that the hash picks, the pair's *home*, decides and remembers. It passes the pair's
//! frames on, so no table is shared.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::fast::RandomState;
use nidsd_types::{Address, Timestamp};

/// 4 MiB a worker. With more pairs than slots, most new pairs land in a used slot and are not spilled.
const SLOTS: usize = 1 << 20;
/// Ages are kept in steps of this fraction of a flow's lifetime.
const TICKS_IN_LIFETIME: u16 = 16;

/// When a worker gives its new address pairs to others. All values are in percent, and a worker's *backlog* is
/// how full its queue is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpillPolicy {
    /// Above this backlog, `share` of the new pairs go elsewhere.
    pub t1: u8,
    /// Above this one all do, until the backlog is back under `t1`.
    pub t2: u8,
    /// The part of the new pairs that goes between the two thresholds.
    pub share: u8,
}

impl SpillPolicy {
    /// The share of new pairs to spill now, given the share so far.
    pub fn next_share(self, share: u8, backlog: u8) -> u8 {
        match backlog {
            _ if backlog <= self.t1 => 0,
            _ if backlog > self.t2 => 100,
            _ => share.max(self.share),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub worker: usize,
    /// Whether the pair was spilled by this very call.
    pub is_newly_spilled: bool,
}

/// A home worker's table of which worker has each of its address pairs.
///
/// Pairs that hash alike share a slot, and so a worker. A slot gets another worker only when it has been
/// silent for longer than any flow lives, so no flow ever moves and nothing is ever evicted.
pub struct Spiller {
    home: usize,
    policy: SpillPolicy,
    /// The worker plus one (0 if never used), and the tick of the last frame. A tick that has wrapped
    /// around only makes a slot look busy.
    slots: Box<[[u16; 2]]>,
    hasher: RandomState,
    tick_length: Duration,
    tick: u16,
    next_tick: Timestamp,
    share: u8,
    /// Grows by `share` for each new pair; every 100 spills one.
    credit: u8,
    /// The worker that spilled pairs go to.
    target: usize,
}

impl Spiller {
    /// `lifetime` is the longest flow timeout: a pair that is silent for longer may move.
    pub fn new(home: usize, policy: SpillPolicy, lifetime: Duration) -> Self {
        Self {
            home,
            policy,
            slots: vec![[0; 2]; SLOTS].into(),
            hasher: RandomState::default(),
            tick_length: lifetime.max(Duration::from_secs(1)) / TICKS_IN_LIFETIME.into(),
            tick: 0,
            next_tick: Timestamp::default(),
            share: 0,
            credit: 0,
            target: home,
        }
    }

    /// Takes the home worker's backlog. `backlogs` has every worker's, and is read only while spilling.
    pub fn observe(&mut self, backlog: u8, backlogs: impl Iterator<Item = u8>) {
        self.share = self.policy.next_share(self.share, backlog);
        if self.share > 0 {
            let lighter =
                backlogs.enumerate().filter(|&(worker, load)| worker != self.home && load < backlog);
            // Equally idle workers take turns.
            let best = lighter.min_by_key(|&(worker, load)| (load, worker <= self.target));
            self.target = best.map_or(self.home, |(worker, _)| worker);
        }
    }

    /// The worker for a frame between `a` and `b`.
    #[inline]
    pub fn place(&mut self, a: Address, b: Address, time: Timestamp) -> Placement {
        if time >= self.next_tick {
            self.advance(time);
        }
        let index = self.hasher.hash_one((a.min(b), a.max(b))) as usize % SLOTS;
        let [mut taken_by, last_tick] = self.slots[index];
        // The two extra ticks cover rounding, and frames that are still on their way.
        let is_new = taken_by == 0 || self.tick.wrapping_sub(last_tick) > TICKS_IN_LIFETIME + 2;
        if is_new {
            taken_by = self.choose() as u16 + 1;
        }
        self.slots[index] = [taken_by, self.tick];
        let worker = usize::from(taken_by - 1);
        Placement { worker, is_newly_spilled: is_new && worker != self.home }
    }

    #[cold]
    fn advance(&mut self, time: Timestamp) {
        let ticks = time.since(self.next_tick).as_nanos() / self.tick_length.as_nanos() + 1;
        self.tick = self.tick.wrapping_add(ticks.min(2 * u128::from(TICKS_IN_LIFETIME)) as u16);
        self.next_tick = time.after(self.tick_length);
    }

    fn choose(&mut self) -> usize {
        let credit = self.credit + self.share.min(100);
        self.credit = credit % 100;
        if credit >= 100 { self.target } else { self.home }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::ops::Range;

    use super::*;

    const POLICY: SpillPolicy = SpillPolicy { t1: 20, t2: 60, share: 25 };
    const LIFETIME: u64 = 600;
    const SERVER: Address = Address::v4(0x0808_0808);

    fn spiller() -> Spiller {
        Spiller::new(1, POLICY, Duration::from_secs(LIFETIME))
    }

    /// How many of these clients each worker gets, under these backlogs.
    fn spread(spiller: &mut Spiller, backlogs: [u8; 3], clients: Range<u32>, second: u64) -> [usize; 3] {
        spiller.observe(backlogs[1], backlogs.into_iter());
        let mut counts = [0; 3];
        for client in clients {
            counts[spiller.place(Address::v4(client), SERVER, Timestamp::from_seconds(second)).worker] += 1;
        }
        counts
    }

    #[test]
    fn a_share_goes_above_t1_and_all_from_t2_until_it_is_back_under_t1() {
        let mut share = 0;
        for (backlog, expected) in [(20, 0), (21, 25), (60, 25), (61, 100), (21, 100), (20, 0), (40, 25)] {
            share = POLICY.next_share(share, backlog);
            assert_eq!(share, expected, "at {backlog}%");
        }
    }

    #[test]
    fn new_pairs_go_to_the_least_loaded_worker_if_there_is_a_lighter_one() {
        let mut spiller = spiller();
        let steps = [
            ([0, 10, 0], [0, 400, 0]),
            ([9, 30, 5], [0, 300, 100]),
            ([5, 70, 9], [400, 0, 0]),
            ([0, 70, 0], [0, 0, 400]),
            ([0, 70, 0], [400, 0, 0]),
            ([90, 70, 70], [0, 400, 0]),
        ];
        for (step, (backlogs, expected)) in (0..).zip(steps) {
            let counts = spread(&mut spiller, backlogs, step * 400..(step + 1) * 400, 1);
            // A few pairs share a slot with an earlier one.
            assert!(
                counts.iter().zip(expected).all(|(count, n)| count.abs_diff(n) < 20),
                "{backlogs:?}: {counts:?}"
            );
        }
    }

    #[test]
    fn a_pair_is_new_again_only_once_its_flows_have_timed_out() {
        let mut spiller = spiller();
        assert_eq!(spread(&mut spiller, [0, 0, 0], 0..50, 1000), [0, 50, 0]);
        assert_eq!(spread(&mut spiller, [0, 99, 9], 0..50, 1000 + LIFETIME), [0, 50, 0]);
        assert_eq!(spread(&mut spiller, [0, 99, 9], 0..50, 5), [0, 50, 0], "the clock was set back");
        assert_eq!(spread(&mut spiller, [0, 99, 9], 0..50, 1000 + 3 * LIFETIME), [50, 0, 0]);
    }

    #[test]
    fn no_live_pair_moves_whatever_the_load_even_with_more_pairs_than_slots() {
        let (mut spiller, mut random) = (spiller(), fastrand::Rng::with_seed(1));
        let (mut last_seen, mut moves) = (HashMap::new(), 0);
        for second in (0..6000).step_by(3) {
            let backlogs = [(); 3].map(|()| random.u8(..=100));
            spread(&mut spiller, backlogs, 1000 * second as u32 + 5000..1000 * second as u32 + 5600, second);
            for _ in 0..10 {
                let mut pair = [Address::v4(random.u32(..2000)), SERVER];
                let client = pair[0];
                random.shuffle(&mut pair);
                let worker = spiller.place(pair[0], pair[1], Timestamp::from_seconds(second)).worker;
                if let Some((_, then)) =
                    last_seen.insert(client, (worker, second)).filter(|&(was, _)| was != worker)
                {
                    assert!(second - then > LIFETIME);
                    moves += 1;
                }
            }
        }
        assert!(moves > 100);
    }
}
