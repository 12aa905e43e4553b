//! A card behind the ethtool call, with the kernel's own checks. It panics where the kernel would write
//! past a buffer.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use super::device::{Card, GET_CHANNELS, GET_DRIVER_INFO, SET_CHANNELS, bytes, words};
use super::ioctl::Driver;
use super::offloads::{GET_FEATURES, GET_STRING_COUNT, GET_STRINGS, SET_FEATURES};
use super::rss::{ADDRESSES, GET_HASHED_FIELDS, GET_RSS, RSS_HEADER_WORDS, SET_HASHED_FIELDS, SET_RSS};
use crate::toeplitz;
use crate::topology::fake::DEVICE;

const ENTRIES: u32 = 512;
const KEY_BYTES: u32 = 52;
const FEATURES: u32 = 40;
const NAMED: [(usize, &str); 5] = [
    (3, "rx-vlan-hw-parse"),
    (14, "rx-gro"),
    (15, "rx-lro"),
    (33, "rx-checksum"),
    (35, "rx-vlan-stag-hw-parse"),
];
const CHANGEABLE: [u32; 2] = [1 << 3 | 1 << 14 | 1 << 15, 1 << 1];

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    queues: u32,
    key: Vec<u8>,
    /// Set by hand. Without one, the queues take turns.
    pub own_table: Option<Vec<u32>>,
    fields: [u32; 7],
    features: [u32; 2],
    /// A command that the driver lacks.
    pub refuses: Option<u32>,
}

impl State {
    fn table(&self) -> Vec<u32> {
        self.own_table.clone().unwrap_or_else(|| (0..ENTRIES).map(|entry| entry % self.queues).collect())
    }
}

#[derive(Clone)]
pub struct Fake(Rc<RefCell<State>>);

impl Fake {
    /// As a driver leaves it: four queues, a random key, ports hashed, and offloads on.
    pub fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        Self(Rc::new(RefCell::new(State {
            queues: 4,
            key: (0..KEY_BYTES).map(|_| random.u8(..)).collect(),
            own_table: None,
            fields: [0xf0; 7],
            features: [1 << 3 | 1 << 14, 1 << 1 | 1 << 3],
            refuses: None,
        })))
    }

    pub fn card(&self) -> Card {
        Card(Box::new(self.clone()))
    }

    pub fn state(&self) -> State {
        self.0.borrow().clone()
    }

    pub fn edit(&self, edit: impl FnOnce(&mut State)) {
        edit(&mut self.0.borrow_mut());
    }

    /// Where a TCP segment over IPv4 arrives.
    pub fn queue_of(&self, source: u32, destination: u32, ports: u32) -> usize {
        let state = self.0.borrow();
        let input = [source, destination, ports].map(u32::to_be_bytes);
        let input = &input[..if u64::from(state.fields[1]) == ADDRESSES { 2 } else { 3 }];
        state.table()[(toeplitz(&state.key, input.as_flattened()) % ENTRIES) as usize] as usize
    }
}

impl Driver for Fake {
    fn call(&self, buffer: &mut [u32]) -> io::Result<()> {
        let mut state = self.0.borrow_mut();
        let fail = |number| Err(io::Error::from_raw_os_error(number));
        let put = |buffer: &mut [u32], at: usize, text: &[u8]| {
            words(text).enumerate().for_each(|(index, word)| buffer[at + index] = word);
        };
        let key_at = RSS_HEADER_WORDS + buffer.get(2).map_or(0, |&entries| entries as usize);
        match *buffer {
            [command, ..] if Some(command) == state.refuses => return fail(libc::EOPNOTSUPP),
            [GET_DRIVER_INFO, ..] => put(&mut buffer[..49], 25, DEVICE.as_bytes()),
            [GET_CHANNELS, ..] => buffer[1..9].copy_from_slice(&[0, 0, 1, 8, 0, 0, 1, state.queues]),
            [SET_CHANNELS, _, _, _, _, 0, 0, 1, count @ 1..=8] => {
                if state.own_table.iter().flatten().any(|&queue| queue >= count) {
                    return fail(libc::EINVAL);
                }
                state.queues = count;
            }
            [GET_RSS, 0, 0, 0, 0, 0] => buffer[2..4].copy_from_slice(&[ENTRIES, KEY_BYTES]),
            [GET_RSS, 0, ENTRIES, KEY_BYTES, 0, 0, ..] => {
                put(buffer, 4, &[1]);
                buffer[RSS_HEADER_WORDS..key_at].copy_from_slice(&state.table());
                put(buffer, key_at, &state.key);
            }
            [SET_RSS, 0, entries @ (0 | ENTRIES), key_bytes @ (0 | KEY_BYTES), 0, 0, ..] => {
                let table = &buffer[RSS_HEADER_WORDS..key_at];
                if table.iter().any(|&queue| queue >= state.queues) {
                    return fail(libc::EINVAL);
                }
                state.own_table = (entries > 0).then(|| table.to_vec());
                if key_bytes > 0 {
                    state.key = bytes(&buffer[key_at..][..13]).collect();
                }
            }
            [GET_HASHED_FIELDS, kind, ..] => {
                put(buffer, 2, &u64::from(state.fields[kind as usize]).to_ne_bytes())
            }
            [SET_HASHED_FIELDS, kind, one_half, other_half, ..] => {
                state.fields[kind as usize] = one_half | other_half
            }
            [GET_STRING_COUNT, 0, one_half, other_half, _] if one_half | other_half == 1 << 4 => {
                buffer[4] = FEATURES
            }
            [GET_STRINGS, 4, ..] => {
                let names = &mut buffer[3..][..8 * FEATURES as usize];
                NAMED.iter().for_each(|(bit, name)| put(names, 8 * bit, name.as_bytes()));
            }
            [GET_FEATURES, 2, ..] => {
                let blocks = [0, 1].map(|block| [CHANGEABLE[block], 0, state.features[block], 0]);
                buffer[2..10].copy_from_slice(blocks.as_flattened());
            }
            [SET_FEATURES, 2, _, _, _, _] => {
                for (block, features) in state.features.iter_mut().enumerate() {
                    let changed = buffer[2 + 2 * block] & CHANGEABLE[block];
                    *features = *features & !changed | buffer[3 + 2 * block] & changed;
                }
            }
            _ => return fail(libc::EINVAL),
        }
        Ok(())
    }
}
