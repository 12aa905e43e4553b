//! Snort 3's `alert_json`: its default fields and those that its users commonly add.

use nidsd_types::ip_protocol::{ICMP, ICMPV6, TCP, UDP};
use nidsd_types::{Alert, AppProtocol, Direction};

use crate::json::Object;
use crate::protocol::Protocol;
use crate::source::Source;
use crate::text::{Base64, put};
use crate::time::SnortTime;

pub fn write(alert: &Alert, source: Source<'_>, out: &mut Vec<u8>) {
    Object::write(out, |event| {
        event.text("timestamp", SnortTime(alert.time));
        event.number("seconds", alert.time.seconds());
        event.number("pkt_num", alert.packet_number);
        if let Some(name) = source.interface.or(source.capture_file) {
            event.string("iface", name);
        }
        add_packet(event, alert);
        event.text("service", alert.app_protocol.map_or("unknown", AppProtocol::snort_name));

        let rule = &*alert.signature;
        put!(event.key("rule"), "\"", rule.gid, ":", rule.sid, ":", rule.rev, "\"");
        event.number("gid", rule.gid);
        event.number("sid", rule.sid);
        event.number("rev", rule.rev);
        event.string("msg", &rule.message);
        event.string("class", if rule.category.is_empty() { "none" } else { &rule.category });
        event.number("priority", rule.severity);
        let action = match alert.verdict.as_deref().filter(|_| alert.is_blocked) {
            Some(verdict) if verdict.reject.is_some() => "reject",
            Some(_) => "drop",
            None => "allow",
        };
        event.text("action", action);
        if let Some(evidence) = alert.evidence.as_ref().filter(|evidence| !evidence.payload.is_empty()) {
            event.text("b64_data", Base64(&evidence.payload));
        }
    });
}

fn add_packet(event: &mut Object<'_>, alert: &Alert) {
    let protocol = match alert.protocol {
        TCP => "TCP",
        UDP => "UDP",
        ICMP | ICMPV6 => "ICMP",
        _ => "IP",
    };
    event.text("proto", protocol);
    event.text("pkt_gen", if alert.is_reassembled { "stream_tcp" } else { "raw" });
    event.number("pkt_len", alert.packet_length);
    event.text("dir", if alert.direction == Direction::ToServer { "C2S" } else { "S2C" });
    for (end, [address, port, both]) in [
        (alert.source, ["src_addr", "src_port", "src_ap"]),
        (alert.destination, ["dst_addr", "dst_port", "dst_ap"]),
    ] {
        event.text(address, end.ip());
        if Protocol(alert.protocol).has_ports() {
            event.number(port, end.port());
        }
        event.text(both, end);
    }
    if let Some((kind, code)) = alert.icmp {
        event.number("icmp_type", kind);
        event.number("icmp_code", code);
    }
    event.number("vlan", alert.vlan.first().copied().unwrap_or(0));
}
