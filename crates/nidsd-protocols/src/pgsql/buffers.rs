//! The buffers and anomalies of PostgreSQL.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    QUERY = bytes(TO_SERVER, &["pgsql.query"], "the text of each query, simple or prepared").telling(7, 60);
    REQUEST = internal(TO_SERVER, &["pgsql request"], "each message of the client's that events show");
    RESPONSE = internal(TO_CLIENT, &["pgsql response"], "each message of the server's that events show");
    ROWS = internal(TO_CLIENT, &["pgsql rows"], "how many rows a command gave, and the size of their values");
    COPIED_IN = internal(TO_SERVER, &["pgsql copied in"], "how many messages a COPY sent, and their size");
    COPIED_OUT = internal(TO_CLIENT, &["pgsql copied out"], "the same for a COPY to the client");
}

pub(super) const INVALID_LENGTH: &str = "pgsql.invalid_length";
pub(super) const MALFORMED_REQUEST: &str = "pgsql.malformed_request";
pub(super) const MALFORMED_RESPONSE: &str = "pgsql.malformed_response";
pub(super) const MANY_RESPONSES: &str = "pgsql.too_many_responses";
pub(super) const MANY_TRANSACTIONS: &str = "pgsql.too_many_transactions";

pub(super) const EVENTS: &[&str] =
    &[INVALID_LENGTH, MALFORMED_REQUEST, MALFORMED_RESPONSE, MANY_RESPONSES, MANY_TRANSACTIONS];
