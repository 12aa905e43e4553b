use std::io;
use std::time::Duration;

use libc::SOL_XDP;
use nidsd_types::{Frame, LinkType};

use super::note::Note;
use crate::live::arrival::{Arrival, BATCH};
use crate::live::clock::Clock;
use crate::live::link::Link;
use crate::live::sys::{Part, Socket, XdpRings};

/// How long after the program has stamped a frame it may still be missing from the ring.
pub const LONGEST_DELAY: Duration = Duration::from_millis(2);

/// What all of an interface's sockets have in common.
#[derive(Clone, Copy)]
pub struct Shape {
    pub is_jumbo: bool,
    pub may_zero_copy: bool,
    pub has_notes: bool,
}

impl Shape {
    pub fn buffer_bytes(self) -> u32 {
        if self.is_jumbo { 4096 } else { 2048 }
    }
}

pub struct XdpQueue {
    pub socket: Socket,
    pub rings: XdpRings,
    /// The batch's frames that span buffers, one after another.
    joined: Vec<u8>,
    has_notes: bool,
}

impl XdpQueue {
    /// Making a socket is the one step that needs `CAP_NET_RAW`.
    pub fn socket() -> io::Result<Socket> {
        Socket::new(libc::AF_XDP, libc::SOCK_RAW, 0)
    }

    /// Gives the socket `bytes` of buffers.
    pub fn new(socket: Socket, bytes: usize, shape: Shape) -> io::Result<Self> {
        let rings = XdpRings::new(&socket, bytes, shape.buffer_bytes())?;
        Ok(Self { socket, rings, joined: Vec::new(), has_notes: shape.has_notes })
    }

    pub fn bind(&self, link: &Link, queue: u32, shape: Shape) -> io::Result<()> {
        self.socket.bind(&address(link, queue, shape))
    }

    pub fn receive(&mut self, clock: Clock, each: impl FnOnce(&[Arrival<'_>])) -> io::Result<()> {
        let deliver = |parts: &[Part<'_>]| each(&assemble(parts, &mut self.joined, self.has_notes, clock));
        self.rings.drain(BATCH, deliver, || self.socket.prompt_driver())
    }
}

pub fn address(link: &Link, queue: u32, shape: Shape) -> libc::sockaddr_xdp {
    // Told nothing, the kernel tries zero-copy and falls back to copying.
    let mode = if shape.may_zero_copy { 0 } else { libc::XDP_COPY };
    let parts = if shape.is_jumbo { libc::XDP_USE_SG } else { 0 };
    libc::sockaddr_xdp {
        sxdp_family: libc::AF_XDP as u16,
        sxdp_flags: libc::XDP_USE_NEED_WAKEUP | mode | parts,
        sxdp_ifindex: link.index,
        sxdp_queue_id: queue,
        sxdp_shared_umem_fd: 0,
    }
}

pub fn is_zero_copy(socket: &Socket) -> bool {
    let options = socket.option::<u32>(SOL_XDP, libc::XDP_OPTIONS);
    options.is_ok_and(|flags| flags & libc::XDP_OPTIONS_ZEROCOPY != 0)
}

/// True only the first time that it is asked after the loss.
pub fn lost_interface(socket: &Socket) -> io::Result<bool> {
    Ok(socket.take_error()? == libc::ENETDOWN)
}

pub fn drops(socket: &Socket) -> io::Result<u64> {
    let statistics: libc::xdp_statistics = socket.option(SOL_XDP, libc::XDP_STATISTICS)?;
    // `rx_fill_ring_empty_descs` repeats losses that `rx_dropped` has.
    Ok(statistics.rx_dropped + statistics.rx_ring_full)
}

fn assemble<'a>(
    parts: &[Part<'a>],
    joined: &'a mut Vec<u8>,
    has_notes: bool,
    clock: Clock,
) -> Vec<Arrival<'a>> {
    let frames = || parts.split_inclusive(|part| !part.continues);
    joined.clear();
    frames().filter(|parts| parts.len() > 1).flatten().for_each(|part| joined.extend_from_slice(part.bytes));
    let mut joined = &joined[..];
    let mut arrivals = Vec::with_capacity(parts.len());
    for parts in frames() {
        let mut bytes = parts[0].bytes;
        if parts.len() > 1 {
            (bytes, joined) = joined.split_at(parts.iter().map(|part| part.bytes.len()).sum());
        }
        let Note { arrived, hint } =
            has_notes.then(|| Note::split_off(&mut bytes)).flatten().unwrap_or_default();
        // Without a stamp, a batch shares the time at which it was read.
        let time = arrived.map_or(clock.now, |nanos| clock.time_of_day(nanos));
        arrivals.push(Arrival { hint, ..Arrival::new(Frame::new(LinkType::ETHERNET, time, bytes)) });
    }
    arrivals
}
