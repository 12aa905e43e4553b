//! One worker's packets of a chunk.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use nidsd_capture::file::Chunk;
use nidsd_engine::{Admitted, Order, PacketMeta, Worker};
use nidsd_types::{Address, Frame, LinkType, prefetch};

use super::input::Input;
use super::pace::Pacer;
use crate::worker::{Source, Turn, look_ahead};

const HEADER_BYTES: usize = 128;

enum Bytes {
    /// The chunk's frame of this number.
    Frame(usize),
    /// A joined datagram, or a frame of an earlier chunk.
    Copied(Box<[u8]>),
}

pub(super) struct Shard(Vec<(PacketMeta, Bytes)>);

/// A file has no card to agree with. The cards' symmetric hash sees only the bits in which two addresses differ,
/// so it would give all of a lab's like-numbered pairs to one worker.
#[inline(always)]
fn owner((a, b): (Address, Address), workers: usize) -> usize {
    let hash = FixedState::default().hash_one(a.0).wrapping_add(FixedState::default().hash_one(b.0));
    ((u128::from(hash) * workers as u128) >> u64::BITS) as usize
}

/// Admits the chunk's frames, and calls `each` with every packet's owner, the packet, and its frame's number.
#[inline(always)]
pub(super) fn split(
    input: &mut Input<'_>,
    chunk: &Chunk,
    workers: usize,
    mut each: impl FnMut(usize, &Admitted<'_>, usize),
) {
    for (number, frame) in chunk.frames().enumerate() {
        input.admit(
            frame,
            #[inline(always)]
            |packet| each(owner(packet.addresses(), workers), packet, number),
        );
    }
    input.flush_if_due(|packet| each(owner(packet.addresses(), workers), packet, 0));
}

impl Shard {
    pub fn with_capacity(packets: usize) -> Self {
        Self(Vec::with_capacity(packets))
    }

    #[inline(always)]
    pub fn add(&mut self, packet: &Admitted<'_>, number: usize) {
        let bytes =
            if packet.meta.is_in_frame() { Bytes::Frame(number) } else { Bytes::Copied(packet.bytes.into()) };
        self.0.push((packet.meta, bytes));
    }

    /// For a shard that was made on another core, where each first touch is slow.
    pub fn prefetch(&self, chunk: &Chunk) {
        prefetch(self.0.as_ptr(), size_of_val(&self.0[..]));
        for (_, bytes) in &self.0 {
            if let Bytes::Frame(number) = bytes {
                prefetch(chunk.frame(*number).bytes.as_ptr(), HEADER_BYTES);
            }
        }
    }

    /// Has `worker` inspect the packets, and forgets them. `position` is just past the chunk.
    pub fn inspect(&mut self, worker: &mut Worker, chunk: &Chunk, position: Order) {
        let packets = &self.0;
        let frame = |at: usize| match &packets[at].1 {
            Bytes::Frame(number) => chunk.frame(*number),
            Bytes::Copied(bytes) => Frame::new(LinkType::RAW, position.time, bytes),
        };
        look_ahead(worker, packets.len(), frame, |worker, at| {
            if let Some(next) = (at + 1 < packets.len()).then(|| frame(at + 1).bytes) {
                prefetch(next.as_ptr(), next.len().min(512));
            }
            worker.inspect_bytes(packets[at].0, frame(at).bytes);
        });
        self.0.clear();
    }
}

/// Reads all of an input, and feeds its worker one shard of each chunk.
pub(super) struct ShardSource<'a, 'input> {
    input: &'a mut Input<'input>,
    index: usize,
    workers: usize,
    /// `None` if the other workers are in other processes.
    pacer: Option<Pacer<'a>>,
    chunk: Chunk,
    shard: Shard,
}

impl<'a, 'input> ShardSource<'a, 'input> {
    pub fn new(input: &'a mut Input<'input>, index: usize, workers: usize, pacer: Option<Pacer<'a>>) -> Self {
        Self { input, index, workers, pacer, chunk: Chunk::default(), shard: Shard::with_capacity(0) }
    }
}

impl Source for ShardSource<'_, '_> {
    fn feed(&mut self, worker: &mut Worker) -> Option<Turn> {
        let Self { input, index, workers, chunk, shard, .. } = self;
        input.read(chunk).then(|| {
            split(
                input,
                chunk,
                *workers,
                #[inline(always)]
                |owner, packet, number| {
                    if owner == *index {
                        shard.add(packet, number);
                    }
                },
            );
            let turn = input.turn();
            shard.inspect(worker, chunk, turn.position);
            turn
        })
    }

    fn pause(&mut self, findings: usize) {
        self.pacer.iter_mut().for_each(|pacer| pacer.step(findings));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_numbered_pairs_are_spread_and_both_directions_stay_together() {
        for workers in [2, 3, 8] {
            let mut shares = vec![0; workers];
            for host in 0..1000 * workers as u32 {
                let (a, b) = (Address::v4(0x0a01_0000 + host), Address::v4(0x0a02_0000 + host));
                assert_eq!(owner((a, b), workers), owner((b, a), workers));
                shares[owner((a, b), workers)] += 1;
            }
            assert!(shares.iter().all(|share| (850..1150).contains(share)), "{shares:?}");
        }
    }
}
