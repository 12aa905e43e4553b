//! Keeps the lines that the reader of a stream socket may not have taken yet. If it goes away, the kernel throws
//! them out without a word, so they are sent again to the next reader.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// Whole lines, oldest first.
#[derive(Default)]
pub(super) struct Unread(VecDeque<u8>);

impl Unread {
    pub fn add(&mut self, lines: &[u8]) {
        self.0.extend(lines);
    }

    /// Forgets the lines that the reader has surely taken. Fails if it has left with some unread.
    pub fn confirm(&mut self, socket: &UnixStream) -> io::Result<()> {
        // The kernel notes the reset before it empties the queue, so the two are read in the other order.
        let queued = queued_bytes(socket)?;
        if let Some(reset) = socket.take_error()? {
            return Err(reset);
        }
        let taken = self.0.len().saturating_sub(queued);
        let whole_lines = self.0.range(..taken).rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        self.0.drain(..whole_lines);
        Ok(())
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.0).into()
    }
}

/// What was sent and not yet read, with the kernel's overhead. So it is never too small.
fn queued_bytes(socket: &UnixStream) -> io::Result<usize> {
    let mut bytes: libc::c_int = 0;
    // SAFETY: the socket is open, and this request (`SIOCOUTQ`) writes one integer.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) } {
        0 => Ok(bytes.unsigned_abs() as usize),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn lines_are_kept_until_they_are_read_and_a_reader_that_leaves_some_is_noticed() {
        let ((mut writer, mut reader), mut unread) = (UnixStream::pair().unwrap(), Unread::default());
        writer.write_all(b"one\n").unwrap();
        unread.add(b"one\n");
        reader.read_exact(&mut [0; 4]).unwrap();
        unread.confirm(&writer).unwrap();

        writer.write_all(b"two\n").unwrap();
        unread.add(b"two\n");
        unread.confirm(&writer).unwrap();
        drop(reader);
        assert_eq!(unread.confirm(&writer).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
        assert_eq!(unread.take(), b"two\n");
    }
}
