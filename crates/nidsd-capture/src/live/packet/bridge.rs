//! A bridge over AF_PACKET.
//!
//! Each frame comes and goes behind a `virtio_net_hdr`, which says where a checksum is unfinished and how a merged
//! frame is cut. So the kernel's offloads stay on, and the sending side finishes their work.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, BorrowedFd};

use libc::{SOL_PACKET, tpacket2_hdr};
use nidsd_types::{Frame, LinkType};

use super::admission::Admission;
use super::record::{TAG_BYTES, insert_vlan_tag, u16_at, u32_at};
use super::{join_group, lost_interface};
use crate::live::error::removed;
use crate::live::inline::{BATCH, Batch, Decision, Forwarder, PortCounts};
use crate::live::link::Link;
use crate::live::now;
use crate::live::sys::{SlotRing, Socket};

/// A `virtio_net_hdr`, and where it has the length of the frame's headers and the start of its checksum.
const OFFLOAD_BYTES: usize = 10;
const OFFLOAD_OFFSETS: [usize; 2] = [2, 6];
/// What a slot needs besides the MTU.
const SLOT_OVERHEAD: usize = 128;
const SLOT_BYTES: std::ops::RangeInclusive<usize> = 2048..=16384;
/// A batch of merged frames ends once it is this long.
const BATCH_BYTES: usize = 256 << 10;

struct Port {
    ring: SlotRing,
    counts: PortCounts,
}

struct PacketBridge {
    sockets: [Socket; 2],
    ports: [Port; 2],
    /// The batch's frames that are too long for a slot.
    long_frames: Vec<u8>,
}

/// Both directions between two addresses reach the same forwarder.
pub fn open_bridge([first, second]: &[Link; 2], sockets: usize) -> io::Result<Vec<Box<dyn Forwarder>>> {
    let ports =
        |link| join_group(link, sockets, Admission::Arriving, || open_port(link), |(socket, _)| socket);
    let bridge = |((first_socket, first), (second_socket, second))| -> Box<dyn Forwarder> {
        Box::new(PacketBridge {
            sockets: [first_socket, second_socket],
            ports: [first, second],
            long_frames: Vec::new(),
        })
    };
    Ok(ports(first)?.into_iter().zip(ports(second)?).map(bridge).collect())
}

fn open_port(link: &Link) -> io::Result<(Socket, Port)> {
    let socket = Socket::new(libc::AF_PACKET, libc::SOCK_RAW, 0)?;
    socket.set_option(SOL_PACKET, libc::PACKET_VNET_HDR, &1_u32)?;
    socket.set_option(SOL_PACKET, libc::PACKET_RESERVE, &(TAG_BYTES as u32))?;
    // A frame that is too long for its slot then also waits, whole, in the socket.
    socket.set_option(SOL_PACKET, libc::PACKET_COPY_THRESH, &1_u32)?;
    socket.enlarge_buffers(2 * SlotRing::BYTES)?;
    let slot_bytes =
        (link.mtu as usize + SLOT_OVERHEAD).next_power_of_two().clamp(*SLOT_BYTES.start(), *SLOT_BYTES.end());
    let ring = SlotRing::new(&socket, slot_bytes)?;
    Ok((socket, Port { ring, counts: PortCounts::default() }))
}

/// What a slot says of its frame.
struct SlotHeader {
    start: usize,
    length: usize,
    is_in_slot: bool,
    is_in_socket: bool,
    tag: Option<[u16; 2]>,
}

impl SlotHeader {
    fn read(slot: &[u8]) -> Option<Self> {
        let status = u32_at(slot, offset_of!(tpacket2_hdr, tp_status))?;
        let length = u32_at(slot, offset_of!(tpacket2_hdr, tp_len))?;
        let tag = [offset_of!(tpacket2_hdr, tp_vlan_tpid), offset_of!(tpacket2_hdr, tp_vlan_tci)];
        Some(Self {
            start: u16_at(slot, offset_of!(tpacket2_hdr, tp_mac))?.into(),
            length: length as usize,
            is_in_slot: u32_at(slot, offset_of!(tpacket2_hdr, tp_snaplen))? == length,
            is_in_socket: status & libc::TP_STATUS_COPY != 0,
            tag: (status & libc::TP_STATUS_VLAN_VALID != 0)
                .then_some([u16_at(slot, tag[0])?, u16_at(slot, tag[1])?]),
        })
    }

    /// Room for a tag, the offload header, and the frame.
    fn room(&self) -> usize {
        TAG_BYTES + OFFLOAD_BYTES + self.length
    }

    /// The message to send: the offload header, and the frame with its tag put back.
    fn message<'a>(&self, room: &'a mut [u8]) -> Option<&'a [u8]> {
        let Some([kind, control]) = self.tag else { return room.get(TAG_BYTES..) };
        insert_vlan_tag(room, OFFLOAD_BYTES, kind, control)?;
        for at in OFFLOAD_OFFSETS {
            let offset = u16_at(room, at)
                .filter(|offset| *offset > 0)
                .map_or(0, |it| it.saturating_add(TAG_BYTES as u16));
            room[at..at + 2].copy_from_slice(&offset.to_ne_bytes());
        }
        Some(room)
    }
}

impl PacketBridge {
    fn forward_from(&mut self, from: usize, decide: &mut dyn FnMut(Batch<'_>)) -> io::Result<usize> {
        let (Port { ring, counts }, socket) = (&mut self.ports[from], &self.sockets[from]);
        let malformed = || io::Error::other("the kernel gave a malformed AF_PACKET record");
        let (mut headers, mut bytes) = (Vec::new(), 0);
        for slot in ring.filled(BATCH)? {
            let header = SlotHeader::read(slot).ok_or_else(malformed)?;
            bytes += header.room();
            headers.push(header);
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        let Some(mean_bytes) = bytes.checked_div(headers.len()) else { return Ok(0) };
        let backlog = ring.backlog(mean_bytes);

        self.long_frames.resize(self.long_frames.len().max(bytes), 0);
        let (mut spare, mut messages) = (&mut self.long_frames[..], Vec::with_capacity(headers.len()));
        for (slot, header) in ring.filled(headers.len())?.zip(&headers) {
            let room = if header.is_in_socket {
                spare.split_off_mut(..header.room()).and_then(|room| take_long_frame(socket, room))
            } else {
                let start = header.start.checked_sub(TAG_BYTES + OFFLOAD_BYTES).filter(|_| header.is_in_slot);
                start.and_then(|start| slot.get_mut(start..start + header.room()))
            };
            messages.extend(room.and_then(|room| header.message(room)));
        }
        let time = now();
        let frame = |message| Frame::new(LinkType::ETHERNET, time, message).with_input(from as u16);
        let frames = Vec::from_iter(messages.iter().map(|message| frame(&message[OFFLOAD_BYTES..])));
        let decisions = &mut [Decision::default(); BATCH][..frames.len()];
        decide(Batch { frames: &frames, backlog, decisions });

        let passed = || messages.iter().zip(&*decisions).filter(|(_, it)| it.forwards).map(|(it, _)| *it);
        let sent = self.sockets[1 - from].send_each(passed());
        counts.read += frames.len() as u64;
        counts.missed += (headers.len() - frames.len()) as u64;
        counts.sent += sent as u64;
        counts.unsent += (passed().count() - sent) as u64;
        ring.give_back(headers.len())?;
        Ok(headers.len())
    }
}

fn take_long_frame<'a>(socket: &Socket, room: &'a mut [u8]) -> Option<&'a mut [u8]> {
    let message = &mut room[TAG_BYTES..];
    // An interface that went down leaves an error, which comes before the frame.
    let length = match socket.receive(message, 0) {
        Err(error) if error.raw_os_error() == Some(libc::ENETDOWN) => socket.receive(message, 0),
        length => length,
    };
    (length.ok()? == message.len()).then_some(room)
}

impl Forwarder for PacketBridge {
    fn forward(&mut self, decide: &mut dyn FnMut(Batch<'_>)) -> io::Result<usize> {
        Ok(self.forward_from(0, decide)? + self.forward_from(1, decide)?)
    }

    fn counts(&mut self) -> Vec<PortCounts> {
        let counts = |(socket, port): (&Socket, &mut Port)| {
            // Reading resets the kernel's count.
            let statistics = socket.option::<libc::tpacket_stats_v3>(SOL_PACKET, libc::PACKET_STATISTICS);
            port.counts.missed += statistics.map_or(0, |statistics| statistics.tp_drops.into());
            port.counts
        };
        self.sockets.iter().zip(&mut self.ports).map(counts).collect()
    }

    fn check(&self) -> io::Result<()> {
        self.sockets
            .iter()
            .try_for_each(|socket| if lost_interface(socket)? { Err(removed()) } else { Ok(()) })
    }

    fn sockets(&self) -> Vec<BorrowedFd<'_>> {
        self.sockets.iter().map(Socket::as_fd).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_that_is_put_back_moves_the_offloads_offsets() {
        let offloads = |headers: u16, checksum: u16| {
            [0x0101, headers, 1448, checksum, 16].map(u16::to_ne_bytes).concat()
        };
        let mut room = [&[0; TAG_BYTES][..], &offloads(54, 34), b"destinsource\x08\0rest"].concat();
        let header = SlotHeader {
            start: 0,
            length: 18,
            is_in_slot: true,
            is_in_socket: false,
            tag: Some([0x88a8, 7]),
        };
        let expected = [&offloads(58, 38)[..], b"destinsource\x88\xa8\0\x07\x08\0rest"].concat();
        assert_eq!(header.message(&mut room).unwrap(), expected);
    }
}
