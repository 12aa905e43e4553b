//! Conversations through a session: each transaction ends once, however the streams are cut.
//!
//! The content decides the protocol, so one target serves for all. The variable `SAMPLES` picks the seeds.

use nidsd_conversations::{Case, Run, Step, all_cases};
use nidsd_protocols::{Parsers, Transport};
use nidsd_types::{Counter, Direction};

use crate::{Target, pieces, records};

pub const PROTOCOLS: Target = Target { name: "protocols", check, seeds: || seeds(all_cases()) };

// The bits of the first byte.
const UDP: u8 = 1;
const TIGHT_LIMITS: u8 = 2;
const RECORDS: u8 = 4;
// The bits of each piece's first byte.
const TO_CLIENT: u8 = 1;
const GAP: u8 = 2;

fn check(input: &[u8]) {
    let [mode, high, low, body_limit, longest_piece, ref steps @ ..] = *input else { return };
    let start = if mode & UDP == 0 { Case::tcp } else { Case::udp };
    let mut case = start("fuzzed", u16::from_be_bytes([high, low]), None);
    if mode & TIGHT_LIMITS != 0 {
        (case.limits.header, case.limits.decompressed) = (256, 100);
        for (protocol, option) in Parsers::options() {
            case.parsers.set_limit(protocol, option.name, body_limit.into()).expect("it is its own option");
        }
    }
    if body_limit != u8::MAX {
        case.body_limit = body_limit.into();
    }
    for (kind, bytes) in pieces::split(steps) {
        let direction = Direction::BOTH[usize::from(kind & TO_CLIENT)];
        case.steps.push(match bytes {
            &[high, low] if kind & GAP != 0 && case.transport == Transport::Tcp => {
                Step::Gap(direction, u16::from_be_bytes([high, low]).max(1).into())
            }
            _ => Step::Bytes(direction, bytes.into()),
        });
    }
    if mode & RECORDS != 0 {
        return records::check(&case);
    }
    let mut random = fastrand::Rng::with_seed(0);
    let next_length = || 1 + random.usize(..=usize::from(longest_piece));
    // Brotli's decoder notices literals that overrun their block only when its input runs out, so how many of those
    // invalid bytes it gives depends on the cuts.
    let names_brotli = input.windows(2).any(|pair| pair.eq_ignore_ascii_case(b"br"));
    match names_brotli && case.run().counters[Counter::DecompressionErrors] > 0 {
        true => drop(case.cut(next_length).run()),
        false => case.assert_same_when_cut(next_length),
    }
}

fn seeds(cases: Vec<Case>) -> Vec<Vec<u8>> {
    let encode = |case: Case| {
        let [high, low] = case.port.to_be_bytes();
        let head =
            vec![u8::from(case.transport == Transport::Udp), high, low, case.body_limit.min(255) as u8, 30];
        let steps = case.steps.into_iter().map(|step| match step {
            Step::Bytes(direction, bytes) => (direction.index() as u8, bytes),
            Step::Gap(direction, length) => {
                (direction.index() as u8 | GAP, (length as u16).to_be_bytes().into())
            }
        });
        [head, pieces::join(steps)].concat()
    };
    let in_both_modes = |seed: Vec<u8>| [[&[seed[0] | RECORDS], &seed[1..]].concat(), seed];
    cases.into_iter().map(encode).flat_map(in_both_modes).collect()
}
