//! Conversations, for the tests and as the seeds of the fuzzer.

use crate::sample::Case;

pub fn cases() -> Vec<Case> {
    vec![
        Case::tcp("IMAP", 9999, "imap").server("* OK ready\r\n").client("a1 LOGIN x y\r\n"),
        Case::tcp("IMAP client", 9999, "imap").client("a1 CAPABILITY\r\n"),
    ]
}
