//! The `flow` object.

use nidsd_types::{Context, Direction, EndReason, FlowEnd, FlowStage};

use super::endpoint::add_endpoint;
use crate::json::Object;
use crate::text::put;
use crate::time::EveTime;

fn add_totals(object: &mut Object<'_>, Context { flow, .. }: &Context) {
    object.number("pkts_toserver", flow.packets[0]);
    object.number("pkts_toclient", flow.packets[1]);
    object.number("bytes_toserver", flow.bytes[0]);
    object.number("bytes_toclient", flow.bytes[1]);
    object.text("start", EveTime(flow.start));
}

/// The flow as an alert shows it. `src_ip` is the client here, even if the server's packet alerted.
pub fn add_for_alert(object: &mut Object<'_>, context: &Context) {
    add_totals(object, context);
    let (client, server) = match context.direction {
        Direction::ToServer => (context.source, context.destination),
        Direction::ToClient => (context.destination, context.source),
    };
    add_endpoint(object, ["src_ip", "src_port"], client, context.protocol);
    add_endpoint(object, ["dest_ip", "dest_port"], server, context.protocol);
}

pub fn add_for_flow_end(object: &mut Object<'_>, context: &Context, end: &FlowEnd) {
    add_totals(object, context);
    object.text("end", EveTime(context.time));
    object.number("age", context.time.seconds().saturating_sub(context.flow.start.seconds()));
    let state = match end.stage {
        FlowStage::New => "new",
        FlowStage::Established => "established",
        FlowStage::Closed => "closed",
    };
    object.text("state", state);
    let reason = match end.reason {
        EndReason::Timeout => "timeout",
        EndReason::Reused => "tcp_reuse",
        EndReason::Evicted => "forced",
        EndReason::Shutdown => "shutdown",
    };
    object.text("reason", reason);
    put!(object.key("alerted"), if end.has_alerted { "true" } else { "false" });
}
