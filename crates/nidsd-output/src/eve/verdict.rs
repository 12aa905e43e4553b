//! The `verdict` and `drop` objects.

use nidsd_types::{Context, Direction, Dropped, Reject, Verdict, ip_protocol};

use crate::json::Object;
use crate::text::put;

const TCP_FLAGS: [(&str, u8); 6] = [("syn", 1), ("ack", 4), ("psh", 3), ("rst", 2), ("urg", 5), ("fin", 0)];

pub(super) fn add_verdict(object: &mut Object<'_>, verdict: Verdict, is_passed: bool, context: &Context) {
    let action = match verdict.drop {
        Some(_) => "drop",
        None if is_passed => "pass",
        None => "alert",
    };
    object.text("action", action);
    let Some(reject) = verdict.reject else { return };
    let target = match (reject, context.direction) {
        (Reject::Both, _) => "both",
        (Reject::Sender, Direction::ToServer) | (Reject::Receiver, Direction::ToClient) => "to_client",
        _ => "to_server",
    };
    object.text("reject-target", target);
    let means = if context.protocol == ip_protocol::TCP { "tcp-reset" } else { "icmp-prohib" };
    put!(object.key("reject"), "[\"", means, "\"]");
}

/// The big-endian number in the first `length` bytes from `at`, or 0 if the header is too short.
fn number(header: &[u8], at: usize, length: usize) -> u32 {
    header.iter().skip(at).take(length).fold(0, |number, &byte| number << 8 | u32::from(byte))
}

pub(super) fn add_drop(object: &mut Object<'_>, dropped: &Dropped, context: &Context) {
    let [ip, transport] = &dropped.headers;
    let mut add = |header: &[u8], fields: &[(&'static str, usize, usize)]| {
        fields.iter().for_each(|&(key, at, length)| object.number(key, number(header, at, length)));
    };
    match number(ip, 0, 1) >> 4 {
        4 => add(ip, &[("len", 2, 2), ("tos", 1, 1), ("ttl", 8, 1), ("ipid", 4, 2)]),
        6 => add(ip, &[("len", 4, 2), ("hoplimit", 7, 1)]),
        _ => {}
    }
    match context.protocol {
        _ if transport.is_empty() => {}
        ip_protocol::TCP => {
            add(transport, &[("tcpseq", 4, 4), ("tcpack", 8, 4), ("tcpwin", 14, 2), ("tcpurgp", 18, 2)]);
            TCP_FLAGS
                .into_iter()
                .for_each(|(key, bit)| object.flag(key, number(transport, 13, 1) >> bit & 1 != 0));
            object.number("tcpres", number(transport, 12, 1) & 0xf);
        }
        ip_protocol::UDP => add(transport, &[("udplen", 4, 2)]),
        ip_protocol::ICMP | ip_protocol::ICMPV6 => add(transport, &[("icmp_id", 4, 2), ("icmp_seq", 6, 2)]),
        _ => {}
    }
    if number(ip, 0, 1) >> 4 == 6 {
        object.number("tc", number(ip, 0, 2) >> 4 & 0xff);
        object.number("flowlbl", number(ip, 0, 4) & 0xf_ffff);
    }
    dropped.verdict.drop.inspect(|reason| object.text("reason", reason.name()));
}
