//! Sends and receives datagrams, many in one call. None of these blocks.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use libc::{MSG_DONTWAIT, c_int, iovec, mmsghdr};

use super::Socket;
use super::status::check;

fn headers(buffers: &mut [iovec]) -> Vec<mmsghdr> {
    let header = |buffer: &mut iovec| {
        // SAFETY: it holds only integers and raw pointers, for which zero is valid.
        let mut header: mmsghdr = unsafe { std::mem::zeroed() };
        (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (buffer, 1);
        header
    };
    buffers.iter_mut().map(header).collect()
}

impl Socket {
    /// Sends the messages in order, and returns how many of them the kernel took.
    pub fn send_each<'a>(&self, messages: impl Iterator<Item = &'a [u8]>) -> usize {
        let buffer =
            |bytes: &[u8]| iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let mut buffers = Vec::from_iter(messages.map(buffer));
        let (mut headers, mut tried, mut sent) = (headers(&mut buffers), 0, 0);
        while let Some(rest @ [_, ..]) = headers.get_mut(tried..) {
            let (fd, count) = (self.as_fd().as_raw_fd(), rest.len() as u32);
            // SAFETY: there are `count` headers, each with one live buffer, which is only read.
            let taken = check(unsafe { libc::sendmmsg(fd, rest.as_mut_ptr(), count, MSG_DONTWAIT as _) });
            // An error is about the first message alone.
            let taken = taken.unwrap_or(0) as usize;
            (tried, sent) = (tried + taken.max(1), sent + taken);
        }
        sent
    }

    /// Sends to `address`, which is one of C's socket addresses.
    pub fn send_to<T>(&self, message: &[u8], address: &T) -> io::Result<()> {
        let (fd, address, size) =
            (self.as_fd().as_raw_fd(), std::ptr::from_ref(address), size_of::<T>() as _);
        // SAFETY: the message and the address are readable for the sizes given.
        let sent = unsafe {
            libc::sendto(fd, message.as_ptr().cast(), message.len(), MSG_DONTWAIT, address.cast(), size)
        };
        check(sent as c_int).map(drop)
    }

    /// Sends one message to where the socket is bound. For AF_XDP, an empty one prompts it to transmit.
    pub fn send(&self, message: &[u8]) -> io::Result<()> {
        // SAFETY: the message is readable for the size given.
        let sent = unsafe {
            libc::send(self.as_fd().as_raw_fd(), message.as_ptr().cast(), message.len(), MSG_DONTWAIT)
        };
        check(sent as c_int).map(drop)
    }

    /// Takes one message, and returns its length.
    pub fn receive(&self, buffer: &mut [u8], flags: c_int) -> io::Result<usize> {
        let (fd, flags) = (self.as_fd().as_raw_fd(), flags | MSG_DONTWAIT);
        // SAFETY: the buffer is writable for the size given.
        let length = unsafe { libc::recv(fd, buffer.as_mut_ptr().cast(), buffer.len(), flags) };
        check(length as c_int).map(|length| length as usize)
    }

    /// Takes a message into each `size` bytes of `room` while there are any, and returns them.
    pub fn receive_each<'a>(&self, room: &'a mut [u8], size: usize) -> io::Result<Vec<&'a [u8]>> {
        let buffer = |bytes: &mut [u8]| iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        let mut buffers = Vec::from_iter(room.chunks_exact_mut(size).map(buffer));
        let mut headers = headers(&mut buffers);
        let (fd, count, no_timeout) = (self.as_fd().as_raw_fd(), headers.len() as u32, std::ptr::null_mut());
        // SAFETY: there are `count` headers, each with one writable part of `room`.
        let count = match check(unsafe {
            libc::recvmmsg(fd, headers.as_mut_ptr(), count, MSG_DONTWAIT as _, no_timeout)
        }) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            count => count? as usize,
        };
        let filled = room.chunks_exact(size).zip(&headers[..count]);
        Ok(filled.map(|(bytes, header)| &bytes[..size.min(header.msg_len as usize)]).collect())
    }

    /// Lets about `bytes` wait in each direction. Without `CAP_NET_ADMIN`, it gets what the system allows.
    pub fn enlarge_buffers(&self, bytes: usize) -> io::Result<()> {
        // The kernel doubles it.
        let set = |name| self.set_option(libc::SOL_SOCKET, name, &(bytes as c_int / 2));
        set(libc::SO_RCVBUFFORCE).or_else(|_| set(libc::SO_RCVBUF))?;
        set(libc::SO_SNDBUFFORCE).or_else(|_| set(libc::SO_SNDBUF))
    }

    /// The part of its receive buffer that is in use.
    pub fn backlog(&self) -> io::Result<f32> {
        let [used, size]: [u32; 2] = self.option(libc::SOL_SOCKET, libc::SO_MEMINFO)?;
        Ok(used as f32 / size as f32)
    }
}
