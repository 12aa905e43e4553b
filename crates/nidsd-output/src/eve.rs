//! Suricata's EVE `alert` event.

use std::net::SocketAddr;
use std::sync::Arc;

use foldhash::HashMap;
use nidsd_types::{Alert, Direction, Signature, Target};

use crate::Source;
use crate::community_id::CommunityId;
use crate::escape::Quoted;
use crate::json::Object;
use crate::protocol::Protocol;
use crate::text::put;
use crate::time::EveTime;

pub fn write(alert: &Alert, source: Source<'_>, texts: &mut RuleTexts, out: &mut Vec<u8>) {
    Object::write(out, |event| {
        event.text("timestamp", EveTime(alert.time));
        event.number("flow_id", alert.flow_id);
        if let Some(interface) = source.interface {
            event.string("in_iface", interface);
        }
        if source.capture_file.is_some() {
            event.number("pcap_cnt", alert.packet_number);
        }
        event.text("event_type", "alert");
        add_packet(event, alert);
        event.text("community_id", CommunityId(alert));
        if let Some(transaction) = alert.transaction {
            event.number("tx_id", transaction);
        }
        Object::write(event.key("alert"), |rule| add_rule(rule, alert, texts));
        if let Some(protocol) = alert.app_protocol {
            event.text("app_proto", protocol.name());
        }
        event.text(
            "direction",
            if alert.direction == Direction::ToServer { "to_server" } else { "to_client" },
        );
        if let Some(path) = source.capture_file {
            event.string("pcap_filename", path);
        }
    });
}

fn add_packet(event: &mut Object<'_>, alert: &Alert) {
    if let Some((outer, inner)) = alert.vlan.split_first() {
        let out = event.key("vlan");
        put!(out, "[", *outer);
        inner.iter().for_each(|&id| put!(out, ",", id));
        put!(out, "]");
    }
    add_endpoint(event, ["src_ip", "src_port"], alert.source, alert.protocol);
    add_endpoint(event, ["dest_ip", "dest_port"], alert.destination, alert.protocol);
    event.text("proto", Protocol(alert.protocol));
    event.number("ip_v", if alert.source.is_ipv4() { 4_u8 } else { 6 });
    if let Some((kind, code)) = alert.icmp {
        event.number("icmp_type", kind);
        event.number("icmp_code", code);
    }
}

#[inline]
fn add_endpoint(object: &mut Object<'_>, [ip, port]: [&'static str; 2], end: SocketAddr, protocol: u8) {
    object.text(ip, end.ip());
    if Protocol(protocol).has_ports() {
        object.number(port, end.port());
    }
}

/// The members that are the same in all of a rule's alerts, by the address of its signature. Holding the
/// signature keeps that address from being reused.
#[derive(Default)]
pub struct RuleTexts(HashMap<usize, (Arc<Signature>, Box<[u8]>)>);

impl RuleTexts {
    fn of(&mut self, signature: &Arc<Signature>) -> &[u8] {
        let describe = || {
            let mut text = Vec::new();
            Object::write(&mut text, |rule| add_signature(rule, signature));
            (signature.clone(), text[1..text.len() - 1].into())
        };
        &self.0.entry(Arc::as_ptr(signature).addr()).or_insert_with(describe).1
    }
}

fn add_signature(rule: &mut Object<'_>, signature: &Signature) {
    rule.text("action", "allowed");
    rule.number("gid", signature.gid);
    rule.number("signature_id", signature.sid);
    rule.number("rev", signature.rev);
    rule.string("signature", &signature.message);
    rule.string("category", &signature.category);
    rule.number("severity", signature.severity);
    add_metadata(rule, signature);
}

fn add_rule(rule: &mut Object<'_>, alert: &Alert, texts: &mut RuleTexts) {
    rule.members(texts.of(&alert.signature));
    if let Some(target) = alert.signature.target {
        let (attacker, victim) = match target {
            Target::Source => (alert.destination, alert.source),
            Target::Destination => (alert.source, alert.destination),
        };
        for (key, end) in [("source", attacker), ("target", victim)] {
            Object::write(rule.key(key), |object| add_endpoint(object, ["ip", "port"], end, alert.protocol));
        }
    }
}

/// A rule may repeat a key, so each key takes an array.
fn add_metadata(rule: &mut Object<'_>, signature: &Signature) {
    let mut entries: Vec<_> = signature.metadata().collect();
    if entries.is_empty() {
        return;
    }
    entries.sort_by_key(|&(key, _)| key);
    let out = rule.key("metadata");
    let mut previous = None;
    for (key, value) in entries {
        match previous.replace(key) {
            None => put!(out, "{", Quoted(key), ":["),
            Some(previous) if previous == key => put!(out, ","),
            Some(_) => put!(out, "],", Quoted(key), ":["),
        }
        put!(out, Quoted(value));
    }
    put!(out, "]}");
}
