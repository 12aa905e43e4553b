//! TCP streams and IP fragments against a plain model: an array in which the first or the last writer wins.

use std::net::Ipv4Addr;

use nidsd_packet::{Fragment, Ip};
use nidsd_reassembly::{Arrival, Defragmenter, Delivery, OverlapPolicy, Stream};
use nidsd_testkit::wire;
use nidsd_types::{Counters, Timestamp};

use crate::Target;

pub const REASSEMBLY: Target = Target { name: "reassembly", check, seeds };

const POLICIES: [OverlapPolicy; 5] = [
    OverlapPolicy::First,
    OverlapPolicy::Last,
    OverlapPolicy::Bsd,
    OverlapPolicy::Linux,
    OverlapPolicy::Windows,
];
/// Sequence numbers wrap around 100 bytes in.
const ORIGIN: u32 = u32::MAX - 99;

/// What happens, where, and to how many bytes.
type Operation = [u8; 3];

struct Model {
    policy: OverlapPolicy,
    /// Every byte sent for each offset, in order.
    sent: Vec<Vec<u8>>,
}

impl Model {
    fn new(policy: OverlapPolicy) -> Self {
        Self { policy, sent: Vec::new() }
    }

    fn send(&mut self, start: usize, bytes: &[u8]) {
        self.sent.resize(self.sent.len().max(start + bytes.len()), Vec::new());
        self.sent[start..].iter_mut().zip(bytes).for_each(|(sent, &byte)| sent.push(byte));
    }

    fn has(&self, offset: usize) -> bool {
        self.sent.get(offset).is_some_and(|sent| !sent.is_empty())
    }

    fn assert_holds(&self, start: usize, bytes: &[u8]) {
        for (offset, byte) in (start..).zip(bytes) {
            let sent = &self.sent[offset];
            match self.policy {
                OverlapPolicy::First => assert_eq!(sent.first(), Some(byte), "at {offset}"),
                OverlapPolicy::Last => assert_eq!(sent.last(), Some(byte), "at {offset}"),
                _ => assert!(sent.contains(byte), "at {offset}"),
            }
        }
    }
}

fn check(input: &[u8]) {
    let [policy, ref operations @ ..] = *input else { return };
    let (policy, operations) = (POLICIES[usize::from(policy) % POLICIES.len()], operations.as_chunks().0);
    check_stream(policy, operations);
    check_fragments(policy, operations);
}

/// Bytes that tell both their place and their sender.
fn payload(number: usize, start: usize, length: u8) -> Vec<u8> {
    (start..start + usize::from(length)).map(|offset| (offset + 37 * number) as u8).collect()
}

fn check_stream(policy: OverlapPolicy, operations: &[Operation]) {
    const MOST_HOLES: usize = 3;
    const GIVE_UP: u8 = 0;
    const ACKNOWLEDGE: u8 = 1;
    let (mut stream, mut model, mut delivered) = (Stream::default(), Model::new(policy), 0usize);
    stream.start_at(ORIGIN);
    for (number, &[kind, place, length]) in operations.iter().chain(&[[GIVE_UP; 3]]).enumerate() {
        let start = (delivered + usize::from(place)).saturating_sub(32);
        let sequence = ORIGIN.wrapping_add(start as u32);
        match kind {
            GIVE_UP => stream.give_up_holes(),
            ACKNOWLEDGE => stream.acknowledge(sequence),
            _ => {
                let bytes = payload(number, start, length.max(1));
                model.send(start, &bytes);
                if let Arrival::InOrder { repeated } = stream.accept(sequence, &bytes, policy) {
                    model.assert_holds(delivered, &bytes[repeated..]);
                    delivered += bytes.len() - repeated;
                }
            }
        }
        let is_crowded = stream.limit_holes(MOST_HOLES);
        while let Some(delivery) = stream.next_delivery() {
            match delivery {
                Delivery::Bytes(bytes) => {
                    model.assert_holds(delivered, &bytes);
                    delivered += bytes.len();
                }
                Delivery::Gap(length) => {
                    assert!(kind <= ACKNOWLEDGE || is_crowded, "a gap that nobody asked for");
                    assert!(!(delivered..delivered + length as usize).any(|offset| model.has(offset)));
                    delivered += length as usize;
                }
            }
        }
        assert!(!model.has(delivered), "the byte at {delivered} is held back");
        let holes = (delivered..model.sent.len()).filter(|&at| !model.has(at) && model.has(at + 1)).count();
        assert!(holes <= MOST_HOLES && (holes == MOST_HOLES || !is_crowded), "{holes} holes");
    }
    assert_eq!((delivered, stream.has_stored_bytes()), (model.sent.len(), false));
}

fn check_fragments(policy: OverlapPolicy, operations: &[Operation]) {
    let (mut defragmenter, counters) = (Defragmenter::new(usize::MAX), &mut Counters::default());
    let mut datagrams = [(); 2].map(|()| (Model::new(policy), None));
    for (number, &[kind, place, length]) in operations.iter().enumerate() {
        let (id, start) = (kind & 1, usize::from(place % 32) * 8);
        let more = kind & 2 != 0 || start == 0;
        let bytes = payload(number, start, length);
        let packet =
            wire::ip(Ipv4Addr::new(10, 0, 0, 1).into(), Ipv4Addr::new(10, 0, 0, 2).into(), 17, &bytes);
        let mut ip = Ip::parse(&packet).unwrap();
        ip.fragment = Some(Fragment { id: id.into(), offset: start as u16, more });

        let (model, end) = &mut datagrams[usize::from(id)];
        model.send(start, &bytes);
        *end = end.or((!more).then_some(start + bytes.len()));
        let whole = defragmenter.accept(Timestamp::default(), &ip, policy, counters);
        let body = whole.as_ref().map(|whole| Ip::parse(whole).unwrap().body);
        assert_eq!(body.map(<[u8]>::len), end.filter(|&end| (0..end).all(|offset| model.has(offset))));
        if let Some(body) = body {
            model.assert_holds(0, body);
            (*model, *end) = (Model::new(policy), None);
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let operations =
        [[4, 36, 9], [2, 34, 24], [3, 99, 20], [2, 32, 20], [1, 200, 0], [2, 10, 90], [5, 1, 30]];
    (0..POLICIES.len() as u8).map(|policy| [&[policy], operations.as_flattened()].concat()).collect()
}
