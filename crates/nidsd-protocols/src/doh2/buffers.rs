//! What a DNS message has of the request that carried it, besides the buffers of DNS.

use crate::buffer::buffers;
use crate::dns;

buffers! {
    from dns::buffers::END;
    METHOD = internal(TO_SERVER, &["doh2 method"], "the request's method");
    RAW_URI = internal(TO_SERVER, &["doh2 raw uri"], "the request's target as it was sent");
    URI = internal(TO_SERVER, &["doh2 uri"], "the same, percent-decoded");
    HOST = internal(TO_SERVER, &["doh2 host"], "the host, in lower case and without its port");
    USER_AGENT = internal(TO_SERVER, &["doh2 user agent"], "the `User-Agent` header");
}
