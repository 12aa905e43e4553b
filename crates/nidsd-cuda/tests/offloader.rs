//! The offloader, with a device that is the CPU in disguise.

#[allow(dead_code)]
#[path = "../../nidsd-automaton/tests/support/cases.rs"]
mod cases;

use std::collections::VecDeque;
use std::ops::Range;

use cases::Case;
use nidsd_automaton::parts::{Selective, Tally};
use nidsd_automaton::{Backend, BackendError, Batch, Layout, Match, PatternSet};
use nidsd_cpu::{CpuBackend, CpuMatcher};
use nidsd_cuda::offload::Offloader;

struct Device {
    cpu: CpuBackend,
    in_flight: VecDeque<Range<usize>>,
    tally: Tally,
}

impl Selective for Device {
    fn submit_lengths(&mut self, _: &Batch, lengths: Range<usize>) -> Result<(), BackendError> {
        self.in_flight.push_back(lengths);
        Ok(())
    }
}

impl Backend for Device {
    fn patterns(&self) -> &PatternSet {
        self.cpu.patterns()
    }

    fn in_flight_limit(&self) -> usize {
        2
    }

    fn preferred_batch_bytes(&self) -> usize {
        1 << 30
    }

    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError> {
        self.submit_lengths(batch, 0..usize::MAX)
    }

    fn collect(&mut self, batch: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        let lengths = self.in_flight.pop_front().unwrap();
        let taken =
            batch.searches().iter().map(|search| search.range.len()).filter(|len| lengths.contains(len));
        self.tally.searched_bytes = taken.sum::<usize>() as u64;
        self.cpu.submit_lengths(batch, lengths)?;
        self.cpu.collect(batch, matches)
    }

    fn tally(&self) -> Tally {
        self.tally
    }
}

fn device(case: &Case) -> Device {
    let cpu = CpuMatcher::new(PatternSet::compile(&case.groups, Layout::Auto).unwrap()).backend();
    Device { cpu, in_flight: VecDeque::new(), tally: Tally::default() }
}

/// 70,000 bytes in buffers of 1,000, and as many in buffers of 999.
fn mixed() -> (Case, Offloader<CpuBackend, Device>) {
    let mut case = Case { groups: vec![vec![b"ab".to_vec(), b"bcd".to_vec()]], batch: Batch::default() };
    let mut random = fastrand::Rng::with_seed(1);
    for len in [1000, 999].repeat(70) {
        case.batch.add_buffer(0, &(0..len).map(|_| random.u8(b'a'..b'k')).collect::<Vec<_>>());
    }
    let offloader = Offloader::new(device(&case).cpu, device(&case), 1000);
    (case, offloader)
}

/// Drives it as a worker does, with a backlog before each batch. Returns the device's bytes in each.
fn drive(backlogs: &[Option<f32>]) -> Vec<u64> {
    let (case, mut offloader) = mixed();
    let (mut on_device, mut in_flight) = (Vec::new(), 0);
    for (index, backlog) in backlogs.iter().enumerate() {
        backlog.inspect(|&backlog| offloader.set_backlog(backlog));
        offloader.submit(&case.batch).unwrap();
        in_flight += 1;
        while in_flight >= offloader.in_flight_limit() || (in_flight > 0 && index + 1 == backlogs.len()) {
            let mut matches = Vec::new();
            offloader.collect(&case.batch, &mut matches).unwrap();
            case.check_matches(matches, &format!("batch {index}"));
            on_device.push(offloader.tally().searched_bytes);
            in_flight -= 1;
        }
    }
    on_device
}

#[test]
fn a_file_sends_every_long_buffer_and_no_short_one() {
    assert_eq!(drive(&[None; 3]), [70_000; 3]);
}

#[test]
fn load_decides_how_many_batches_are_sent() {
    let backlogs = [0.0, 0.1, 0.2, 0.2, 0.2, 0.2, 0.9, 0.9].map(Some);
    assert_eq!(drive(&backlogs), [0, 0, 70_000, 0, 70_000, 0, 70_000, 70_000]);
    assert_eq!(drive(&[None, Some(0.0), Some(0.0)]), [70_000, 0, 0]);
}

#[test]
fn under_light_load_it_asks_for_the_hosts_small_batches() {
    let (case, mut offloader) = mixed();
    for (backlog, bytes) in [(0.0, 128 << 10), (1.0, 1 << 30)] {
        offloader.set_backlog(backlog);
        case.check(&mut offloader, "one batch");
        assert_eq!(offloader.preferred_batch_bytes(), bytes);
    }
}

#[test]
fn a_small_batch_is_not_worth_the_trip() {
    let case = Case::single(vec![b"ab".to_vec()], &b"ab".repeat(5000));
    let mut offloader = Offloader::new(device(&case).cpu, device(&case), 0);
    case.check(&mut offloader, "small");
    assert_eq!(offloader.tally().searched_bytes, 0);
}
