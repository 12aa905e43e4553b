//! The word by which AF_XDP capture is given up, shared with the XDP program.
//!
//! It is mapped memory, since the `bpf` call may be forbidden once privileges are dropped.

use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicU32, Ordering};

use super::mapping::Mapping;

/// Why the program passes every frame to the host. The first is set by the program itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    FrameForHost = 1,
    FrameFromHost,
    OtherUser,
}

/// `struct shared_switch` in `kernels/xdp_redirect.c`.
pub struct Switch {
    words: *const [AtomicU32; 3],
    _memory: Mapping,
}

// SAFETY: the pointer leads into the mapping, which moves with it, and is reached only as atomics.
unsafe impl Send for Switch {}
// SAFETY: as above.
unsafe impl Sync for Switch {}

impl Switch {
    pub fn map(array: &impl AsFd) -> io::Result<Self> {
        let memory = Mapping::shared(array, 0, size_of::<[AtomicU32; 3]>())?;
        Ok(Self { words: memory.at(0, 1)?, _memory: memory })
    }

    fn words(&self) -> &[AtomicU32; 3] {
        // SAFETY: `at` checked range and alignment.
        unsafe { &*self.words }
    }

    #[inline]
    pub fn cause(&self) -> Option<Cause> {
        match self.words()[0].load(Ordering::Acquire) {
            0 => None,
            1 => Some(Cause::FrameForHost),
            2 => Some(Cause::FrameFromHost),
            _ => Some(Cause::OtherUser),
        }
    }

    /// The first cause stays.
    pub fn set(&self, cause: Cause) {
        let _ = self.words()[0].compare_exchange(0, cause as u32, Ordering::AcqRel, Ordering::Relaxed);
    }

    /// The interface's own.
    pub fn address(&self) -> [u8; 6] {
        let [[a, b, c, d], [e, f, ..]] =
            [1, 2].map(|at| self.words()[at].load(Ordering::Relaxed).to_le_bytes());
        [a, b, c, d, e, f]
    }

    pub fn set_address(&self, [a, b, c, d, e, f]: [u8; 6]) {
        self.words()[1].store(u32::from_le_bytes([a, b, c, d]), Ordering::Relaxed);
        self.words()[2].store(u32::from_le_bytes([e, f, 0, 0]), Ordering::Relaxed);
    }
}
