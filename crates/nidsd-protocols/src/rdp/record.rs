//! The `rdp` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, CERTIFICATES, PACKET};
use super::message::{
    CORE_DATA, Message, NEGOTIATION_FAILURE, NEGOTIATION_REQUEST, NEGOTIATION_RESPONSE, NETWORK_DATA,
    Negotiation, client_data,
};
use super::{client, tls};
use crate::buffer::{self, BufferSet};
use crate::reader::little_endian;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::write_hex;

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "rdp", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "One of the messages that start an RDP connection, or its server's certificates",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[PACKET]), BufferSet::of(&[PACKET, CERTIFICATES])],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

/// By bit, from the lowest.
const REQUEST_FLAGS: &[&str] = &[
    "restricted_admin_mode_required",
    "redirected_authentication_mode_required",
    "",
    "correlation_info_present",
];
const RESPONSE_FLAGS: &[&str] =
    &["extended_client_data", "dynvc_gfx", "", "restricted_admin", "redirected_authentication"];
const PROTOCOLS: [(u32, &str); 5] = [(0, "rdp"), (1, "ssl"), (2, "hybrid"), (4, "rds_tls"), (8, "hybrid_ex")];
/// From code 1 on.
const FAILURES: [&str; 6] = [
    "ssl required by server",
    "ssl not allowed by server",
    "ssl cert not on server",
    "inconsistent flags",
    "hybrid required by server",
    "ssl with user auth required by server",
];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    // Here Suricata counts from 1.
    event.transaction().inspect(|transaction| event.number("tx_id", transaction + 1));
    if let Some(body) = values.get(CERTIFICATES) {
        event.text("event_type", "tls_handshake");
        return event.list("x509_serials", tls::serials(body), |list, serial| write_serial(serial, list));
    }
    match values.get(PACKET).and_then(Message::parse) {
        Some(Message::InitialRequest { cookie, negotiation }) => {
            event.text("event_type", "initial_request");
            cookie.inspect(|cookie| event.bytes("cookie", cookie));
            if let Some(Negotiation { kind: NEGOTIATION_REQUEST, flags, .. }) = negotiation {
                write_flags("flags", flags.into(), REQUEST_FLAGS, event);
            }
        }
        Some(Message::InitialResponse(negotiation)) => {
            event.text("event_type", "initial_response");
            negotiation.inspect(|negotiation| write_answer(negotiation, event));
        }
        Some(Message::ConnectRequest(connect_initial)) => {
            event.text("event_type", "connect_request");
            if let Some(core) = client_data(connect_initial, CORE_DATA) {
                event.object("client", |object| client::write(core, object));
            }
            let channels = client_data(connect_initial, NETWORK_DATA).into_iter().flat_map(channels);
            event.list("channels", channels, |list, name| list.bytes("", name));
        }
        Some(Message::ConnectResponse) => event.text("event_type", "connect_response"),
        None => {}
    }
}

fn write_answer(&Negotiation { kind, flags, value }: &Negotiation, event: &mut dyn RecordWriter) {
    if kind == NEGOTIATION_RESPONSE {
        write_flags("server_supports", flags.into(), RESPONSE_FLAGS, event);
        PROTOCOLS.iter().filter(|row| row.0 == value).for_each(|(_, name)| event.text("protocol", name));
    } else if kind == NEGOTIATION_FAILURE {
        event.number("error_code", value.into());
        FAILURES.get((value as usize).wrapping_sub(1)).inspect(|reason| event.text("reason", reason));
    }
}

/// `names` go by bit, from the lowest. An empty one is left out.
pub(super) fn write_flags(key: &'static str, flags: usize, names: &[&str], object: &mut dyn RecordWriter) {
    let set = names.iter().enumerate().filter(|(bit, name)| flags >> bit & 1 != 0 && !name.is_empty());
    object.list(key, set, |list, (_, name)| list.text("", name));
}

/// In hex, as a number.
fn write_serial(serial: &[u8], list: &mut dyn RecordWriter) {
    let mut text = Vec::new();
    write_hex(serial, &mut text);
    let zeros = text.iter().take(text.len().saturating_sub(1)).take_while(|&&digit| digit == b'0').count();
    list.bytes("", &text[zeros..]);
}

/// The names of the virtual channels that the client asks for.
fn channels(network_data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let count = little_endian::<4>(network_data, 0).unwrap_or(0);
    let definitions = network_data.get(4..).unwrap_or_default().chunks_exact(12).take(count);
    definitions.filter_map(|definition| definition[..8].split(|&byte| byte == 0).next())
}
