//! The `enip` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, REQUEST, RESPONSE};
use super::cip::{Cip, Head};
use super::message::{Identity, Item, Message};
use super::names::{self, Names};
use crate::buffer::{self, BufferSet, name_of};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "enip", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An EtherNet/IP request and its response",
    span: RecordSpan::InterleavedExchange,
    buffers: [BufferSet::of(&[REQUEST]), BufferSet::of(&[RESPONSE])],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

const CONNECTION_FAILURE: u8 = 1;

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    for (key, buffer) in [("request", REQUEST), ("response", RESPONSE)] {
        if let Some(message) = values.get(buffer).and_then(Message::parse) {
            event.object(key, |event| add_message(event, &message));
        }
    }
}

fn add_name(event: &mut dyn RecordWriter, key: &'static str, names: Names, code: impl Into<u64>) {
    let code = code.into();
    match name_of(names, code) {
        Some(name) => event.text(key, name),
        None => event.text(key, format_args!("unknown-{code}")),
    }
}

fn add_message(event: &mut dyn RecordWriter, message: &Message<'_>) {
    add_name(event, "command", names::COMMANDS, message.command);
    add_name(event, "status", names::STATUSES, message.status);
    if message.options != 0 {
        event.number("options", message.options.into());
    }
    // An object can't hold a key twice, so it shows the first item that has anything to say.
    let mut first = None;
    message.read_items(|item, _| first = first.take().or(Some(item).filter(|it| !matches!(it, Item::Other))));
    match first {
        Some(Item::Session(version, options)) => event.object("register_session", |event| {
            event.number("protocol_version", version.into());
            event.number("options", options.into());
        }),
        Some(Item::Identity(identity)) => event.object("identity", |event| add_identity(event, &identity)),
        Some(Item::Service { version, capabilities, name }) => event.object("list_services", |event| {
            event.number("protocol_version", version.into());
            event.number("capabilities", capabilities.into());
            event.bytes("service_name", name);
        }),
        Some(Item::Cip(bytes)) if let Some(cip) = Cip::parse(bytes) => event.object("cip", |event| {
            add_cip(event, &cip);
            let bundled = cip.bundled().filter_map(Cip::parse);
            event.list("multiple", bundled, |list, inner| list.object("", |event| add_cip(event, &inner)));
        }),
        _ => {}
    }
}

fn add_identity(event: &mut dyn RecordWriter, identity: &Identity<'_>) {
    let [major, minor] = identity.revision;
    event.number("protocol_version", identity.version.into());
    event.text("revision", format_args!("{major}.{minor}"));
    add_name(event, "vendor_id", names::VENDORS, identity.vendor);
    add_name(event, "device_type", names::DEVICE_TYPES, identity.device_type);
    event.number("product_code", identity.product_code.into());
    event.number("status", identity.status.into());
    event.number("serial", identity.serial.into());
    event.bytes("product_name", identity.product_name);
    event.number("state", identity.state.into());
}

fn add_cip(event: &mut dyn RecordWriter, cip: &Cip<'_>) {
    add_name(event, "service", names::SERVICES, cip.service);
    match cip.head {
        Head::Request(path) => {
            event.list("path", path.segments(), |list, (kind, value)| {
                list.object("", |event| {
                    add_name(event, "segment_type", names::SEGMENTS, kind);
                    event.number("value", value.into());
                });
            });
            cip.class().inspect(|&class| add_name(event, "class_name", names::CLASSES, class));
        }
        Head::Response { status, extended } => {
            add_name(event, "status", names::CIP_STATUSES, status);
            let Some(&first) = extended.first_chunk() else { return };
            event.text("status_extended", hex::encode(extended));
            let meaning = name_of(names::CONNECTION_FAILURES, u16::from_le_bytes(first));
            meaning
                .filter(|_| status == CONNECTION_FAILURE)
                .inspect(|it| event.text("status_extended_meaning", it));
        }
    }
}
