//! Asks the kernel for its links, addresses and routes. Unlike `/sys`, netlink follows the calling thread's
//! network namespace.

use std::io;

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkBuffer, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::RouteNetlinkMessage;
use netlink_sys::protocols::NETLINK_ROUTE;
use netlink_sys::{Socket, SocketAddr};

/// The kernel fills a read with whole replies, up to 32 KiB of them.
const READ_BYTES: usize = 64 << 10;

/// A socket that never blocks, and is readable once a link, an address or a route has changed.
pub fn notifications() -> io::Result<Socket> {
    let mut socket = Socket::new(NETLINK_ROUTE)?;
    let addresses = libc::RTMGRP_IPV4_IFADDR | libc::RTMGRP_IPV6_IFADDR;
    let routes = libc::RTMGRP_IPV4_ROUTE | libc::RTMGRP_IPV6_ROUTE;
    socket.bind(&SocketAddr::new(0, (libc::RTMGRP_LINK | addresses | routes).cast_unsigned()))?;
    socket.set_non_blocking(true)?;
    Ok(socket)
}

/// What `read` makes of the body of each reply to a dump request.
pub fn dump<T>(request: RouteNetlinkMessage, mut read: impl FnMut(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    // Without this, the kernel ignores what a request says about the replies that are wanted.
    socket.set_netlink_get_strict_chk(true)?;
    let mut request = NetlinkMessage::from(request);
    request.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
    request.finalize();
    let mut buffer = vec![0; READ_BYTES];
    request.serialize(&mut buffer);
    socket.send(&buffer[..request.buffer_len()], 0)?;

    let mut found = Vec::new();
    loop {
        let mut replies = match socket.recv(&mut &mut buffer[..], 0) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            length => &buffer[..length?],
        };
        while !replies.is_empty() {
            let reply = NetlinkBuffer::new_checked(replies).map_err(io::Error::other)?;
            if matches!(reply.message_type().into(), libc::NLMSG_DONE | libc::NLMSG_ERROR) {
                return outcome(replies).map(|()| found);
            }
            found.extend(read(reply.payload()));
            replies = replies.get((reply.length() as usize).next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

/// Of a dump, from its last reply.
fn outcome(reply: &[u8]) -> io::Result<()> {
    match NetlinkMessage::<RouteNetlinkMessage>::deserialize(reply).map_err(io::Error::other)?.payload {
        NetlinkPayload::Done(done) if done.code != 0 => Err(io::Error::from_raw_os_error(-done.code)),
        NetlinkPayload::Error(error) if error.code.is_some() => Err(error.to_io()),
        _ => Ok(()),
    }
}
