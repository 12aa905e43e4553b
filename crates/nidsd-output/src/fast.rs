//! The line of Suricata's `fast.log`.

use std::net::SocketAddr;

use nidsd_types::Alert;

use crate::escape::Printable;
use crate::protocol::Protocol;
use crate::text::put;
use crate::time::FastTime;

pub fn write(alert: &Alert, out: &mut Vec<u8>) {
    let rule = &*alert.signature;
    // Log parsers expect the field, and know Suricata's word for an absent class.
    let category = if rule.category.is_empty() { "(null)" } else { &rule.category };
    // An ICMP type and code take the places of the ports.
    let (source, destination) = alert.icmp.map_or((alert.source, alert.destination), |(kind, code)| {
        (
            SocketAddr::new(alert.source.ip(), kind.into()),
            SocketAddr::new(alert.destination.ip(), code.into()),
        )
    });
    put!(out, FastTime(alert.time), "  [**] [", rule.gid, ":", rule.sid, ":", rule.rev, "] ");
    put!(out, Printable(&rule.message), " [**] [Classification: ", Printable(category), "] ");
    put!(
        out,
        "[Priority: ",
        rule.severity,
        "] {",
        Protocol(alert.protocol),
        "} ",
        source,
        " -> ",
        destination
    );
}
