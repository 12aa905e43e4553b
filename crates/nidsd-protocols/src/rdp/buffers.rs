//! The buffers of RDP. Suricata has no keywords for it, so they only serve the log.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    PACKET = internal(BOTH, &["rdp packet"], "a message of the connection sequence, from its X.224 header on");
    CERTIFICATES = internal(TO_CLIENT, &["rdp certificates"], "the body of the server's TLS Certificate message");
}
