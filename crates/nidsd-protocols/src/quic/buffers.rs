//! The buffers that are QUIC's own, besides TLS's fingerprints.

use crate::buffer::buffers;
use crate::tls;

buffers! {
    from tls::buffers::END;
    SNI = bytes(TO_SERVER, &["quic.sni"], "the server name in the client's hello");
    VERSION = bytes(BOTH, &["quic.version"], "the four bytes of the version");
}
