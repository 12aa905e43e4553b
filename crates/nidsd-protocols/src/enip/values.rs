//! Gives the buffers their values from a message's items.

use super::buffers::{self, IS_CIP_RESPONSE, PROTOCOL_VERSION, REQUESTED_SERVICE, SERVICE};
use super::cip::{ATTRIBUTE, CLASS, Cip, Head, INSTANCE, Path};
use super::message::{Identity, Item, Message};
use crate::output::Sink;

/// Real messages nest two deep: a routed request that bundles several.
const DEEPEST: u8 = 8;
/// In a value of [`SERVICE`], for a class or attribute that the message lacks.
pub(super) const ABSENT: u32 = u32::MAX;

/// Says whether the message is well formed.
pub(super) fn emit(message: &Message<'_>, sink: &mut Sink<'_>) -> bool {
    let mut is_valid = true;
    let outcome = message.read_items(|item, _| match item {
        Item::Session(version, _) => sink.number(PROTOCOL_VERSION, version),
        Item::Identity(identity) => emit_identity(&identity, sink),
        Item::Service { version, capabilities, name } => {
            sink.number(PROTOCOL_VERSION, version);
            sink.number(buffers::CAPABILITIES, capabilities);
            sink.put(buffers::SERVICE_NAME, name);
        }
        Item::Cip(bytes) => is_valid &= emit_cip(bytes, 0, sink),
        Item::Other => {}
    });
    is_valid && outcome.is_some()
}

fn emit_identity(identity: &Identity<'_>, sink: &mut Sink<'_>) {
    sink.number(PROTOCOL_VERSION, identity.version);
    sink.number(buffers::VENDOR, identity.vendor);
    sink.number(buffers::DEVICE_TYPE, identity.device_type);
    sink.number(buffers::PRODUCT_CODE, identity.product_code);
    sink.number(buffers::REVISION, u16::from_be_bytes(identity.revision));
    sink.number(buffers::IDENTITY_STATUS, identity.status);
    sink.number(buffers::SERIAL, identity.serial);
    sink.put(buffers::PRODUCT_NAME, identity.product_name);
    sink.number(buffers::STATE, identity.state);
}

/// Says whether it and all that it holds are well formed.
fn emit_cip(bytes: &[u8], depth: u8, sink: &mut Sink<'_>) -> bool {
    let Some(cip) = Cip::parse(bytes).filter(|_| depth <= DEEPEST) else {
        sink.unparsed(bytes.len());
        return false;
    };
    sink.number(IS_CIP_RESPONSE, matches!(cip.head, Head::Response { .. }));
    match cip.head {
        Head::Request(path) => emit_request(&cip, path, sink),
        Head::Response { status, extended } => {
            sink.put(SERVICE, &service(cip.service, ABSENT, ABSENT));
            sink.number(buffers::CIP_STATUS, status);
            extended
                .first_chunk()
                .inspect(|&&word| sink.number(buffers::EXTENDED_STATUS, u16::from_le_bytes(word)));
        }
    }
    let failures = cip.bundled().chain(cip.routed()).filter(|inner| !emit_cip(inner, depth + 1, sink));
    failures.count() == 0
}

fn emit_request(cip: &Cip<'_>, path: Path<'_>, sink: &mut Sink<'_>) {
    path.values(CLASS).for_each(|class| sink.number(buffers::CLASS, class));
    path.values(INSTANCE).for_each(|instance| sink.number(buffers::INSTANCE, instance));
    let connection_classes = cip.connection_path().into_iter().flat_map(|path| path.values(CLASS));
    connection_classes.for_each(|class| sink.number(buffers::CONNECTION_CLASS, class));
    let class = cip.class().unwrap_or(ABSENT);
    let mut attributes = path.values(ATTRIBUTE).chain(cip.listed_attributes()).peekable();
    let none = attributes.peek().is_none().then_some(None);
    for attribute in attributes.map(Some).chain(none) {
        attribute.inspect(|&attribute| sink.number(buffers::ATTRIBUTE, attribute));
        let value = service(cip.service, class, attribute.unwrap_or(ABSENT));
        sink.put(SERVICE, &value);
        sink.put(REQUESTED_SERVICE, &value);
    }
}

pub(super) fn service(service: u8, class: u32, attribute: u32) -> [u8; 9] {
    let ([a, b, c, d], [e, f, g, h]) = (class.to_be_bytes(), attribute.to_be_bytes());
    [service, a, b, c, d, e, f, g, h]
}
