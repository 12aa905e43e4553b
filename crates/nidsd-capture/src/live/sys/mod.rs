//! Safe doors to system calls and to the memory that the kernel shares.
#![allow(unsafe_code)]

mod block_ring;
mod mapping;
mod messages;
mod poll;
mod slot_ring;
mod socket;
mod status;
mod switch;
mod unbound;
mod xdp_rings;

pub use block_ring::BlockRing;
pub use poll::{event_counter, poll_readable};
pub use slot_ring::SlotRing;
pub use socket::{Socket, interface_index};
pub use switch::{Cause, Switch};
pub use unbound::Unbound;
pub use xdp_rings::{BridgeRings, Part, RelayedPart, XdpRings};

/// The clock that the XDP program reads.
pub fn monotonic_nanos() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the time is writable. Every kernel has this clock, so the call can't fail.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The bytes that this process may lock without `CAP_IPC_LOCK`.
pub fn lockable_bytes() -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit is writable. Every kernel has this resource, so the call can't fail.
    unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) };
    limit.rlim_cur as usize
}
