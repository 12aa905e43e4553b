use std::io;

/// The outcome of a system call that returns -1 and sets `errno` when it fails.
pub fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}
