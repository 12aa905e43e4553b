//! The rings of two AF_XDP sockets that share their buffers, so that forwarding copies no frame.
//!
//! Half of the buffers belong to each port. One goes round from its port's fill ring to the receive ring, then to
//! the other port's transmit and completion rings, and back. Every ring has an entry for each, so none overflows.

use std::io;
use std::sync::atomic::Ordering;

use libc::{SOL_XDP, xdp_desc};

use super::super::Socket;
use super::super::mapping::Mapping;
use super::{Ring, register_buffers};

impl<T: Copy> Ring<T> {
    /// For the ring's consumer: its oldest entries, up to `limit`.
    fn peek(&self, limit: u32) -> impl ExactSizeIterator<Item = T> {
        let [produced, consumed, _] = self.words();
        let first = consumed.load(Ordering::Relaxed);
        let ready = produced.load(Ordering::Acquire).wrapping_sub(first).min(limit);
        // SAFETY: the kernel published these entries before the load above.
        (0..ready).map(move |step| unsafe { self.entry(first.wrapping_add(step)).read() })
    }

    fn consume(&self, count: usize) {
        self.words()[1].fetch_add(count as u32, Ordering::Release);
    }

    /// For the ring's producer, which must know that there is room.
    fn push(&self, entries: impl Iterator<Item = T>) {
        let produced = self.words()[0];
        let mut position = produced.load(Ordering::Relaxed);
        for entry in entries {
            // SAFETY: the place is in the ring, and the kernel doesn't read it before the store below.
            unsafe { self.entry(position).write(entry) };
            position = position.wrapping_add(1);
        }
        produced.store(position, Ordering::Release);
    }

    fn needs_prompt(&self) -> bool {
        self.words()[2].load(Ordering::Relaxed) & libc::XDP_RING_NEED_WAKEUP != 0
    }
}

struct Port {
    fill: Ring<u64>,
    received: Ring<xdp_desc>,
    transmit: Ring<xdp_desc>,
    completion: Ring<u64>,
}

impl Port {
    fn new(socket: &Socket, count: u32) -> io::Result<Self> {
        for ring in
            [libc::XDP_UMEM_FILL_RING, libc::XDP_RX_RING, libc::XDP_TX_RING, libc::XDP_UMEM_COMPLETION_RING]
        {
            socket.set_option(SOL_XDP, ring, &count)?;
        }
        let layout: libc::xdp_mmap_offsets = socket.option(SOL_XDP, libc::XDP_MMAP_OFFSETS)?;
        Ok(Self {
            fill: Ring::map(socket, libc::XDP_UMEM_PGOFF_FILL_RING, &layout.fr, count)?,
            received: Ring::map(socket, libc::XDP_PGOFF_RX_RING as u64, &layout.rx, count)?,
            transmit: Ring::map(socket, libc::XDP_PGOFF_TX_RING as u64, &layout.tx, count)?,
            completion: Ring::map(socket, libc::XDP_UMEM_PGOFF_COMPLETION_RING, &layout.cr, count)?,
        })
    }
}

/// What one buffer holds, on its way through.
pub struct RelayedPart<'a> {
    pub bytes: &'a mut [u8],
    /// Whether the frame goes on in the next part.
    pub continues: bool,
    /// It starts as false. All parts of a frame must agree.
    pub is_forwarded: bool,
}

fn continues(descriptor: &xdp_desc) -> bool {
    descriptor.options & libc::XDP_PKT_CONTD != 0
}

/// Ports are numbered 0 and 1.
pub struct BridgeRings {
    ports: [Port; 2],
    buffers: Mapping,
    buffer_bytes: u32,
}

impl BridgeRings {
    /// Each port gets `bytes` of buffers, which the first socket registers.
    pub fn new([first, second]: &[Socket; 2], bytes: usize, buffer_bytes: u32) -> io::Result<Self> {
        let (buffers, count) =
            (register_buffers(first, 2 * bytes, buffer_bytes)?, bytes as u32 / buffer_bytes);
        let ports = [Port::new(first, count)?, Port::new(second, count)?];
        for (port, start) in ports.iter().zip([0, count]) {
            port.fill.push((start..start + count).map(|index| u64::from(index * buffer_bytes)));
        }
        Ok(Self { ports, buffers, buffer_bytes })
    }

    /// Shows `decide` the whole frames that a port has received, in up to `limit` parts, and puts those that it marks
    /// on the other port's transmit ring.
    pub fn relay(
        &mut self,
        from: usize,
        limit: u32,
        decide: impl FnOnce(&mut [RelayedPart<'_>]),
    ) -> io::Result<()> {
        let (Port { fill, received, .. }, Port { transmit, completion, .. }) =
            (&self.ports[from], &self.ports[1 - from]);
        let start_of = |address: u64| address & !u64::from(self.buffer_bytes - 1);
        let sent = completion.peek(u32::MAX);
        if let count @ 1.. = sent.len() {
            fill.push(sent.map(start_of));
            completion.consume(count);
        }
        let mut descriptors = Vec::from_iter(received.peek(limit));
        descriptors.truncate(descriptors.iter().rposition(|it| !continues(it)).map_or(0, |last| last + 1));
        if descriptors.is_empty() {
            return Ok(());
        }
        let mut parts = Vec::with_capacity(descriptors.len());
        for descriptor in &descriptors {
            let start = self.buffers.at(descriptor.addr as usize, descriptor.len as usize)?;
            // SAFETY: `at` checked the range. A buffer is on one ring at a time, and this one is ours until it is
            // pushed below, after the last use of its bytes.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, descriptor.len as usize) };
            parts.push(RelayedPart { bytes, continues: continues(descriptor), is_forwarded: false });
        }
        decide(&mut parts);
        received.consume(descriptors.len());
        let marked =
            |wanted| descriptors.iter().zip(&parts).filter(move |(_, part)| part.is_forwarded == wanted);
        transmit.push(marked(true).map(|(descriptor, _)| *descriptor));
        fill.push(marked(false).map(|(descriptor, _)| start_of(descriptor.addr)));
        Ok(())
    }

    /// The part of a port's buffers that hold unread frames.
    pub fn backlog(&self, port: usize) -> f32 {
        let received = &self.ports[port].received;
        received.peek(u32::MAX).len() as f32 / received.size as f32
    }

    /// Whether a port's driver has yet to take frames from its transmit ring.
    pub fn is_sending(&self, port: usize) -> bool {
        self.ports[port].transmit.peek(1).len() > 0
    }

    /// How many frames those are.
    pub fn unsent(&self, port: usize) -> usize {
        self.ports[port].transmit.peek(u32::MAX).filter(|descriptor| !continues(descriptor)).count()
    }

    pub fn needs_prompt_to_send(&self, port: usize) -> bool {
        self.is_sending(port) && self.ports[port].transmit.needs_prompt()
    }

    pub fn needs_prompt_to_receive(&self, port: usize) -> bool {
        self.ports[port].fill.needs_prompt()
    }
}
