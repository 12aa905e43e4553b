//! The `mqtt` event, which has an object for each type of packet in its transaction.

use nidsd_types::{Direction, RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, CONNECT_FLAG_NAMES, CONTEXT, PACKET, TYPES};
use super::packet::*;
use super::properties::{MOST_PROPERTIES, Properties, Value};
use crate::buffer::{self, BufferSet};
use crate::log_option::LogOption;
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "mqtt", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An MQTT packet with its acknowledgements",
    span: RecordSpan::InterleavedExchange,
    buffers: [BufferSet::of(&[CONTEXT, PACKET]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

pub(super) const OPTIONS: &[LogOption] = &[
    LogOption::flag("passwords", "Keeps `password` and `authentication_data`, in alerts too")
        .in_suricata("yes"),
    LogOption::flag(
        "bare-disconnect-as-0",
        "Gives the `reason_code` 0 for a DISCONNECT that ends with its code",
    )
    .in_suricata("yes"),
    LogOption::number(
        "string-log-limit",
        u32::MAX as u64,
        "The most bytes that are shown of a topic or a message. By default 1 KiB, and 0 is no limit",
    ),
];

/// Of the topics or the codes in one packet.
const MOST_LISTED: usize = 1024;

/// What the options choose.
#[derive(Clone, Copy)]
struct Style {
    shows_secrets: bool,
    longest_text: usize,
}

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let options = event.options();
    let longest_text = match options.number("string-log-limit").unwrap_or(1024) {
        0 => usize::MAX,
        limit => limit as usize,
    };
    let style = Style { shows_secrets: options.is_on("passwords"), longest_text };
    if values.first(CONTEXT).is_some_and(|context| context.starts_with(&[Direction::ToClient.index() as u8]))
    {
        event.set_direction(Direction::ToClient);
    }
    // A packet that is sent again would repeat its key.
    let mut is_done = [false; TYPES.len()];
    for (context, bytes) in values.all(CONTEXT).zip(values.all(PACKET)) {
        let (&[_, version], Some(header)) = (context, Header::parse(bytes)) else { continue };
        let (kind, is_cut) = (usize::from(header.kind), bytes.len() < header.length());
        let is_bare =
            (header.kind, header.remaining) == (DISCONNECT, 1) && options.is_on("bare-disconnect-as-0");
        let packet = Packet::parse(header, if is_bare { &[] } else { &bytes[header.size..] }, version);
        if header.kind == UNASSIGNED
            || (packet.is_none() && !is_cut)
            || std::mem::replace(&mut is_done[kind], true)
        {
            continue;
        }
        event.object(TYPES[kind].0, |object| {
            object.number("qos", header.qos().into());
            object.flag("retain", header.flags & RETAIN != 0);
            object.flag("dup", header.flags & DUPLICATE != 0);
            match packet.filter(|_| !is_cut) {
                Some(packet) => style.add_packet(header.kind, packet, object),
                None => {
                    object.flag("truncated", true);
                    object.number("skipped_length", header.length() as u64);
                }
            }
        });
    }
}

impl Style {
    fn add_text(self, key: &'static str, text: &[u8], object: &mut dyn RecordWriter) {
        match text.split_at_checked(self.longest_text) {
            Some((shown, rest @ [_, ..])) => {
                let note = format!(
                    "[truncated {} additional byte{}]",
                    rest.len(),
                    ["", "s"][usize::from(rest.len() > 1)]
                );
                object.bytes(key, &[shown, note.as_bytes()].concat());
            }
            _ => object.bytes(key, text),
        }
    }

    fn add_packet(
        self,
        kind: u8,
        Packet { id, properties, body }: Packet<'_>,
        object: &mut dyn RecordWriter,
    ) {
        id.inspect(|&id| object.number("message_id", id.into()));
        match body {
            Body::Connect(connect) => self.add_connect(&connect, object),
            Body::Connected { has_session, code } => {
                object.flag("session_present", has_session);
                object.number("return_code", code.into());
            }
            Body::Publish { topic, message } => {
                self.add_text("topic", topic, object);
                self.add_text("message", message, object);
            }
            Body::Filters(filters) => {
                object.list("topics", filters.take(MOST_LISTED), |list, (topic, options)| match kind {
                    SUBSCRIBE => list.object("", |entry| {
                        self.add_text("topic", topic, entry);
                        entry.number("qos", options.into());
                    }),
                    _ => self.add_text("", topic, list),
                })
            }
            Body::Codes(codes) if matches!(kind, SUBACK | UNSUBACK) => {
                let key = if kind == SUBACK { "qos_granted" } else { "reason_codes" };
                object.list(key, codes.iter().take(MOST_LISTED), |list, &code| list.number("", code.into()));
            }
            Body::Codes(codes) => codes.iter().for_each(|&code| object.number("reason_code", code.into())),
        }
        self.add_properties(properties, object);
    }

    fn add_connect(self, connect: &Connect<'_>, object: &mut dyn RecordWriter) {
        self.add_text("protocol_string", connect.protocol, object);
        object.number("protocol_version", connect.version.into());
        self.add_text("client_id", connect.client, object);
        object.object("flags", |flags| {
            CONNECT_FLAG_NAMES.iter().for_each(|&(name, bit)| flags.flag(name, connect.flags & bit != 0))
        });
        connect.user.inspect(|user| self.add_text("username", user, object));
        connect
            .password
            .filter(|_| self.shows_secrets)
            .inspect(|secret| self.add_text("password", secret, object));
        if let Some(will) = &connect.will {
            object.object("will", |object| {
                self.add_text("topic", will.topic, object);
                self.add_text("message", will.message, object);
                self.add_properties(will.properties, object);
            });
        }
    }

    fn add_properties(self, bytes: &[u8], packet: &mut dyn RecordWriter) {
        if bytes.is_empty() {
            return;
        }
        packet.object("properties", |object| {
            let (mut keys, mut pairs) = (Vec::new(), Vec::new());
            for (key, value) in Properties(bytes).take(MOST_PROPERTIES) {
                let is_new = !keys.contains(&key);
                keys.extend(is_new.then_some(key));
                match value {
                    Value::Pair(name, text) => pairs.push((name, text)),
                    Value::Number(number) if is_new => object.number(key, number as u64),
                    Value::Text(text) if is_new => self.add_text(key, text, object),
                    Value::Secret(text) if is_new && self.shows_secrets => self.add_text(key, text, object),
                    _ => {}
                }
            }
            object.list("user_properties", pairs, |list, (name, text)| {
                list.object("", |pair| {
                    self.add_text("key", name, pair);
                    self.add_text("value", text, pair);
                })
            });
        });
    }
}
