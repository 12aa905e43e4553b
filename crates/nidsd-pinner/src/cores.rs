//! Processor affinity.
#![allow(unsafe_code)]

use std::io;

/// The cores that this thread may run on, in order. Never empty.
pub fn allowed_cores() -> Vec<usize> {
    affinity::get()
        .unwrap_or_else(|| (0..std::thread::available_parallelism().map_or(1, usize::from)).collect())
}

/// Keeps the calling thread, and any that it starts later, on `core`.
pub fn pin_current_thread(core: usize) -> io::Result<()> {
    confine_current_thread(&[core])
}

/// Keeps the calling thread, and any that it starts later, on these cores.
pub fn confine_current_thread(cores: &[usize]) -> io::Result<()> {
    affinity::set(cores)
}

/// The core that the calling thread is on at this moment.
pub fn current_core() -> Option<usize> {
    affinity::current()
}

#[cfg(target_os = "linux")]
mod affinity {
    use std::io;

    use libc::c_ulong;

    /// The most that Linux can be built for. `cpu_set_t` stops at 1,024.
    const MAX_CORES: usize = 8192;
    const WORD_BITS: usize = c_ulong::BITS as usize;

    pub fn get() -> Option<Vec<usize>> {
        let mut mask: [c_ulong; _] = [0; MAX_CORES / WORD_BITS];
        // SAFETY: the mask is writable for the size given.
        let status = unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
        let is_set = |core: &usize| mask[core / WORD_BITS] >> (core % WORD_BITS) & 1 != 0;
        (status == 0).then(|| (0..MAX_CORES).filter(is_set).collect())
    }

    pub fn current() -> Option<usize> {
        // SAFETY: it takes no arguments and changes nothing.
        unsafe { libc::sched_getcpu() }.try_into().ok()
    }

    pub fn set(cores: &[usize]) -> io::Result<()> {
        let mut mask: [c_ulong; _] = [0; MAX_CORES / WORD_BITS];
        for core in cores {
            *mask.get_mut(core / WORD_BITS).ok_or(io::ErrorKind::InvalidInput)? |= 1 << (core % WORD_BITS);
        }
        // SAFETY: the mask is readable for the size given.
        let status = unsafe { libc::sched_setaffinity(0, size_of_val(&mask), mask.as_ptr().cast()) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn get() -> Option<Vec<usize>> {
        None
    }

    pub fn current() -> Option<usize> {
        None
    }

    pub fn set(_cores: &[usize]) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_pinned_thread_is_allowed_only_its_core() {
        let core = *allowed_cores().last().unwrap();
        let pinned = std::thread::spawn(move || pin_current_thread(core).map(|()| allowed_cores()));
        assert_eq!(pinned.join().unwrap().unwrap(), [core]);
    }

    #[test]
    fn a_core_that_cannot_exist_is_an_error() {
        assert!(pin_current_thread(usize::MAX).is_err());
    }
}
