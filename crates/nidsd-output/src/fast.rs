//! The line of Suricata's `fast.log`, and under it any matched bytes.

use std::net::SocketAddr;

use nidsd_types::{Alert, Excerpt};

use crate::escape::Printable;
use crate::protocol::Protocol;
use crate::text::put;
use crate::time::FastTime;

const PLAIN: &str = "\x1b[0m";
const FAINT: &str = "\x1b[2m";
const INVERSE: &str = "\x1b[7m";
const CYAN: &str = "\x1b[36m";
/// Bold red, bold yellow and bold, for priorities 1, 2 and the rest.
const PRIORITY_COLOURS: [&str; 3] = ["\x1b[1;31m", "\x1b[1;33m", "\x1b[1m"];

pub fn write(alert: &Alert, is_coloured: bool, out: &mut Vec<u8>) {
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
    let paint = |colour| if is_coloured { colour } else { "" };
    let (plain, faint) = (paint(PLAIN), paint(FAINT));
    let priority_colour = paint(PRIORITY_COLOURS[usize::from(rule.severity.clamp(1, 3) - 1)]);
    put!(
        out,
        faint,
        FastTime(alert.time),
        if alert.is_blocked { "  [Drop] [**] " } else { "  [**] " },
        plain,
        "[",
        rule.gid,
        ":",
        rule.sid,
        ":",
        rule.rev,
        "] "
    );
    put!(
        out,
        priority_colour,
        Printable(&rule.message),
        plain,
        faint,
        " [**] [Classification: ",
        Printable(category),
        "] "
    );
    put!(out, "[Priority: ", rule.severity, "] ", plain, "{", Protocol(alert.protocol), "} ");
    put!(out, paint(CYAN), source, plain, " -> ", paint(CYAN), destination, plain);

    for excerpt @ Excerpt { buffer, bytes, matched, .. } in
        alert.evidence.iter().flat_map(|evidence| &evidence.excerpts)
    {
        let marks = match is_coloured {
            _ if matched.is_empty() => ["", ""],
            true => [INVERSE, PLAIN],
            false => ["\u{ab}", "\u{bb}"],
        };
        put!(out, "\n    ", faint, *buffer, ": ", plain);
        let parts = [&bytes[..matched.start], &bytes[matched.clone()], &bytes[matched.end..]];
        for (part, mark) in parts.into_iter().zip([marks[0], marks[1], ""]) {
            put!(out, Printable(&part.escape_ascii().to_string()), mark);
        }
        if excerpt.is_truncated() {
            put!(out, faint, "... (", excerpt.length as u64, " bytes matched)", plain);
        }
    }
}
