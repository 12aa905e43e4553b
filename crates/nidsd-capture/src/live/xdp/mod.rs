//! AF_XDP: a program that redirects frames, and a socket for each receive queue.

mod finished;
mod note;
mod program;
mod queue;

use std::error::Error;
use std::io;
use std::time::Duration;

pub use finished::FinishedFlows;
pub use note::Hint;
pub use program::Program;
pub use queue::{LONGEST_DELAY, XdpQueue};

use super::Options;
use super::error::Problem;
use super::link::Link;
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

/// The kernel frees a closed socket's queue a little later, which a quick restart has to wait for.
fn while_busy<T, E: Error + 'static>(mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    for _ in 0..40 {
        match attempt() {
            Err(error) if error_number(&error) == Some(libc::EBUSY) => {
                std::thread::sleep(Duration::from_millis(50));
            }
            outcome => return outcome,
        }
    }
    attempt()
}

/// The system's own error, from under aya's wrappers.
fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}

fn error_number(error: &(dyn Error + 'static)) -> Option<i32> {
    root_cause(error).downcast_ref::<io::Error>()?.raw_os_error()
}

fn problem(step: &'static str, error: &(dyn Error + 'static)) -> Problem {
    match error_number(error) {
        Some(libc::EPERM | libc::EACCES) => Problem::NoXdpPrivilege,
        Some(libc::EBUSY | libc::EEXIST) => Problem::Taken,
        Some(libc::ENODEV) => Problem::Missing,
        Some(libc::ENETDOWN) => Problem::Down,
        _ => Problem::XdpFailed { step, cause: root_cause(error).to_string().replace('\n', " ") },
    }
}
