//! A TPACKET_V3 ring. The kernel fills a block and lends it to us until we give it back.

use std::io;
use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::{SOL_PACKET, tpacket_block_desc, tpacket_hdr_v1};

use super::Socket;
use super::mapping::Mapping;

/// Holds a few of the 64 KiB frames that receive offload builds.
const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS: usize = 128;
/// How long a frame can wait in a block that is not full.
const BLOCK_TIMEOUT_MS: u32 = 4;
const HEADER_BYTES: usize = size_of::<tpacket_block_desc>();

pub struct BlockRing {
    memory: Mapping,
    current: usize,
}

impl BlockRing {
    pub fn new(socket: &Socket) -> io::Result<Self> {
        socket.set_option(SOL_PACKET, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V3 as u32))?;
        // Frames vary in size in this version, but the kernel still checks their two fields.
        let request = libc::tpacket_req3 {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: BLOCKS as u32,
            tp_frame_size: BLOCK_BYTES as u32,
            tp_frame_nr: BLOCKS as u32,
            tp_retire_blk_tov: BLOCK_TIMEOUT_MS,
            tp_sizeof_priv: 0,
            tp_feature_req_word: 0,
        };
        socket.set_option(SOL_PACKET, libc::PACKET_RX_RING, &request)?;
        Ok(Self { memory: Mapping::shared(socket, 0, BLOCKS * BLOCK_BYTES)?, current: 0 })
    }

    /// If the oldest block is ours: its count of frames, and its bytes from the first frame on.
    pub fn block(&mut self) -> io::Result<Option<(u32, &mut [u8])>> {
        let status = self.field(offset_of!(tpacket_hdr_v1, block_status))?;
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return Ok(None);
        }
        let frames = self.field(offset_of!(tpacket_hdr_v1, num_pkts))?.load(Ordering::Relaxed);
        let first = self.field(offset_of!(tpacket_hdr_v1, offset_to_first_pkt))?.load(Ordering::Relaxed);
        let first = (first as usize).clamp(HEADER_BYTES, BLOCK_BYTES);
        let start = self.memory.at(self.current * BLOCK_BYTES + first, BLOCK_BYTES - first)?;
        // SAFETY: `at` checked the range. The kernel leaves it alone until `give_back`, which can't be
        // called while this borrow lasts.
        Ok(Some((frames, unsafe { std::slice::from_raw_parts_mut(start, BLOCK_BYTES - first) })))
    }

    /// Returns the block that [`block`](Self::block) gave.
    pub fn give_back(&mut self) -> io::Result<()> {
        self.field(offset_of!(tpacket_hdr_v1, block_status))?
            .store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.current = (self.current + 1) % BLOCKS;
        Ok(())
    }

    /// The part of the blocks that are waiting. They follow one another, so a binary search finds their end.
    pub fn backlog(&self) -> f32 {
        let is_waiting = |ahead: usize| {
            let status =
                self.field_of((self.current + ahead) % BLOCKS, offset_of!(tpacket_hdr_v1, block_status));
            status.is_ok_and(|status| status.load(Ordering::Relaxed) & libc::TP_STATUS_USER != 0)
        };
        let steps = (0..=BLOCKS.ilog2()).rev().map(|power| 1 << power);
        let fits = |count: &usize| *count <= BLOCKS && is_waiting(count - 1);
        steps.fold(0, |count, step| Some(count + step).filter(fits).unwrap_or(count)) as f32 / BLOCKS as f32
    }

    fn field(&self, offset: usize) -> io::Result<&AtomicU32> {
        self.field_of(self.current, offset)
    }

    fn field_of(&self, block: usize, offset: usize) -> io::Result<&AtomicU32> {
        let word = self.memory.at(block * BLOCK_BYTES + offset_of!(tpacket_block_desc, hdr) + offset, 1)?;
        // SAFETY: `at` checked range and alignment, and block headers are reached only as atomics.
        Ok(unsafe { AtomicU32::from_ptr(word) })
    }
}
