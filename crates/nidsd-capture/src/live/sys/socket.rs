use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use libc::{c_int, socklen_t};

use super::status::check;

/// A C type that the kernel may fill in.
///
/// # Safety
/// Every bit pattern must be a valid value.
pub unsafe trait Plain {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it holds only integers.
        unsafe impl Plain for $type {}
    )*};
}
plain!(
    c_int,
    u32,
    [u32; 2],
    libc::tpacket_stats_v3,
    libc::xdp_mmap_offsets,
    libc::xdp_statistics,
    libc::sockaddr_ll
);

pub fn interface_index(name: &str) -> io::Result<u32> {
    let name = CString::new(name).map_err(|_| io::Error::from_raw_os_error(libc::ENODEV))?;
    // SAFETY: the name is a live C string.
    match unsafe { libc::if_nametoindex(name.as_ptr()) } {
        0 => Err(io::Error::last_os_error()),
        index => Ok(index),
    }
}

pub struct Socket(OwnedFd);

impl Socket {
    pub fn new(domain: c_int, kind: c_int, protocol: c_int) -> io::Result<Self> {
        // SAFETY: the call takes no pointers.
        let fd = check(unsafe { libc::socket(domain, kind | libc::SOCK_CLOEXEC, protocol) })?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(fd) }))
    }

    /// Another descriptor of the same socket.
    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub fn set_option<T>(&self, level: c_int, name: c_int, value: &T) -> io::Result<()> {
        let (value, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as socklen_t);
        // SAFETY: the value is readable for the size given.
        check(unsafe { libc::setsockopt(self.0.as_raw_fd(), level, name, value, size) }).map(drop)
    }

    /// Sets an option whose value is a classic BPF program.
    pub fn set_program(&self, level: c_int, name: c_int, steps: &mut [libc::sock_filter]) -> io::Result<()> {
        self.set_option(
            level,
            name,
            &libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() },
        )
    }

    pub fn option<T: Plain>(&self, level: c_int, name: c_int) -> io::Result<T> {
        // SAFETY: `filled` passes a buffer and its size.
        filled(|value: *mut T, size| unsafe {
            libc::getsockopt(self.0.as_raw_fd(), level, name, value.cast(), size)
        })
    }

    pub fn bind<T>(&self, address: &T) -> io::Result<()> {
        let (address, size) = (std::ptr::from_ref(address).cast(), size_of::<T>() as socklen_t);
        // SAFETY: the address is readable for the size given.
        check(unsafe { libc::bind(self.0.as_raw_fd(), address, size) }).map(drop)
    }

    pub fn bound_address<T: Plain>(&self) -> io::Result<T> {
        // SAFETY: `filled` passes a buffer and its size.
        filled(|address: *mut T, size| unsafe { libc::getsockname(self.0.as_raw_fd(), address.cast(), size) })
    }

    /// The number by which `/proc` lists it.
    pub fn inode(&self) -> io::Result<u64> {
        Ok(std::fs::File::from(self.0.try_clone()?).metadata()?.ino())
    }

    /// The pending error number, or 0. Reading clears it.
    pub fn take_error(&self) -> io::Result<c_int> {
        self.option(libc::SOL_SOCKET, libc::SO_ERROR)
    }

    /// Prompts an AF_XDP driver to look at its fill ring. A failure only means that it is busy or down.
    pub fn prompt_driver(&self) {
        // SAFETY: the buffer's length is zero, so nothing is written.
        unsafe { libc::recv(self.0.as_raw_fd(), std::ptr::null_mut(), 0, libc::MSG_DONTWAIT) };
    }
}

fn filled<T: Plain>(call: impl FnOnce(*mut T, *mut socklen_t) -> c_int) -> io::Result<T> {
    // SAFETY: `Plain` makes zero valid, and whatever the kernel writes over it.
    let mut value: T = unsafe { std::mem::zeroed() };
    check(call(&mut value, &mut (size_of::<T>() as socklen_t)))?;
    Ok(value)
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
