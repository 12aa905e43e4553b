//! Safe doors to system calls and to the memory that the kernel shares.
#![allow(unsafe_code)]

mod block_ring;
mod mapping;
mod poll;
mod socket;
mod xdp_rings;

use std::io;

pub use block_ring::BlockRing;
pub use poll::{event_counter, poll_readable};
pub use socket::{Socket, interface_index};
pub use xdp_rings::XdpRings;

fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}
