use std::io;
use std::os::fd::{AsFd, AsRawFd};

use libc::c_int;

/// Page-aligned, readable and writable memory, unmapped on drop.
pub struct Mapping {
    start: *mut u8,
    length: usize,
}

// SAFETY: a mapping belongs to the process, not to the thread that made it.
unsafe impl Send for Mapping {}

impl Mapping {
    pub fn anonymous(length: usize) -> io::Result<Self> {
        Self::new(length, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
    }

    pub fn shared(socket: &impl AsFd, offset: u64, length: usize) -> io::Result<Self> {
        let offset = offset.try_into().map_err(io::Error::other)?;
        Self::new(length, libc::MAP_SHARED | libc::MAP_POPULATE, socket.as_fd().as_raw_fd(), offset)
    }

    fn new(length: usize, flags: c_int, fd: c_int, offset: libc::off_t) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks the address, so no existing memory is replaced.
        match unsafe { libc::mmap(std::ptr::null_mut(), length, access, flags, fd, offset) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start.cast(), length }),
        }
    }

    /// Points at `count` values at `offset`, if they are aligned and lie inside the mapping.
    #[inline]
    pub fn at<T>(&self, offset: usize, count: usize) -> io::Result<*mut T> {
        let end = count.checked_mul(size_of::<T>()).and_then(|size| size.checked_add(offset));
        if end.is_some_and(|end| end <= self.length) && offset.is_multiple_of(align_of::<T>()) {
            Ok(self.start.wrapping_add(offset).cast())
        } else {
            Err(io::Error::other("the kernel gave an offset outside the capture ring"))
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole range that `new` mapped, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}
