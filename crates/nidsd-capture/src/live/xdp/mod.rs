//! AF_XDP: a program that redirects frames, and a socket for each receive queue.

mod bridge;
mod checksum;
mod errors;
mod finished;
mod new_queues;
mod note;
mod program;
mod queue;

pub use bridge::open_bridge;
use errors::{problem, while_busy};
pub use finished::FinishedFlows;
pub use new_queues::{QueueChange, QueueWatch};
pub use note::Hint;
pub use program::Program;
use queue::Shape;
pub use queue::{LONGEST_DELAY, XdpQueue, drops, is_zero_copy, lost_interface};

use super::error::Problem;
use super::link::Link;
use super::options::Options;
use super::survey::stated_queues;
use super::sys::XdpRings;

/// What fits a 2,048-byte buffer after the kernel's headroom, a note, an Ethernet header and two VLAN tags.
const MAX_ORDINARY_MTU: u32 = 2048 - 256 - note::BYTES as u32 - 22;

/// No frame is redirected until [`QueueWatch::redirect_to`].
pub fn open(link: &Link, options: &Options) -> Result<(Program, Vec<XdpQueue>, QueueWatch), Problem> {
    if !link.has_ethernet_headers() {
        return Err(Problem::NoXdp("AF_XDP needs an Ethernet interface"));
    }
    let is_jumbo = link.mtu > MAX_ORDINARY_MTU;
    let (program, sockets) = Program::attach(link, is_jumbo, options)?;
    let may_zero_copy = options.zero_copy && program.why_generic.is_none();
    let shape = Shape { is_jumbo, may_zero_copy, has_notes: options.writes_times() || options.hints };
    // Only now, since virtio adds queues when it gets a program.
    let stated = stated_queues(link);
    let count = stated.unwrap_or(link.max_queues);

    let mut queues = Vec::new();
    for index in 0..count {
        let queue = XdpQueue::socket().and_then(|socket| XdpQueue::new(socket, XdpRings::BYTES, shape));
        let queue = queue.map_err(|error| match error.raw_os_error() {
            Some(libc::ENOBUFS) => {
                Problem::MemoryLock { mebibytes: count as usize * (XdpRings::BYTES >> 20) }
            }
            _ => problem("set up an AF_XDP socket", &error),
        })?;
        match while_busy(|| queue.bind(link, index, shape)) {
            // When the driver gives no count, the first queue that is refused marks the end.
            Err(error) if stated.is_none() && index > 0 && error.raw_os_error() == Some(libc::EINVAL) => {
                break;
            }
            bound => bound.map_err(|error| problem("bind an AF_XDP socket", &error))?,
        }
        queues.push(queue);
    }
    let watch = QueueWatch::new(link, shape, sockets, program.unbound.clone(), queues.len() as u32);
    Ok((program, queues, watch))
}
