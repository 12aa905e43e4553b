//! An address and a port as members of an object.

use std::net::SocketAddr;

use crate::json::Object;
use crate::protocol::Protocol;

#[inline(always)]
pub(super) fn add_endpoint(
    object: &mut Object<'_>,
    [ip, port]: [&'static str; 2],
    end: SocketAddr,
    protocol: u8,
) {
    object.text(ip, end.ip());
    if Protocol(protocol).has_ports() {
        object.number(port, end.port());
    }
}
