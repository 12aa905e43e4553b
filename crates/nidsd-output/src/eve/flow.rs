//! The `flow`, `netflow` and `tcp` objects.

use nidsd_types::{Context, Direction, EndReason, FlowEnd, FlowStage, FlowSummary, TcpState, ip_protocol};

use super::endpoint::Endpoints;
use crate::json::Object;
use crate::text::{Hex, put};
use crate::time::EveTime;

const SYN: u8 = 0x02;

fn add_totals(object: &mut Object<'_>, Context { flow, .. }: &Context) {
    object.number("pkts_toserver", flow.packets[0]);
    object.number("pkts_toclient", flow.packets[1]);
    object.number("bytes_toserver", flow.bytes[0]);
    object.number("bytes_toclient", flow.bytes[1]);
    object.text("start", EveTime(flow.start));
}

/// The flow as an alert shows it. `src_ip` is the client here, even if the server's packet alerted.
pub(super) fn add_for_alert(object: &mut Object<'_>, context: &Context, endpoints: Endpoints) {
    add_totals(object, context);
    let ends = match context.direction {
        Direction::ToServer => [context.source, context.destination],
        Direction::ToClient => [context.destination, context.source],
    };
    endpoints.add_both(object, ends);
}

fn add_end(object: &mut Object<'_>, context: &Context) {
    object.text("end", EveTime(context.time));
    object.number("age", context.time.seconds().saturating_sub(context.flow.start.seconds()));
}

/// The members that both kinds of event have at their top level.
fn add_identity(event: &mut Object<'_>, summary: &FlowSummary) {
    if summary.is_unrecognised {
        event.text("app_proto", "failed");
    }
    summary.spi.inspect(|&spi| event.number("spi", spi));
}

fn add_transactions(object: &mut Object<'_>, summary: &FlowSummary) {
    if summary.transactions > 0 {
        object.number("tx_cnt", summary.transactions);
    }
}

/// The members of a `flow` event.
pub(super) fn add_flow(event: &mut Object<'_>, context: &Context, end: &FlowEnd) {
    let summary = &end.summary;
    if let Some((kind, code)) = summary.senders[1].icmp {
        event.number("response_icmp_type", kind);
        event.number("response_icmp_code", code);
    }
    add_identity(event, summary);
    summary.server_protocol.inspect(|protocol| event.text("app_proto_tc", protocol.name()));
    Object::write(event.key("flow"), |flow| {
        add_totals(flow, context);
        add_end(flow, context);
        let state = match end.stage {
            FlowStage::New => "new",
            FlowStage::Established => "established",
            FlowStage::Closed => "closed",
        };
        flow.text("state", state);
        let reason = match end.reason {
            EndReason::Timeout => "timeout",
            EndReason::Reused if context.protocol == ip_protocol::TCP => "tcp_reuse",
            EndReason::Reused | EndReason::Evicted => "forced",
            EndReason::Shutdown => "shutdown",
        };
        flow.text("reason", reason);
        flow.flag("alerted", end.has_alerted);
        if summary.is_elephant {
            flow.flag("elephant", true);
        }
        if summary.is_dropped || summary.is_passed {
            flow.text("action", if summary.is_dropped { "drop" } else { "pass" });
        }
        if summary.tcp_state.is_some() && summary.senders[0].tcp_flags & SYN == 0 {
            put!(flow.key("exception_policy"), r#"[{"target":"stream_midstream","policy":"ignore"}]"#);
        }
        add_transactions(flow, summary);
    });
    if context.protocol == ip_protocol::TCP {
        Object::write(event.key("tcp"), |tcp| add_connection(tcp, summary));
    }
}

/// The members of a `netflow` event.
pub(super) fn add_netflow(event: &mut Object<'_>, context: &Context, summary: &FlowSummary) {
    let way = context.direction.index();
    add_identity(event, summary);
    Object::write(event.key("netflow"), |flow| {
        flow.number("pkts", context.flow.packets[way]);
        flow.number("bytes", context.flow.bytes[way]);
        flow.text("start", EveTime(context.flow.start));
        add_end(flow, context);
        if let Some((least, greatest)) = summary.senders[way].hop_limits {
            flow.number("min_ttl", least);
            flow.number("max_ttl", greatest);
        }
        add_transactions(flow, summary);
    });
    if context.protocol == ip_protocol::TCP {
        Object::write(event.key("tcp"), |tcp| {
            tcp.text("tcp_flags", Hex(summary.senders[way].tcp_flags));
            add_flags(tcp, summary.senders[way].tcp_flags);
        });
    }
}

fn add_flags(tcp: &mut Object<'_>, flags: u8) {
    for (bit, name) in ["fin", "syn", "rst", "psh", "ack", "urg", "ecn", "cwr"].into_iter().enumerate() {
        if flags >> bit & 1 != 0 {
            tcp.flag(name, true);
        }
    }
}

fn add_connection(tcp: &mut Object<'_>, summary: &FlowSummary) {
    let [client, server] = summary.senders;
    tcp.text("tcp_flags", Hex(client.tcp_flags | server.tcp_flags));
    tcp.text("tcp_flags_ts", Hex(client.tcp_flags));
    tcp.text("tcp_flags_tc", Hex(server.tcp_flags));
    add_flags(tcp, client.tcp_flags | server.tcp_flags);
    let Some(state) = summary.tcp_state else { return };
    let state = match state {
        TcpState::SynSent => "syn_sent",
        TcpState::SynReceived => "syn_recv",
        TcpState::Established => "established",
        TcpState::FinWait1 => "fin_wait1",
        TcpState::FinWait2 => "fin_wait2",
        TcpState::TimeWait => "time_wait",
        TcpState::CloseWait => "close_wait",
        TcpState::LastAck => "last_ack",
        TcpState::Closed => "closed",
    };
    tcp.text("state", state);
    for (sender, gap, regions) in [(client, "ts_gap", "ts_max_regions"), (server, "tc_gap", "tc_max_regions")]
    {
        if sender.has_gap {
            tcp.flag(gap, true);
        }
        tcp.number(regions, 1 + u8::from(sender.has_distant_segment));
    }
}
