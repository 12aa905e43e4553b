//! The buffers and anomalies of mDNS.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    QUERY_NAME = bytes(BOTH, &["mdns.queries.rrname"], "each question's name");
    ANSWER_NAME = bytes(BOTH, &["mdns.answers.rrname"], "each answer's name");
    AUTHORITY_NAME = bytes(BOTH, &["mdns.authorities.rrname"], "each authority record's name");
    ADDITIONAL_NAME = bytes(BOTH, &["mdns.additionals.rrname"], "each additional record's name");
    RESPONSE_NAME = bytes(BOTH, &["mdns.response.rrname"], "each name in a response, its records' targets too");
    MESSAGE = internal(BOTH, &["mdns message"], "the message as it was sent");
}

/// Each is one of DNS's, under this protocol's name.
pub(super) const EVENTS: &[&str] = &[
    "mdns.infinite_loop",
    "mdns.invalid_additionals",
    "mdns.invalid_authorities",
    "mdns.invalid_opcode",
    "mdns.malformed_data",
    "mdns.name_too_long",
    "mdns.too_many_labels",
    "mdns.z_flag_set",
];
