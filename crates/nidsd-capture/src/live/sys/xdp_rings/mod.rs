//! An AF_XDP socket's buffers and rings. A buffer goes to the kernel on the fill ring, and comes back
//! on the receive ring holding a frame or a part of one.

mod bridge;
#[cfg(test)]
mod zero_copy_tests;

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

pub use bridge::{BridgeRings, RelayedPart};
use libc::{SOL_XDP, xdp_desc, xdp_ring_offset};

use super::Socket;
use super::mapping::Mapping;

struct Ring<T> {
    producer: *mut u32,
    consumer: *mut u32,
    flags: *mut u32,
    entries: *mut T,
    /// A power of two.
    size: u32,
    _memory: Mapping,
}

// SAFETY: the pointers lead into the mapping, which moves with them.
unsafe impl<T> Send for Ring<T> {}

impl<T> Ring<T> {
    fn map(socket: &Socket, page: u64, layout: &xdp_ring_offset, size: u32) -> io::Result<Self> {
        let memory = Mapping::shared(socket, page, layout.desc as usize + size as usize * size_of::<T>())?;
        Self::over(memory, layout, size)
    }

    fn over(memory: Mapping, layout: &xdp_ring_offset, size: u32) -> io::Result<Self> {
        Ok(Self {
            producer: memory.at(layout.producer as usize, 1)?,
            consumer: memory.at(layout.consumer as usize, 1)?,
            flags: memory.at(layout.flags as usize, 1)?,
            entries: memory.at(layout.desc as usize, size as usize)?,
            size,
            _memory: memory,
        })
    }

    /// The producer's position, the consumer's, and the flags.
    fn words(&self) -> [&AtomicU32; 3] {
        // SAFETY: `over` checked range and alignment, and these words are reached only as atomics.
        [self.producer, self.consumer, self.flags].map(|word| unsafe { AtomicU32::from_ptr(word) })
    }

    /// Always inside the ring.
    fn entry(&self, position: u32) -> *mut T {
        self.entries.wrapping_add((position & (self.size - 1)) as usize)
    }
}

fn register_buffers(socket: &Socket, bytes: usize, buffer_bytes: u32) -> io::Result<Mapping> {
    // The kernel pins these pages, so it stays safe even if they are unmapped first.
    let buffers = Mapping::anonymous(bytes)?;
    let registration = libc::xdp_umem_reg {
        addr: buffers.at::<u8>(0, bytes)? as u64,
        len: bytes as u64,
        chunk_size: buffer_bytes,
        headroom: 0,
        flags: 0,
        tx_metadata_len: 0,
    };
    socket.set_option(SOL_XDP, libc::XDP_UMEM_REG, &registration)?;
    Ok(buffers)
}

/// What one buffer holds.
pub struct Part<'a> {
    pub bytes: &'a [u8],
    /// Whether the frame goes on in the next part.
    pub continues: bool,
}

/// Each ring has an entry for every buffer, so neither can overflow.
pub struct XdpRings {
    received: Ring<xdp_desc>,
    fill: Ring<u64>,
    buffers: Mapping,
    buffer_bytes: u32,
}

impl XdpRings {
    /// The locked memory that one socket normally takes.
    pub const BYTES: usize = 32 << 20;

    /// `bytes` is a power of two, and `buffer_bytes` 2,048 or 4,096. Exceeding the memlock limit gives ENOBUFS.
    pub fn new(socket: &Socket, bytes: usize, buffer_bytes: u32) -> io::Result<Self> {
        let count = bytes as u32 / buffer_bytes;
        let buffers = register_buffers(socket, bytes, buffer_bytes)?;
        socket.set_option(SOL_XDP, libc::XDP_UMEM_FILL_RING, &count)?;
        // Nothing is sent, but binding demands this ring.
        socket.set_option(SOL_XDP, libc::XDP_UMEM_COMPLETION_RING, &1_u32)?;
        socket.set_option(SOL_XDP, libc::XDP_RX_RING, &count)?;

        let layout: libc::xdp_mmap_offsets = socket.option(SOL_XDP, libc::XDP_MMAP_OFFSETS)?;
        let received = Ring::map(socket, libc::XDP_PGOFF_RX_RING as u64, &layout.rx, count)?;
        let fill = Ring::map(socket, libc::XDP_UMEM_PGOFF_FILL_RING, &layout.fr, count)?;
        Ok(Self::over(received, fill, buffers, buffer_bytes))
    }

    /// Offers every buffer to the driver.
    fn over(received: Ring<xdp_desc>, fill: Ring<u64>, buffers: Mapping, buffer_bytes: u32) -> Self {
        for index in 0..fill.size {
            // SAFETY: the entry is in the ring, and the kernel reads none before the addition below.
            unsafe { fill.entry(index).write(u64::from(index * buffer_bytes)) };
        }
        fill.words()[0].fetch_add(fill.size, Ordering::Release);
        Self { received, fill, buffers, buffer_bytes }
    }

    /// Shows `each` whole frames, in up to `limit` parts, and recycles their buffers. Then calls `prompt` if
    /// the driver ran out of buffers and went to sleep.
    #[inline]
    pub fn drain(
        &mut self,
        limit: u32,
        each: impl FnOnce(&[Part<'_>]),
        prompt: impl FnOnce(),
    ) -> io::Result<()> {
        let ([produced, consumed, _], [filled, _, flags]) = (self.received.words(), self.fill.words());
        let (first, first_free) = (consumed.load(Ordering::Relaxed), filled.load(Ordering::Relaxed));
        let ready = produced.load(Ordering::Acquire).wrapping_sub(first).min(limit);
        // SAFETY: it is called only for entries that the kernel published before the load above.
        let descriptor = |step: u32| unsafe { self.received.entry(first.wrapping_add(step)).read() };
        let continues = |step| descriptor(step).options & libc::XDP_PKT_CONTD != 0;
        let count = (0..ready).rfind(|&step| !continues(step)).map_or(0, |last| last + 1);

        let mut parts = Vec::with_capacity(count as usize);
        for step in 0..count {
            let xdp_desc { addr, len, .. } = descriptor(step);
            let start = self.buffers.at(addr as usize, len as usize)?;
            // SAFETY: `at` checked the range, and the buffer is ours until the fill ring's store below.
            let bytes = unsafe { std::slice::from_raw_parts(start, len as usize) };
            parts.push(Part { bytes, continues: continues(step) });
            let buffer = addr & !u64::from(self.buffer_bytes - 1);
            // SAFETY: the entry is in the ring, and free because we hold a buffer that is not on it.
            unsafe { self.fill.entry(first_free.wrapping_add(step)).write(buffer) };
        }
        if count > 0 {
            each(&parts);
            consumed.store(first.wrapping_add(count), Ordering::Release);
            filled.store(first_free.wrapping_add(count), Ordering::Release);
        }
        if flags.load(Ordering::Relaxed) & libc::XDP_RING_NEED_WAKEUP != 0 {
            prompt();
        }
        Ok(())
    }

    /// The part of the buffers that hold unread frames.
    pub fn backlog(&self) -> f32 {
        let [produced, consumed, _] = self.received.words().map(|word| word.load(Ordering::Relaxed));
        produced.wrapping_sub(consumed) as f32 / self.received.size as f32
    }
}
