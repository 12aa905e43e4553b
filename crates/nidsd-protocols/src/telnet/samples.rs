//! Conversations, for the tests and as the seeds of the fuzzer.

use crate::sample::Case;

pub fn cases() -> Vec<Case> {
    vec![
        Case::tcp("a login", 23, "telnet")
            .server(b"\xff\xfd\x18\xff\xfa\x18\x01\xff\xf0Welcome\r\nlogin: ")
            .client(b"\xff\xfb\x18ro")
            .client(b"ot\r\0id\r\n"),
        Case::tcp("text first", 23, "telnet").server("Welcome\r\n"),
        Case::tcp("a command on another port", 9999, None).server(b"\xff\xfd\x18"),
        Case::tcp("noise on Telnet's port", 23, None).client([0xee; 9]),
    ]
}
