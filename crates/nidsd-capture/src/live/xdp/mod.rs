//! AF_XDP: a program that redirects frames, and a socket for each receive queue.

mod errors;
mod finished;
mod note;
mod program;
mod queue;

use errors::{problem, while_busy};
pub use finished::FinishedFlows;
pub use note::Hint;
pub use program::Program;
pub use queue::{LONGEST_DELAY, XdpQueue};

use super::error::Problem;
use super::link::Link;
use super::options::Options;
use super::survey::stated_queues;
use super::sys::XdpRings;

/// What fits a 2,048-byte buffer after the kernel's headroom, a note, an Ethernet header and two VLAN tags.
const MAX_ORDINARY_MTU: u32 = 2048 - 256 - note::BYTES as u32 - 22;

/// No frame is redirected until [`Program::redirect_to`].
pub fn open(link: &Link, options: &Options) -> Result<(Program, Vec<XdpQueue>), Problem> {
    if !link.has_ethernet_headers() {
        return Err(Problem::NoXdp("AF_XDP needs an Ethernet interface"));
    }
    let is_jumbo = link.mtu > MAX_ORDINARY_MTU;
    let stated = stated_queues(link);
    let count = stated.unwrap_or(link.max_queues);
    let program = Program::attach(link, count, is_jumbo, options)?;

    let mut queues = Vec::new();
    for index in 0..count {
        let queue = XdpQueue::new(is_jumbo, options).map_err(|error| match error.raw_os_error() {
            Some(libc::ENOBUFS) => {
                Problem::MemoryLock { mebibytes: count as usize * (XdpRings::BYTES >> 20) }
            }
            _ => problem("set up an AF_XDP socket", &error),
        })?;
        match while_busy(|| queue.bind(link, index, options.zero_copy && program.is_native(), is_jumbo)) {
            // When the driver gives no count, the first queue that is refused marks the end.
            Err(error) if stated.is_none() && index > 0 && error.raw_os_error() == Some(libc::EINVAL) => {
                break;
            }
            bound => bound.map_err(|error| problem("bind an AF_XDP socket", &error))?,
        }
        queues.push(queue);
    }
    Ok((program, queues))
}
