//! The `SIOCETHTOOL` call.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

/// What answers ethtool requests: the kernel, or a fake card.
pub(super) trait Driver {
    /// `words` is the request's C structure, which starts with the command. The answer overwrites it, so it
    /// must have room for all that this command returns.
    fn call(&self, words: &mut [u32]) -> io::Result<()>;
}

pub(super) struct Kernel {
    /// Any socket will do. It fixes the network namespace.
    socket: UnixDatagram,
    interface: String,
}

impl Kernel {
    pub fn new(interface: &str) -> io::Result<Self> {
        // Cut short, the name could be another card's.
        if interface.len() >= libc::IFNAMSIZ || interface.contains('\0') {
            return Err(io::Error::from_raw_os_error(libc::ENODEV));
        }
        Ok(Self { socket: UnixDatagram::unbound()?, interface: interface.to_owned() })
    }
}

impl Driver for Kernel {
    fn call(&self, words: &mut [u32]) -> io::Result<()> {
        // SAFETY: `ifreq` holds integers and a raw pointer, for which zero is valid.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        request.ifr_name.iter_mut().zip(self.interface.bytes()).for_each(|(to, from)| *to = from as _);
        request.ifr_ifru.ifru_data = words.as_mut_ptr().cast();
        // SAFETY: the only caller is `Card`, which sizes each buffer for its command; the fake card checks that.
        match unsafe { libc::ioctl(self.socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request) } {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
