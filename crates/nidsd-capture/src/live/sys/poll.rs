use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::time::Duration;

use super::status::check;

/// A non-blocking eventfd.
pub fn event_counter() -> io::Result<File> {
    // SAFETY: the call takes no pointers.
    let fd = check(unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(fd) })
}

/// Sleeps until a descriptor is readable, a signal arrives or time is up. Says whether the first is ready.
pub fn poll_readable<'a>(fds: impl Iterator<Item = BorrowedFd<'a>>, timeout: Duration) -> io::Result<bool> {
    let mut polled: Vec<_> =
        fds.map(|fd| libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 }).collect();
    let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
    // SAFETY: the array has the length given, the timeout is live, and the signal mask may be null.
    match check(unsafe { libc::ppoll(polled.as_mut_ptr(), polled.len() as _, &timeout, std::ptr::null()) }) {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
        _ => Ok(polled.first().is_some_and(|first| first.revents != 0)),
    }
}
