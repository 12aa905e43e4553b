use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use super::{Queue, sys};

/// An AF_XDP socket does not become readable when its interface is removed, so it has to be asked.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

/// Ends one thread's [`wait`] from another.
pub struct Waker(File);

impl Waker {
    pub fn new() -> io::Result<Self> {
        sys::event_counter().map(Self)
    }

    /// Ends the current wait, or else the next.
    pub fn wake(&self) {
        // It fails only when the counter is full, which wakes too.
        let _ = (&self.0).write(&1_u64.to_ne_bytes());
    }

    fn reset(&self) {
        // It fails only when the counter is already zero.
        let _ = (&self.0).read(&mut [0; 8]);
    }
}

/// Sleeps until a queue is readable, the waker is woken (which resets it), or the timeout passes.
///
/// It may return sooner: on a signal, and after a second if there are queues to check on.
pub fn wait(queues: &[Queue], waker: &Waker, timeout: Option<Duration>) -> io::Result<()> {
    let longest = if queues.is_empty() { Duration::from_secs(i32::MAX as u64) } else { LONGEST_SLEEP };
    wait_on(
        queues.iter().flat_map(Queue::sockets),
        waker,
        timeout.map_or(longest, |timeout| timeout.min(longest)),
    )
}

pub(super) fn wait_on<'a>(
    sockets: impl Iterator<Item = BorrowedFd<'a>>,
    waker: &'a Waker,
    timeout: Duration,
) -> io::Result<()> {
    if sys::poll_readable(std::iter::once(waker.0.as_fd()).chain(sockets), timeout)? {
        waker.reset();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wake_ends_a_wait_and_is_then_spent() {
        let waker = Waker::new().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| waker.wake());
            wait(&[], &waker, None).unwrap();
        });
        assert!(!sys::poll_readable([waker.0.as_fd()].into_iter(), Duration::ZERO).unwrap());
    }
}
