//! Sends packets of nidsd's own making, such as resets.

use std::io;

use crate::live::error::Problem;
use crate::live::link::Link;
use crate::live::sys::Socket;
use crate::live::{LiveError, packet};

/// The priority by which a netfilter queue knows them again. Only a privileged socket can set it, no packet from
/// outside keeps one, and unlike a mark it steers no route. Its last four bits say "interactive".
pub(super) const OWN_PRIORITY: u32 = 0x6e69_0006;

/// Any thread may use it, also after privileges are dropped.
pub struct Injector(Way);

enum Way {
    Link(Socket),
    /// A host may lack IPv6.
    Routed {
        ipv4: Socket,
        ipv6: Option<Socket>,
    },
}

impl Injector {
    /// Sends whole frames out of one interface.
    pub(super) fn on_link(link: &Link) -> io::Result<Self> {
        let socket = Socket::new(libc::AF_PACKET, libc::SOCK_RAW, 0)?;
        packet::bind(&socket, link, 0)?;
        Ok(Self(Way::Link(socket)))
    }

    /// Sends IP packets by the host's routes.
    pub fn routed() -> Result<Self, LiveError> {
        let open = |family| {
            let socket = Socket::new(family, libc::SOCK_RAW, libc::IPPROTO_RAW)?;
            socket.set_option(libc::SOL_SOCKET, libc::SO_PRIORITY, &OWN_PRIORITY).map(|()| socket)
        };
        let ipv4 = open(libc::AF_INET).map_err(Problem::during("open a socket for resets"));
        let ipv4 = ipv4.map_err(|problem| LiveError { interface: "netfilter's queues".into(), problem })?;
        Ok(Self(Way::Routed { ipv4, ipv6: open(libc::AF_INET6).ok() }))
    }

    /// It never blocks.
    pub fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let version = bytes.first().map(|first| first >> 4);
        match &self.0 {
            Way::Link(socket) => socket.send(bytes),
            Way::Routed { ipv4, .. }
                if let (Some(4), Some(&[.., a, b, c, d])) = (version, bytes.first_chunk::<20>()) =>
            {
                let sin_addr = libc::in_addr { s_addr: u32::from_ne_bytes([a, b, c, d]) };
                let sin_family = libc::AF_INET as u16;
                ipv4.send_to(
                    bytes,
                    &libc::sockaddr_in { sin_family, sin_port: 0, sin_addr, sin_zero: [0; 8] },
                )
            }
            Way::Routed { ipv6: Some(ipv6), .. }
                if let Some(&s6_addr) = bytes.get(24..).and_then(<[u8]>::first_chunk) =>
            {
                let address = libc::sockaddr_in6 {
                    sin6_family: libc::AF_INET6 as u16,
                    sin6_port: 0,
                    sin6_flowinfo: 0,
                    sin6_addr: libc::in6_addr { s6_addr },
                    sin6_scope_id: 0,
                };
                ipv6.send_to(bytes, &address)
            }
            Way::Routed { .. } => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}
