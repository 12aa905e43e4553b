//! The `anomaly` object.

use nidsd_types::{Anomaly, Context, Event, Layer, Origin, Violation, ip_protocol};

use crate::json::Object;

/// Suricata logs the anomalies of these protocols in capitals, and its users' filters expect that.
const IN_CAPITALS: [&str; 4] = ["dnp3", "http", "smtp", "tls"];
/// What stands before the name of an anomaly in telling the protocol.
const OF_DETECTION: &str = "applayer_";

/// Whether it is an anomaly in a stream's bytes whose receiver is heard. Suricata parses those when they are
/// acknowledged, and gives the event that packet's addresses.
pub(super) fn is_acknowledged(event: &Event) -> bool {
    let Event::Violation(context, Violation { layer: Layer::Application, .. }) = event else { return false };
    context.protocol == ip_protocol::TCP
        && context.origin != Origin::Timeout
        && context.flow.packets[context.direction.reverse().index()] > 0
}

#[cold]
pub(super) fn add_limit(object: &mut Object<'_>, Anomaly { counter, signature }: &Anomaly) {
    object.text("type", "limit");
    object.text("event", counter.name());
    object.string("reason", counter.blind_spot().unwrap_or_default());
    if let Some(signature) = signature {
        object.number("gid", signature.gid);
        object.number("signature_id", signature.sid);
    }
}

#[cold]
pub(super) fn add_violation(
    object: &mut Object<'_>,
    context: &Context,
    Violation { layer, name, .. }: &Violation,
) {
    match layer {
        Layer::Packet => {
            object.text("type", "decode");
            object.string("event", &["decoder.", name].concat());
        }
        Layer::Stream => {
            object.text("type", "stream");
            object.string("event", name);
        }
        Layer::Application => {
            let (protocol, name) = name.split_once('.').unwrap_or(("", name));
            let is_of_detection = name.starts_with(OF_DETECTION);
            context.app_protocol.inspect(|protocol| object.text("app_proto", protocol.name()));
            object.text("type", "applayer");
            match is_of_detection || IN_CAPITALS.contains(&protocol) {
                true => object.string("event", &name.to_ascii_uppercase()),
                false => object.string("event", name),
            }
            object.text("layer", if is_of_detection { "proto_detect" } else { "proto_parser" });
        }
    }
}
