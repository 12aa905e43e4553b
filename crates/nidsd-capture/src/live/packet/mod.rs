//! AF_PACKET: TPACKET_V3 rings that share an interface's frames by address pair.

mod admission;
mod bpf;
mod bridge;
mod fan_out;
mod queue;
mod record;

use std::io;
use std::time::Duration;

pub use bridge::open_bridge;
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
    // Loopback shows each frame leaving and again arriving.
    let admission = if link.is_loopback() { Admission::Arriving } else { Admission::Everything };
    join_group(link, sockets, admission, || PacketQueue::new(link), |queue| &queue.socket)
}

/// Makes `count` members, whose sockets share the link's frames.
fn join_group<T>(
    link: &Link,
    count: usize,
    admission: Admission,
    new: impl Fn() -> io::Result<T>,
    socket_of: fn(&T) -> &Socket,
) -> io::Result<Vec<T>> {
    let (mut members, mut group, count) = (Vec::new(), None, count.clamp(1, MAX_SOCKETS));
    for _ in 0..count {
        let member = new()?;
        let socket = socket_of(&member);
        // Between binding and joining the group, a socket would get its own copy of every frame.
        Admission::Nothing.apply(socket)?;
        bind(socket, link, libc::ETH_P_ALL as u16)?;
        if count > 1 {
            group = Some(fan_out::join(socket, group, count)?);
        }
        members.push(member);
    }
    members.iter().try_for_each(|member| admission.apply(socket_of(member)))?;
    Ok(members)
}

pub fn lost_interface(socket: &Socket) -> io::Result<bool> {
    // Going down leaves an error that would end every later wait at once.
    socket.take_error()?;
    Ok(socket.bound_address::<libc::sockaddr_ll>()?.sll_ifindex < 0)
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

/// With an `ether_type` of 0, it receives nothing.
pub fn bind(socket: &Socket, link: &Link, ether_type: u16) -> io::Result<()> {
    socket.bind(&libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: ether_type.to_be(),
        sll_ifindex: link.index.cast_signed(),
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    })
}
