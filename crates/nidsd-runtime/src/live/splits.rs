//! Notices a card that puts a flow's two directions on different queues, by watching TCP handshakes.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::RandomState;
use nidsd_packet::{Packet, Transport, tcp_flag};
use nidsd_types::Frame;

/// A handshake is forgotten when another takes its slot.
const SLOTS: usize = 1 << 14;
/// Two VLAN tags, IPv6, and TCP with every option.
const LONGEST_SYN: usize = 22 + 40 + 60;

/// Shared by all workers.
pub(super) struct SplitWatch {
    /// The flow's hash, with the queue in its low 16 bits.
    handshakes: Box<[AtomicU64]>,
    hasher: RandomState,
}

impl SplitWatch {
    pub fn new() -> Self {
        Self { handshakes: (0..SLOTS).map(|_| AtomicU64::new(0)).collect(), hasher: RandomState::default() }
    }

    /// Whether the frame is one half of a handshake whose other half came on another queue of its interface.
    #[inline]
    pub fn reveals_split(&self, frame: &Frame<'_>, queue: u16) -> bool {
        let is_syn = |packet: &Packet<'_>| matches!(&packet.transport, Transport::Tcp(tcp) if tcp.flags() & tcp_flag::SYN != 0);
        let packet = (frame.bytes.len() <= LONGEST_SYN).then(|| Packet::parse(frame.link, frame.bytes).ok());
        let Some((a, b)) = packet.flatten().filter(is_syn).map(|packet| packet.endpoints()) else {
            return false;
        };
        let hash = self.hasher.hash_one((a.min(b), a.max(b), frame.input));
        let entry = hash & !0xffff | u64::from(queue);
        let difference = self.handshakes[hash as usize % SLOTS].swap(entry, Ordering::Relaxed) ^ entry;
        (1..=0xffff).contains(&difference)
    }
}
