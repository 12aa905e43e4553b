//! The buffers and anomalies of RFB.

use crate::buffer::buffers;
use crate::common;

/// It stands for every result that has no other name.
pub(super) const UNKNOWN_RESULT: u32 = 3;
const RESULTS: &[(&str, u64)] =
    &[("ok", 0), ("fail", 1), ("too_many", 2), ("toomany", 2), ("unknown", UNKNOWN_RESULT as u64)];

buffers! {
    from common::END;
    NAME = bytes(TO_CLIENT, &["rfb.name"], "the desktop's name");
    SECURITY_TYPE = number(TO_SERVER, &["rfb.sectype"], "the security type, such as 1 for none or 2 for a password");
    SECURITY_RESULT = number(TO_CLIENT, &["rfb.secresult"],
        "the outcome of the login: `ok`, `fail`, `too_many` or `unknown`").named(RESULTS);
    SERVER_VERSION = internal(TO_CLIENT, &["rfb server version"], "the server's version, as in `003.008`");
    CLIENT_VERSION = internal(TO_SERVER, &["rfb client version"], "the client's");
    CHALLENGE = internal(TO_CLIENT, &["rfb challenge"], "the server's challenge");
    RESPONSE = internal(TO_SERVER, &["rfb response"], "the client's response to it");
    REASON = internal(TO_CLIENT, &["rfb reason"], "why the server refused");
    SHARED = internal(TO_SERVER, &["rfb shared"], "whether other clients may stay");
    SIZE = internal(TO_CLIENT, &["rfb size"], "the screen's width and height");
    PIXEL_FORMAT = internal(TO_CLIENT, &["rfb pixel format"], "its pixel format");
}

pub(super) const CONFUSED_STATE: &str = "rfb.confused_state";
pub(super) const MALFORMED_MESSAGE: &str = "rfb.malformed_message";
pub(super) const TOO_LONG_STRING: &str = "rfb.too_long_string";
pub(super) const UNIMPLEMENTED_SECURITY_TYPE: &str = "rfb.unimplemented_security_type";
pub(super) const UNKNOWN_SECURITY_RESULT: &str = "rfb.unknown_security_result";

pub(super) const EVENTS: &[&str] = &[
    CONFUSED_STATE,
    MALFORMED_MESSAGE,
    TOO_LONG_STRING,
    UNIMPLEMENTED_SECURITY_TYPE,
    UNKNOWN_SECURITY_RESULT,
];
