//! A sensor on a veth pair, and frames to send to it.

use std::time::{Duration, Instant};

use nidsd_capture::live::{Arrival, Interface, LiveError, Method, Options, Queue, Waker, wait};
use nidsd_testkit::veth::VethPair;
use nidsd_types::LinkType;

pub const METHODS: [Method; 2] = [Method::Xdp, Method::Packet];

pub fn open(pair: &VethPair, method: Method) -> Result<(Interface, Vec<Queue>), LiveError> {
    open_with(pair, Options::new(method, 2))
}

pub fn open_with(pair: &VethPair, options: Options) -> Result<(Interface, Vec<Queue>), LiveError> {
    pair.in_sensor(|| Interface::open(pair.sensor_interface(), &options))
}

pub fn refusal(outcome: Result<(Interface, Vec<Queue>), LiveError>) -> String {
    outcome.err().expect("opening should fail").to_string()
}

/// A UDP frame of `length` bytes, whose flow and payload follow from `number`.
pub fn frame(number: u16, length: usize) -> Vec<u8> {
    let mut frame = b"\x02\0\0\0\0\x01\x02\0\0\0\0\x02\x08\0\x45\0".to_vec();
    frame.extend((length as u16 - 14).to_be_bytes());
    frame.extend([0, 0, 0, 0, 64, 17, 0, 0, 192, 0, 2, 1, 192, 0, 2, number as u8]);
    frame.extend([number, 53, length as u16 - 34, 0].map(u16::to_be_bytes).as_flattened());
    let mut random = fastrand::Rng::with_seed(number.into());
    frame.resize_with(length, || random.u8(..));
    frame
}

/// Calls `step` until it says that it is done. The deadline only keeps a failure from hanging.
pub fn poll_until(queues: &mut [Queue], mut step: impl FnMut(&mut [Queue]) -> bool) {
    let (waker, deadline) = (Waker::new().unwrap(), Instant::now() + Duration::from_secs(30));
    while !step(queues) && Instant::now() < deadline {
        wait(queues, &waker, Some(Duration::from_millis(100))).unwrap();
    }
}

pub fn drops(queues: &mut [Queue]) -> usize {
    queues.iter_mut().map(|queue| queue.drops().unwrap() as usize).sum()
}

/// Each queue's frames, once `sent` of them have been received or dropped.
pub fn collect(queues: &mut [Queue], sent: usize) -> Vec<Vec<Vec<u8>>> {
    let mut received = vec![Vec::new(); queues.len()];
    poll_until(queues, |queues| {
        for (queue, frames) in queues.iter_mut().zip(&mut received) {
            let before = frames.len();
            let count = queue.receive(|batch| {
                for Arrival { frame, .. } in batch {
                    assert_eq!(
                        (frame.link, frame.wire_length as usize),
                        (LinkType::ETHERNET, frame.bytes.len())
                    );
                    frames.push(frame.bytes.to_vec());
                }
            });
            assert_eq!(count.unwrap(), frames.len() - before);
        }
        received.iter().map(Vec::len).sum::<usize>() + drops(queues) >= sent
    });
    received
}

/// Sends half of `frames` to each of two queues, checks that just those arrive, and returns them by queue.
pub fn exchange(pair: &VethPair, queues: &mut [Queue], frames: &[Vec<u8>]) -> Vec<Vec<Vec<u8>>> {
    pair.send(frames.iter().enumerate().map(|(index, frame)| (index * 2 / frames.len(), &frame[..])));
    let received = collect(queues, frames.len());
    let (mut all, mut expected) = (received.concat(), frames.to_vec());
    all.sort();
    expected.sort();
    assert!(all == expected, "{} frames were sent, and {} others arrived", expected.len(), all.len());
    received
}
