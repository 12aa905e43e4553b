//! The `bittorrent_dht` event.

use std::net::SocketAddr;

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, MESSAGE};
use super::message::{Body, Message, Query, Response, nodes};
use crate::buffer::{self, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::write_hex;

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "bittorrent_dht", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A query, response or error of BitTorrent's DHT",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[MESSAGE]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let message = values.get(MESSAGE).and_then(Message::parse);
    hex(event, "transaction_id", message.as_ref().and_then(|message| message.transaction).or(Some(b"")));
    let Some(Message { version, body, .. }) = message else { return };
    hex(event, "client_version", version);
    match body {
        Body::Query(query) => {
            event.bytes("request_type", query.method.as_bytes());
            event.object("request", |request| write_query(&query, request));
        }
        Body::Response(response) => event.object("response", |object| write_response(&response, object)),
        Body::Error { code, text } => event.object("error", |error| {
            error.number("num", code.into());
            error.bytes("msg", text);
        }),
    }
}

fn write_query(query: &Query<'_>, object: &mut dyn RecordWriter) {
    hex(object, "id", Some(query.id));
    hex(object, "target", query.target);
    hex(object, "info_hash", query.info_hash);
    hex(object, "token", query.token);
    query.implied_port.inspect(|&is_implied| object.number("implied_port", is_implied.into()));
    query.port.inspect(|&port| object.number("port", port.into()));
}

fn write_response(response: &Response<'_>, object: &mut dyn RecordWriter) {
    hex(object, "id", Some(response.id));
    for (key, all) in [("nodes", nodes(response.nodes, 4)), ("nodes6", nodes(response.nodes6, 16))] {
        object.list(key, all, |list, (id, endpoint)| write_endpoint(Some(id), endpoint, list));
    }
    object.list("values", response.peers(), |list, endpoint| write_endpoint(None, endpoint, list));
    hex(object, "token", response.token);
}

fn write_endpoint(id: Option<&[u8]>, endpoint: SocketAddr, list: &mut dyn RecordWriter) {
    list.object("", |item| {
        hex(item, "id", id);
        item.address("ip", endpoint.ip());
        item.number("port", endpoint.port().into());
    });
}

fn hex(object: &mut dyn RecordWriter, key: &'static str, bytes: Option<&[u8]>) {
    if let Some(bytes) = bytes {
        let mut text = Vec::with_capacity(2 * bytes.len());
        write_hex(bytes, &mut text);
        object.bytes(key, &text);
    }
}
