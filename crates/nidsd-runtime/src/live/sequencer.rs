//! Puts frames from several queues back in the order in which they arrived.
//!
//! Read batch by batch, a tap's two halves would show a whole response before its request. So batches wait
//! here until every queue has been read up to their time, the *horizon*.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nidsd_types::Timestamp;

use super::handoff::{HandoffBatch, INBOX_BYTES, Item};

/// A horizon that stands still for this long, behind a stuck worker or a clock set back, is passed over.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Sequencer {
    /// Each batch with the place of its next frame, by that frame's time and then the batch's number.
    held: BTreeMap<(Timestamp, u64), (HandoffBatch, usize)>,
    batches: u64,
    memory: usize,
    /// The furthest horizon that frames have waited behind, and since when.
    stalled: Option<(Timestamp, Instant)>,
}

impl Sequencer {
    /// A batch's own order is kept.
    pub fn hold(&mut self, batch: HandoffBatch) {
        self.batches += 1;
        self.memory += batch.memory();
        let time = batch.get(0).map_or(Timestamp::default(), |item| item.time());
        self.held.insert((time, self.batches), (batch, 0));
    }

    /// The time of the earliest frame that is waiting.
    pub fn earliest(&self) -> Option<Timestamp> {
        self.held.first_key_value().map(|(&(time, _), _)| time)
    }

    /// The frames left in the batches that have any up to `horizon`.
    pub fn due(&self, horizon: Timestamp) -> usize {
        self.held.range(..=(horizon, u64::MAX)).map(|(_, (batch, next))| batch.len() - next).sum()
    }

    /// Passes on the frames up to `horizon`, and later ones if there is no room for them. Returns how many
    /// batches that emptied.
    pub fn release(&mut self, mut horizon: Timestamp, now: Instant, mut each: impl FnMut(Item<'_>)) -> usize {
        match self.stalled.filter(|&(furthest, _)| horizon <= furthest) {
            Some((_, since)) if now - since > PATIENCE => horizon = Timestamp::MAX,
            Some(_) => {}
            None => self.stalled = Some((horizon, now)),
        }
        let mut emptied = 0;
        while let Some(first) = self.held.first_entry() {
            let limit = if self.memory > INBOX_BYTES { Timestamp::MAX } else { horizon };
            if first.key().0 > limit {
                return emptied;
            }
            let ((_, number), (batch, mut next)) = first.remove_entry();
            let end_of_run =
                self.held.keys().next().map_or((limit, u64::MAX), |&other| other.min((limit, u64::MAX)));
            while let Some(item) = batch.get(next).filter(|item| (item.time(), number) < end_of_run) {
                each(item);
                next += 1;
            }
            if let Some(time) = batch.get(next).map(|item| item.time()) {
                self.held.insert((time, number), (batch, next));
            } else {
                self.memory -= batch.memory();
                emptied += 1;
            }
        }
        self.stalled = None;
        emptied
    }
}

#[cfg(test)]
mod tests {
    use nidsd_types::{Frame, LinkType};

    use super::*;

    fn holding(batches: &[&[u64]], frame_bytes: usize) -> Sequencer {
        let mut sequencer = Sequencer::default();
        for (input, times) in (0..).zip(batches) {
            let (mut batch, bytes) = (HandoffBatch::default(), vec![0; frame_bytes]);
            for &time in *times {
                let frame = Frame::new(LinkType::RAW, Timestamp::from_nanos(time), &bytes);
                batch.add(Item::Frame(frame.with_input(input), None));
            }
            sequencer.hold(batch.take());
        }
        sequencer
    }

    /// Each frame's time and batch, and the number of batches emptied.
    fn release(sequencer: &mut Sequencer, horizon: u64, now: Instant) -> (Vec<(u64, u16)>, usize) {
        let mut frames = Vec::new();
        let emptied = sequencer.release(Timestamp::from_nanos(horizon), now, |item| {
            let Item::Frame(frame, _) = item else { unreachable!() };
            frames.push((frame.time.nanos(), frame.input));
        });
        (frames, emptied)
    }

    #[test]
    fn batches_are_merged_up_to_the_horizon_and_ties_keep_their_order() {
        let (mut sequencer, now) = (holding(&[&[1, 4, 4, 9], &[2, 3, 4], &[7, 6]], 1), Instant::now());
        assert_eq!(release(&mut sequencer, 0, now), (vec![], 0));
        assert_eq!(
            release(&mut sequencer, 4, now),
            (vec![(1, 0), (2, 1), (3, 1), (4, 0), (4, 0), (4, 1)], 1)
        );
        assert_eq!([6, 7, 9].map(|horizon| sequencer.due(Timestamp::from_nanos(horizon))), [0, 2, 3]);
        assert_eq!(release(&mut sequencer, 9, now), (vec![(7, 2), (6, 2), (9, 0)], 2));
        assert_eq!((sequencer.earliest(), sequencer.memory), (None, 0));
    }

    #[test]
    fn nothing_waits_for_ever_or_without_bound() {
        let (mut sequencer, start) = (holding(&[&[8], &[9]], 1), Instant::now());
        for (horizon, waits, emptied) in [(1, 0, 0), (2, 2, 0), (1, 3, 0), (2, 4, 2)] {
            assert_eq!(release(&mut sequencer, horizon, start + waits * PATIENCE).1, emptied);
        }
        let mut sequencer = holding(&[&[7], &[8], &[9]], INBOX_BYTES / 3 + 1);
        assert_eq!(release(&mut sequencer, 0, start), (vec![(7, 0)], 1));
    }
}
