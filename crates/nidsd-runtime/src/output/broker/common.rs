//! What the two clients share: how lines are batched, and the errors that mean the same in both.

use std::io;
use std::time::Duration;

use super::BATCH_BYTES;

pub(super) const WRONG_PASSWORD: &str = "the server refused the user or the password";
/// How rustls starts its reason.
const BAD_CERTIFICATE: &str = "invalid peer certificate";

/// The first lines, each with its line feed: [`BATCH_BYTES`] of them, and the one that crosses that.
pub(super) fn batch(lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', lines).map_while(move |end| {
        (start < BATCH_BYTES).then(|| &lines[std::mem::replace(&mut start, end + 1)..=end])
    })
}

pub(super) fn refusal(reason: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, reason.to_string())
}

pub(super) fn silence(timeout: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", timeout.as_secs()))
}

/// The error for a client's reason, which has lost the type of its cause on the way.
pub(super) fn failure(reason: &str) -> io::Error {
    match reason.find(BAD_CERTIFICATE).map(|at| &reason[at..]) {
        Some(reason) if reason.contains("UnknownIssuer") => {
            refusal("the server's certificate is from an unknown authority; name it with ca-file")
        }
        Some(reason) => refusal(reason),
        None => io::Error::other(reason),
    }
}
