//! What the kernel's refusals mean, and which are worth another try.

use std::error::Error;
use std::io;
use std::time::Duration;

use crate::live::error::Problem;

/// The kernel frees a closed socket's queue a little later, which a quick restart has to wait for.
pub fn while_busy<T, E: Error + 'static>(mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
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

pub fn problem(step: &'static str, error: &(dyn Error + 'static)) -> Problem {
    match error_number(error) {
        Some(libc::EPERM | libc::EACCES) => Problem::NoXdpPrivilege,
        Some(libc::EBUSY | libc::EEXIST) => Problem::Taken,
        Some(libc::ENODEV) => Problem::Missing,
        Some(libc::ENETDOWN) => Problem::Down,
        _ => Problem::XdpFailed { step, cause: root_cause(error).to_string().replace('\n', " ") },
    }
}
