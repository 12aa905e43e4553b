//! A TPACKET_V2 ring. Each frame has a slot, and can be read at once, where version 3 waits for a block to fill.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::SOL_PACKET;

use super::Socket;
use super::mapping::Mapping;

const BLOCK_BYTES: usize = 256 << 10;

pub struct SlotRing {
    memory: Mapping,
    slot_bytes: usize,
    slots: usize,
    current: usize,
}

impl SlotRing {
    pub const BYTES: usize = 32 << 20;

    /// `slot_bytes` is a power of two, so that the slots have no gaps between them.
    pub fn new(socket: &Socket, slot_bytes: usize) -> io::Result<Self> {
        socket.set_option(SOL_PACKET, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as u32))?;
        let slots = Self::BYTES / slot_bytes;
        let request = libc::tpacket_req {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: (Self::BYTES / BLOCK_BYTES) as u32,
            tp_frame_size: slot_bytes as u32,
            tp_frame_nr: slots as u32,
        };
        socket.set_option(SOL_PACKET, libc::PACKET_RX_RING, &request)?;
        Ok(Self { memory: Mapping::shared(socket, 0, Self::BYTES)?, slot_bytes, slots, current: 0 })
    }

    /// Up to `limit` of the oldest slots that hold a frame.
    pub fn filled(&mut self, limit: usize) -> io::Result<std::slice::ChunksExactMut<'_, u8>> {
        let count =
            (0..limit.min(self.slots - self.current)).take_while(|&ahead| self.is_filled(ahead)).count();
        let start = self.memory.at(self.current * self.slot_bytes, count * self.slot_bytes)?;
        // SAFETY: `at` checked the range. The kernel doesn't write to it until `give_back`, which can't be called
        // while this borrow lasts.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, count * self.slot_bytes) }
            .chunks_exact_mut(self.slot_bytes))
    }

    /// Returns the first `count` of the slots that [`filled`](Self::filled) gave.
    pub fn give_back(&mut self, count: usize) -> io::Result<()> {
        for ahead in 0..count {
            self.status(ahead)?.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        }
        self.current = (self.current + count) % self.slots;
        Ok(())
    }

    /// The part of [`Self::BYTES`] that is waiting, if each frame takes its slot or `frame_bytes`, whichever is more.
    pub fn backlog(&self, frame_bytes: usize) -> f32 {
        // Filled slots follow one another, so their end can be searched for, from near to far and back.
        let fits = |count: &usize| *count <= self.slots && self.is_filled(count - 1);
        let reach = (0..).take_while(|power| fits(&(1 << power))).count();
        let steps = (0..reach).rev().map(|power| 1 << power);
        let count = steps.fold(0, |count, step| Some(count + step).filter(fits).unwrap_or(count));
        ((count * frame_bytes.max(self.slot_bytes)) as f32 / Self::BYTES as f32).min(1.0)
    }

    fn is_filled(&self, ahead: usize) -> bool {
        self.status(ahead).is_ok_and(|status| status.load(Ordering::Acquire) & libc::TP_STATUS_USER != 0)
    }

    fn status(&self, ahead: usize) -> io::Result<&AtomicU32> {
        let word = self.memory.at(((self.current + ahead) & (self.slots - 1)) * self.slot_bytes, 1)?;
        // SAFETY: `at` checked range and alignment, and no slot is borrowed while `self` is.
        Ok(unsafe { AtomicU32::from_ptr(word) })
    }
}
