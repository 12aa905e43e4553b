//! Just enough routing netlink to list links, addresses and routes. Unlike `/sys`, it follows the calling
//! thread's network namespace.

use std::fs::File;
use std::io::{self, Read, Write};

use super::sys::Socket;

const HEADER_BYTES: usize = size_of::<libc::nlmsghdr>();

pub fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// A socket that never blocks, and is readable once a link, an address or a route has changed.
pub fn notifications() -> io::Result<File> {
    let socket = Socket::new(libc::AF_NETLINK, libc::SOCK_RAW | libc::SOCK_NONBLOCK, libc::NETLINK_ROUTE)?;
    let addresses = libc::RTMGRP_IPV4_IFADDR | libc::RTMGRP_IPV6_IFADDR;
    let routes = libc::RTMGRP_IPV4_ROUTE | libc::RTMGRP_IPV6_ROUTE;
    socket.subscribe((libc::RTMGRP_LINK | addresses | routes).cast_unsigned())?;
    Ok(socket.into())
}

/// The bodies of the replies to a dump request.
pub fn dump(kind: u16, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    exchange(Socket::new(libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_ROUTE)?, kind, body)
}

/// The same, where the request's attributes say which replies are wanted.
pub fn filtered_dump(kind: u16, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let socket = Socket::new(libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_ROUTE)?;
    socket.set_option(libc::SOL_NETLINK, libc::NETLINK_GET_STRICT_CHK, &1_u32)?;
    exchange(socket, kind, body)
}

fn exchange(socket: Socket, kind: u16, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let (mut socket, length) = (File::from(socket), HEADER_BYTES + body.len());
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let mut request =
        [&(length as u32).to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes()].concat();
    request.resize(HEADER_BYTES, 0);
    request.extend_from_slice(body);
    socket.write_all(&request)?;

    let (mut bodies, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
    loop {
        let mut replies = match socket.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            length => &buffer[..length?],
        };
        while let (Some(length), Some(kind)) = (u32_at(replies, 0), u16_at(replies, 4)) {
            let body = replies.get(HEADER_BYTES..length as usize).ok_or(io::ErrorKind::InvalidData)?;
            if matches!(kind.into(), libc::NLMSG_DONE | libc::NLMSG_ERROR) {
                return match u32_at(body, 0).unwrap_or(0).cast_signed() {
                    0 => Ok(bodies),
                    negated => Err(io::Error::from_raw_os_error(negated.wrapping_neg())),
                };
            }
            bodies.push(body.to_vec());
            replies = replies.get((length as usize).next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

/// The value of one attribute in a run of them.
pub fn attribute(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let length = usize::from(u16_at(attributes, 0)?);
        let value = attributes.get(4..length)?;
        if u16_at(attributes, 2)? & libc::NLA_TYPE_MASK as u16 == wanted {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}
