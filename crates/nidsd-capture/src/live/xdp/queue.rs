use std::io;
use std::time::SystemTime;

use libc::SOL_XDP;
use nidsd_types::{Frame, LinkType, Timestamp};

use crate::live::BATCH;
use crate::live::link::Link;
use crate::live::sys::{Socket, XdpRings};

pub struct XdpQueue {
    pub socket: Socket,
    rings: XdpRings,
    /// The parts so far of a frame that spans buffers. The kernel caps their number.
    joined: Vec<u8>,
}

impl XdpQueue {
    pub fn new(is_jumbo: bool) -> io::Result<Self> {
        let socket = Socket::new(libc::AF_XDP, libc::SOCK_RAW, 0)?;
        let rings = XdpRings::new(&socket, if is_jumbo { 4096 } else { 2048 })?;
        Ok(Self { socket, rings, joined: Vec::new() })
    }

    pub fn bind(&self, link: &Link, queue: u32, is_native: bool, is_jumbo: bool) -> io::Result<()> {
        // Told nothing, the kernel tries zero-copy and falls back to copying.
        let mode = if is_native { 0 } else { libc::XDP_COPY };
        let parts = if is_jumbo { libc::XDP_USE_SG } else { 0 };
        self.socket.bind(&libc::sockaddr_xdp {
            sxdp_family: libc::AF_XDP as u16,
            sxdp_flags: libc::XDP_USE_NEED_WAKEUP | mode | parts,
            sxdp_ifindex: link.index,
            sxdp_queue_id: queue,
            sxdp_shared_umem_fd: 0,
        })
    }

    pub fn is_zero_copy(&self) -> bool {
        let options = self.socket.option::<u32>(SOL_XDP, libc::XDP_OPTIONS);
        options.is_ok_and(|flags| flags & libc::XDP_OPTIONS_ZEROCOPY != 0)
    }

    pub fn receive(&mut self, mut each: impl FnMut(Frame<'_>)) -> io::Result<usize> {
        // AF_XDP carries no times, so a batch shares the one at which it was read.
        let now = Timestamp::default().after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let mut count = 0;
        self.rings.drain(BATCH, |part, continues| {
            let is_whole = !continues && self.joined.is_empty();
            if !is_whole {
                self.joined.extend_from_slice(part);
            }
            if !continues {
                each(Frame::new(LinkType::ETHERNET, now, if is_whole { part } else { &self.joined }));
                self.joined.clear();
                count += 1;
            }
        })?;
        if self.rings.driver_is_asleep() {
            self.socket.prompt_driver();
        }
        Ok(count)
    }

    /// True only the first time that it is asked after the loss.
    pub fn lost_interface(&self) -> io::Result<bool> {
        Ok(self.socket.take_error()? == libc::ENETDOWN)
    }

    pub fn drops(&self) -> io::Result<u64> {
        let statistics: libc::xdp_statistics = self.socket.option(SOL_XDP, libc::XDP_STATISTICS)?;
        // `rx_fill_ring_empty_descs` repeats losses that `rx_dropped` has.
        Ok(statistics.rx_dropped + statistics.rx_ring_full)
    }
}
