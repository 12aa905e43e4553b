use std::io;

use libc::SOL_PACKET;
use nidsd_types::LinkType;

use super::record;
use crate::live::arrival::{Arrival, BATCH};
use crate::live::link::Link;
use crate::live::sys::{BlockRing, Socket};

const ARPHRD_RAWIP: u16 = 519;

pub struct PacketQueue {
    pub socket: Socket,
    pub ring: BlockRing,
    pub link: LinkType,
    /// How far the current block has been read, in frames and in bytes.
    frames_read: u32,
    offset: usize,
    drops: u64,
}

impl PacketQueue {
    pub fn new(link: &Link) -> io::Result<Self> {
        // A datagram socket strips the link header, whatever it is.
        let (kind, link) = match link.hardware {
            _ if link.has_ethernet_headers() => (libc::SOCK_RAW, LinkType::ETHERNET),
            libc::ARPHRD_NONE | ARPHRD_RAWIP => (libc::SOCK_DGRAM, LinkType::RAW),
            _ => (libc::SOCK_DGRAM, LinkType::LINUX_SLL),
        };
        let socket = Socket::new(libc::AF_PACKET, kind, 0)?;
        socket.set_option(SOL_PACKET, libc::PACKET_RESERVE, &record::HEADROOM)?;
        Ok(Self { ring: BlockRing::new(&socket)?, socket, link, frames_read: 0, offset: 0, drops: 0 })
    }

    pub fn has_frames(&mut self) -> io::Result<bool> {
        // An older kernel closes empty blocks too, and stopping at one would pass for an empty ring.
        while self.ring.block()?.is_some_and(|(frames, _)| frames == 0) {
            self.ring.give_back()?;
        }
        Ok(self.ring.block()?.is_some_and(|(frames, _)| frames > 0))
    }

    pub fn receive(&mut self, each: impl FnOnce(&[Arrival<'_>])) -> io::Result<()> {
        let malformed = || io::Error::other("the kernel gave a malformed AF_PACKET record");
        if !self.has_frames()? {
            return Ok(());
        }
        let Some((frames, block)) = self.ring.block()? else { return Ok(()) };
        let count = (frames - self.frames_read).min(BATCH);
        let mut rest = block.get_mut(self.offset..).ok_or_else(malformed)?;
        let mut batch = Vec::with_capacity(count as usize);
        for _ in 0..count {
            let record = record::split_off(&mut rest).ok_or_else(malformed)?;
            self.offset += record.len();
            batch.push(record::read(record, self.link).ok_or_else(malformed)?);
        }
        each(&batch);
        self.frames_read += count;
        if self.frames_read == frames {
            self.ring.give_back()?;
            (self.frames_read, self.offset) = (0, 0);
        }
        Ok(())
    }

    pub fn drops(&mut self) -> io::Result<u64> {
        // Reading resets the kernel's count.
        let statistics: libc::tpacket_stats_v3 = self.socket.option(SOL_PACKET, libc::PACKET_STATISTICS)?;
        self.drops += u64::from(statistics.tp_drops);
        Ok(self.drops)
    }
}
