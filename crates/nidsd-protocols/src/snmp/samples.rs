//! Conversations, for the tests and as the seeds of the fuzzer.

use crate::sample::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
