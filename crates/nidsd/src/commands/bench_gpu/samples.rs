//! Generated patterns and text.

use fastrand::Rng;
use nids::matcher::Batch;

/// A full segment's payload.
pub const BUFFER_BYTES: usize = 1460;

/// Of 8 to 24 letters.
pub fn patterns(count: usize) -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(1);
    (0..count).map(|index| (0..8 + index % 17).map(|_| random.lowercase() as u8).collect()).collect()
}

/// Random bytes, printable or not. Every tenth buffer has the start of a pattern, and every fiftieth all of one.
pub fn buffer(random: &mut Rng, patterns: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = vec![0; BUFFER_BYTES];
    random.fill(&mut bytes);
    if random.bool() {
        bytes.iter_mut().for_each(|byte| *byte = b' ' + *byte % 95);
    }
    let (pattern, at) = (&patterns[random.usize(..patterns.len())], random.usize(..BUFFER_BYTES / 2));
    let len = match random.u8(..50) {
        0 => pattern.len(),
        1..=5 => pattern.len() - 1,
        _ => 0,
    };
    bytes[at..at + len].copy_from_slice(&pattern[..len]);
    bytes
}

pub fn batch(bytes: usize, patterns: &[Vec<u8>]) -> Batch {
    let (mut batch, mut random) = (Batch::default(), Rng::with_seed(2));
    while batch.bytes().len() < bytes {
        batch.add_buffer(0, &buffer(&mut random, patterns));
    }
    batch
}
