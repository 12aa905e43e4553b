//! The buffers and anomalies of POP3.

use crate::buffer::buffers;
use crate::smtp;

buffers! {
    // Mail is read by SMTP's code, whose own buffers are never wanted here.
    from smtp::buffers::END;
    COMMAND = internal(TO_SERVER, &["pop3 command"], "a command's line, or nothing for a line of SASL");
    STATUS = internal(TO_CLIENT, &["pop3 status"], "a response's first line");
    LINES = internal(TO_CLIENT, &["pop3 lines"], "its further lines, unless they are a whole mail");
}

pub(super) const WRONG_ARGUMENTS: &str = "pop3.incorrect_argument_count";
pub(super) const LONG_COMMAND: &str = "pop3.request_too_long";
pub(super) const LONG_STATUS: &str = "pop3.response_too_long";
pub(super) const MANY_TRANSACTIONS: &str = "pop3.too_many_transactions";
pub(super) const UNKNOWN_COMMAND: &str = "pop3.unknown_command";

pub(super) const EVENTS: &[&str] =
    &[WRONG_ARGUMENTS, LONG_COMMAND, LONG_STATUS, MANY_TRANSACTIONS, UNKNOWN_COMMAND];
