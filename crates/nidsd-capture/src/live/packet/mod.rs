//! AF_PACKET: TPACKET_V3 rings that share an interface's frames by address pair.

mod admission;
mod bpf;
mod fan_out;
mod queue;
mod record;

use std::io;
use std::time::Duration;

use libc::SOL_PACKET;
pub use queue::PacketQueue;

use self::admission::Admission;
use super::link::Link;
use super::sys::Socket;

/// How long a frame may wait in a block that is not full, with the timer that closes it running late.
pub const LONGEST_DELAY: Duration = Duration::from_millis(20);
/// The kernel's default limit on a fan-out group.
const MAX_SOCKETS: usize = 256;

pub fn open(link: &Link, sockets: usize) -> io::Result<Vec<PacketQueue>> {
    let mut queues = Vec::new();
    let mut group = None;
    let sockets = sockets.clamp(1, MAX_SOCKETS);
    for _ in 0..sockets {
        let queue = PacketQueue::new(link)?;
        // Between binding and joining the group, a socket would get its own copy of every frame.
        Admission::Nothing.apply(&queue.socket)?;
        bind(&queue.socket, link)?;
        if sockets > 1 {
            group = Some(fan_out::join(&queue.socket, group, sockets)?);
        }
        queues.push(queue);
    }
    // Loopback shows each frame leaving and again arriving.
    let admission = if link.is_loopback() { Admission::Arriving } else { Admission::Everything };
    queues.iter().try_for_each(|queue| admission.apply(&queue.socket))?;
    Ok(queues)
}

/// A socket that receives nothing, but keeps the interface promiscuous while it is open.
pub fn promiscuous(link: &Link) -> io::Result<Socket> {
    let socket = Socket::new(libc::AF_PACKET, libc::SOCK_RAW, 0)?;
    let membership = libc::packet_mreq {
        mr_ifindex: link.index.cast_signed(),
        mr_type: libc::PACKET_MR_PROMISC as u16,
        mr_alen: 0,
        mr_address: [0; 8],
    };
    socket.set_option(SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, &membership)?;
    Ok(socket)
}

fn bind(socket: &Socket, link: &Link) -> io::Result<()> {
    socket.bind(&libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
        sll_ifindex: link.index.cast_signed(),
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    })
}
