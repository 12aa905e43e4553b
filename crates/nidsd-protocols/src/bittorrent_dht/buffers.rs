//! The buffer and the anomaly of BitTorrent's DHT.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    MESSAGE = internal(BOTH, &["bittorrent-dht message"], "the whole message");
}

pub(super) const MALFORMED_PACKET: &str = "bittorrent-dht.malformed_packet";
