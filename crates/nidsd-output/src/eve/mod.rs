//! Suricata's EVE events.

mod alert;
mod anomaly;
mod choices;
mod endpoint;
mod flow;
mod forwarded;
mod matches;
mod packet;
mod record;
mod variables;
mod verdict;

use std::net::SocketAddr;
use std::sync::Arc;

use nidsd_types::{Alert, Context, Counters, Direction, Dropped, Event, Signature, Timestamp};

use crate::community_id::CommunityId;
use crate::json::Object;
use crate::protocol::Protocol;
use crate::source::Source;
use crate::stats::stats_json;
use crate::style::Style;
use crate::text::put;
use crate::time::EveTime;
use alert::SignatureCache;
use choices::Choices;
use endpoint::{Address, Endpoints};
use record::{Surroundings, Wishes};

/// Writes one output's events.
pub struct Eve {
    choices: Choices,
    signatures: SignatureCache,
    /// The event's record. It is written first, since it has a say in whether there is an event.
    record: Vec<u8>,
}

impl Eve {
    pub fn new(style: &Style) -> Self {
        Self {
            choices: Choices::new(&style.options),
            signatures: SignatureCache::default(),
            record: Vec::new(),
        }
    }

    #[inline]
    pub fn prefetch(&self, signature: &Arc<Signature>) {
        self.signatures.prefetch(signature);
    }

    pub fn forget_rules(&mut self) {
        self.signatures = SignatureCache::default();
    }

    /// Appends the event's lines: one as a rule, but the options may leave it out, and a record may make several.
    pub fn write(&mut self, event: &Event, source: Source<'_>, style: &Style, out: &mut Vec<u8>) {
        let (context, shortens_ipv6) = (event.context(), self.choices.shortens_ipv6);
        let record = match event {
            Event::Anomaly(..) if !self.choices.limits => return,
            Event::Violation(_, violation) if !self.choices.logs_violations_in(violation.layer) => return,
            Event::Drop(_, dropped) if !self.choices.drop.every_packet && !dropped.is_first => return,
            Event::Alert(_) if !self.choices.alert.transaction => None,
            _ => context.record.as_ref(),
        };
        for index in 0.. {
            let around = Surroundings { style, shortens_ipv6, event_type: event.kind(), context, index };
            self.record.clear();
            let wishes = record.map(|record| {
                put!(&mut self.record, "\"", record.name(), "\":");
                record::write(record, around, &mut self.record)
            });
            let Wishes { is_skipped, is_repeated, direction } =
                wishes.filter(|_| matches!(event, Event::Transaction(_))).unwrap_or_default();
            if !is_skipped {
                let is_reversed = direction.is_some_and(|direction| direction != context.direction)
                    || (self.choices.violations_from_receiver && anomaly::is_acknowledged(event));
                Object::write(out, |object| {
                    self.add_head(object, event, source, is_reversed);
                    self.add_body(object, event, around);
                    if let Some(path) = source.capture_file.filter(|_| self.choices.capture_file) {
                        object.string("pcap_filename", path);
                    }
                    add_host(object, style);
                });
                out.push(b'\n');
            }
            if !is_repeated {
                return;
            }
        }
    }

    /// The members that events of every kind have.
    fn add_head(&self, object: &mut Object<'_>, event: &Event, source: Source<'_>, is_reversed: bool) {
        let (context, choices) = (event.context(), &self.choices);
        let is_of_packet = !matches!(event, Event::Flow(..) | Event::Netflow(..));
        object.text("timestamp", EveTime(context.time));
        if context.has_flow {
            object.number("flow_id", context.flow_id);
        }
        if let Some(interface) = source.interface {
            object.string("in_iface", interface);
        }
        if source.capture_file.is_some() && is_of_packet {
            object.number("pcap_cnt", context.packet_number);
        }
        object.text("event_type", event.kind());
        object.list("vlan", &context.vlan, |out, &id| put!(out, id));
        if context.has_flow {
            let mut ends = self.ends(event);
            ends.rotate_left(is_reversed.into());
            self.endpoints(context).add_both(object, ends);
            object.text("proto", Protocol(context.protocol));
            object.number("ip_v", if context.source.is_ipv4() { 4_u8 } else { 6 });
        }
        if let Some((kind, code)) = context.icmp {
            object.number("icmp_type", kind);
            object.number("icmp_code", code);
        }
        if is_of_packet {
            object.text("pkt_src", packet::origin(context));
        }
        if let Some(ether) = context.ether.as_deref().filter(|_| choices.ethernet) {
            Object::write(object.key("ether"), |object| packet::add_ether(object, ether, is_reversed));
        }
        if !context.variables.is_empty() && (choices.variables || matches!(event, Event::Metadata(_))) {
            variables::add_variables(object, &context.variables);
        }
        if let Some(seed) = choices.community_seed.filter(|_| context.has_flow) {
            object.text("community_id", CommunityId(context, seed));
        }
        if let Some(transaction) = context.transaction {
            object.number("tx_id", transaction);
        }
    }

    fn endpoints(&self, context: &Context) -> Endpoints {
        Endpoints { protocol: context.protocol, shortens_ipv6: self.choices.shortens_ipv6 }
    }

    /// The sender and the receiver, with the client behind a proxy in the proxy's place if that is asked for.
    #[inline]
    fn ends(&self, event: &Event) -> [SocketAddr; 2] {
        let context = event.context();
        let mut ends = [context.source, context.destination];
        let forwarded_for = if let Event::Alert(_) = event {
            &self.choices.alert.forwarded_for
        } else {
            &self.choices.forwarded_for
        };
        if let Some(forwarded_for) = forwarded_for.as_ref().filter(|it| it.overwrites)
            && let Some(client) = context.record.as_ref().and_then(|record| forwarded_for.client(record))
        {
            ends[context.direction.index()].set_ip(client);
        }
        ends
    }

    fn add_body(&mut self, object: &mut Object<'_>, event: &Event, around: Surroundings<'_>) {
        let context = around.context;
        if let Event::Alert(alert) = event {
            Object::write(object.key("alert"), |rule| self.add_rule(rule, alert));
        }
        object.members(&self.record);
        context.app_protocol.inspect(|protocol| object.text("app_proto", protocol.name()));
        context.original_protocol.inspect(|protocol| object.text("app_proto_orig", protocol.name()));
        match event {
            Event::Alert(alert) => self.add_circumstances(object, alert, around),
            Event::Transaction(_) | Event::Metadata(_) => {}
            Event::File(_, file) => _ = record::write(file, around, object.key("fileinfo")),
            Event::Flow(_, end) => flow::add_flow(object, context, end),
            Event::Netflow(_, end) => flow::add_netflow(object, context, &end.summary),
            Event::Anomaly(_, limit) => {
                Object::write(object.key("anomaly"), |it| anomaly::add_limit(it, limit))
            }
            Event::Violation(_, violation) => {
                Object::write(object.key("anomaly"), |it| anomaly::add_violation(it, context, violation));
                if let Some((link, frame)) =
                    violation.packet.as_ref().filter(|_| self.choices.violating_frames)
                {
                    packet::add_frame(object, *link, frame);
                }
            }
            Event::Arp(_, arp) => Object::write(object.key("arp"), |it| packet::add_arp(it, arp)),
            Event::Packet(_, link, frame) => packet::add_frame(object, *link, frame),
            Event::Drop(_, dropped) => self.add_drop(object, dropped, context),
        }
    }

    fn add_drop(&mut self, object: &mut Object<'_>, dropped: &Dropped, context: &Context) {
        add_direction(object, context);
        Object::write(object.key("drop"), |it| verdict::add_drop(it, dropped, context));
        if self.choices.drop.verdict {
            Object::write(object.key("verdict"), |it| {
                verdict::add_verdict(it, dropped.verdict, false, context)
            });
        }
        if let Some(signature) = dropped.signature.as_ref().filter(|_| self.choices.drop.alerts) {
            Object::write(object.key("alert"), |rule| {
                rule.text("action", "blocked");
                rule.members(self.signatures.of(signature, &self.choices.alert));
            });
        }
    }

    fn add_rule(&mut self, rule: &mut Object<'_>, alert: &Alert) {
        let (endpoints, choices) = (self.endpoints(alert), &self.choices.alert);
        rule.text("action", if alert.is_blocked { "blocked" } else { "allowed" });
        rule.members(self.signatures.of(&alert.signature, choices));
        alert::add_match(rule, alert, endpoints);
        if let Some(forwarded_for) = choices.forwarded_for.as_ref().filter(|it| !it.overwrites)
            && let Some(client) = alert.record.as_ref().and_then(|record| forwarded_for.client(record))
        {
            rule.text("xff", Address(client, endpoints.shortens_ipv6));
        }
    }

    /// What an alert has after its transaction.
    fn add_circumstances(&self, object: &mut Object<'_>, alert: &Alert, around: Surroundings<'_>) {
        let choices = &self.choices.alert;
        if let Some(evidence) = alert.evidence.as_ref().filter(|_| choices.transaction) {
            object.list("files", &evidence.files, |out, file| _ = record::write(file, around, out));
        }
        add_direction(object, alert);
        if alert.has_flow && choices.flow {
            Object::write(object.key("flow"), |flow| flow::add_for_alert(flow, alert, self.endpoints(alert)));
        }
        if let Some(tunnel) = &alert.tunnel {
            Object::write(object.key("tunnel"), |it| packet::add_tunnel(it, tunnel, around.shortens_ipv6));
        }
        if choices.verdict.unwrap_or(alert.verdict.is_some()) {
            let verdict = alert.verdict.as_deref().copied().unwrap_or_default();
            Object::write(object.key("verdict"), |it| {
                verdict::add_verdict(it, verdict, alert.is_passed, alert)
            });
        }
        if let Some(evidence) = &alert.evidence {
            evidence.frame.iter().for_each(|frame| _ = record::write(frame, around, object.key("frame")));
            alert::add_evidence(object, evidence, alert.is_reassembled, choices);
        }
    }
}

pub fn write_stats(time: Timestamp, uptime: u64, counters: &Counters, style: &Style, out: &mut Vec<u8>) {
    Object::write(out, |object| {
        object.text("timestamp", EveTime(time));
        object.text("event_type", "stats");
        object.key("stats").extend(stats_json(counters, uptime).to_string().bytes());
        add_host(object, style);
    });
}

fn add_direction(object: &mut Object<'_>, context: &Context) {
    if context.has_flow {
        let is_to_server = context.direction == Direction::ToServer;
        object.text("direction", if is_to_server { "to_server" } else { "to_client" });
    }
}

fn add_host(object: &mut Object<'_>, style: &Style) {
    if let Some(host) = &style.host {
        object.string("host", host);
    }
}
