//! A zero-copy driver on the far side of the rings, which no virtual interface has. It writes straight into
//! the buffers, and when it runs out of them it sleeps until it is prompted.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::*;

const BUFFERS: u32 = 8;
const BUFFER_BYTES: usize = 2048;
const HEADROOM: usize = 256;
/// Just short of where the positions wrap around.
const START: u32 = u32::MAX - 20;

/// Its pointers lead into the rings, which the test keeps alive.
struct Driver {
    received: ([*mut u32; 3], *mut xdp_desc),
    fill: ([*mut u32; 3], *mut u64),
    buffers: *mut u8,
    /// Parts of frames on the wire, each with whether the frame goes on.
    waiting: RefCell<VecDeque<(Vec<u8>, bool)>>,
    prompts: Cell<usize>,
}

fn rings_and_driver() -> (XdpRings, Driver) {
    fn ring<T>() -> Ring<T> {
        let layout = xdp_ring_offset { producer: 0, consumer: 64, flags: 128, desc: 192 };
        let ring = Ring::over(Mapping::anonymous(4096).unwrap(), &layout, BUFFERS).unwrap();
        ring.words()[..2].iter().for_each(|position| position.store(START, Ordering::Relaxed));
        ring
    }
    fn far_side<T>(ring: &Ring<T>) -> ([*mut u32; 3], *mut T) {
        ([ring.producer, ring.consumer, ring.flags], ring.entries)
    }
    let buffers = Mapping::anonymous(BUFFERS as usize * BUFFER_BYTES).unwrap();
    let rings = XdpRings::over(ring(), ring(), buffers, BUFFER_BYTES as u32);
    let driver = Driver {
        received: far_side(&rings.received),
        fill: far_side(&rings.fill),
        buffers: rings.buffers.at(0, 1).unwrap(),
        waiting: RefCell::default(),
        prompts: Cell::new(0),
    };
    (rings, driver)
}

impl Driver {
    /// Moves parts from the wire into buffers until either runs out.
    fn run(&self) {
        let (([produced, ..], descriptors), ([offered, taken, flags], free)) = (self.received, self.fill);
        let mut waiting = self.waiting.borrow_mut();
        // SAFETY: there is one thread, every position is taken modulo its ring's size, and each part fits
        // the buffer that the fill ring gave.
        unsafe {
            while *taken != *offered
                && let Some((bytes, continues)) = waiting.pop_front()
            {
                let buffer = *free.add((*taken % BUFFERS) as usize) as usize;
                assert!(buffer.is_multiple_of(BUFFER_BYTES) && buffer < BUFFERS as usize * BUFFER_BYTES);
                let start = self.buffers.add(buffer + HEADROOM);
                start.copy_from(bytes.as_ptr(), bytes.len());
                let options = if continues { libc::XDP_PKT_CONTD } else { 0 };
                *descriptors.add((*produced % BUFFERS) as usize) =
                    xdp_desc { addr: (buffer + HEADROOM) as u64, len: bytes.len() as u32, options };
                (*taken, *produced) = ((*taken).wrapping_add(1), (*produced).wrapping_add(1));
            }
            *flags = if waiting.is_empty() { 0 } else { libc::XDP_RING_NEED_WAKEUP };
        }
    }
}

#[test]
fn a_sleeping_driver_is_prompted_and_only_whole_frames_are_delivered() {
    let (mut rings, driver) = rings_and_driver();
    let frames =
        (0..100_u8).map(|number| (0..=number % 3).rev().map(move |left| (vec![number; 1700], left > 0)));
    let sent: Vec<_> = frames.flatten().collect();
    driver.waiting.borrow_mut().extend(sent.clone());
    driver.run();
    assert_eq!(rings.backlog(), 1.0);

    let mut received = Vec::new();
    let mut drain = |rings: &mut XdpRings| {
        let keep = |parts: &[Part<'_>]| {
            assert!(parts.len() <= 4 && parts.last().is_none_or(|part| !part.continues));
            received.extend(parts.iter().map(|part| (part.bytes.to_vec(), part.continues)));
        };
        let prompt = || {
            driver.prompts.set(driver.prompts.get() + 1);
            driver.run();
        };
        rings.drain(4, keep, prompt).unwrap();
    };
    (0..100).for_each(|_| drain(&mut rings));
    let prompts = driver.prompts.get();
    drain(&mut rings);
    assert!(received == sent);
    assert_eq!(
        (driver.prompts.get(), rings.backlog()),
        (prompts, 0.0),
        "a driver that is awake is left alone"
    );
}
